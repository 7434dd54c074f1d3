tile_add_library(TileImportLinalg
  Bufferize.cpp
  Elementwise.cpp
  Fusion.cpp
  LinalgToTile.cpp
  Problems.cpp
  MLIR LINK TileDialect TileLibrary)
