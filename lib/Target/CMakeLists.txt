tile_add_library(TileTarget
  MatrixDescriptor.cpp
  MatrixInstruction.cpp
  Target.cpp
  TensorMemory.cpp
  LINK TileLayout)
