tile_add_library(TileGPUAnalysis
  Registers.cpp
  SharedMemory.cpp
  MLIR LINK TileAnalysis TileGPUDialect TileTransforms)
