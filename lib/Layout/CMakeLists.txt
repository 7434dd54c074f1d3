tile_add_library(TileLayout
  Layout.cpp
  Reshape.cpp
  Shared.cpp
  Tiling.cpp
  Transfer.cpp
  LINK Tile::MLIR)
