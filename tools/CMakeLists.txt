add_subdirectory(Common)
add_subdirectory(tile-compile)
add_subdirectory(tile-opt)
