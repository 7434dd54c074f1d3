tile_add_library(TileTarget
  MatrixInstruction.cpp
  Target.cpp
  TensorMemory.cpp
  LINK TileLayout)
