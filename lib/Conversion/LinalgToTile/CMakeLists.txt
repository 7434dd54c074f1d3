tile_add_library(TileLinalgToTile
  Bufferize.cpp
  Elementwise.cpp
  Fusion.cpp
  LinalgToTile.cpp
  Problems.cpp
  MLIR LINK TileDialect TileLibrary)
