add_subdirectory(Parameters)
add_subdirectory(Simulator)
