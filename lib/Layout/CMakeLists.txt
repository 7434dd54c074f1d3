tile_add_library(TileLayout
  Layout.cpp
  LINK Tile::MLIR)
