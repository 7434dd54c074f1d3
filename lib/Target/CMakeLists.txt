tile_add_library(TileTarget
  Target.cpp
  LINK TileLayout)
