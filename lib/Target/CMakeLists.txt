tile_add_library(TileTarget
  MatrixInstruction.cpp
  Target.cpp
  LINK TileLayout)
