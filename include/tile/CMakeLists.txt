# TableGen takes its search path from the directory.
include_directories("${PROJECT_SOURCE_DIR}/include" ${MLIR_INCLUDE_DIRS})
add_subdirectory(Dialect/Tile/IR)
add_subdirectory(Dialect/Tile/Transforms)
add_subdirectory(Dialect/TileGPU/IR)
add_subdirectory(Dialect/TileGPU/Transforms)
add_subdirectory(Conversion/TileToNVVM)
add_subdirectory(Import/Linalg)
