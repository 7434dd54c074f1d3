add_subdirectory(Parameters)
add_subdirectory(Simulator)
add_subdirectory(Library)
