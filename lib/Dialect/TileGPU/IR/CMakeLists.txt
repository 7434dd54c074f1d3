tile_add_library(TileGPUDialect
  TileGPUOps.cpp
  MLIR LINK TileDialect)
