tile_add_library(TileGPUAnalysis
  SharedMemory.cpp
  MLIR LINK TileAnalysis TileGPUDialect)
