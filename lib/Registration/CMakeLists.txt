tile_add_library(TileRegistration InitAll.cpp
  MLIR LINK TileImportLinalg TilePipeline)
