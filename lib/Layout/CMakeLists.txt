tile_add_library(TileLayout
  Layout.cpp
  Shared.cpp
  Tiling.cpp
  Transfer.cpp
  LINK Tile::MLIR)
