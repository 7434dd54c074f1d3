tile_add_library(TileScalarsToLLVM
  Casts.cpp
  Division.cpp
  Exponentials.cpp
  Polynomial.cpp
  Scalar.cpp
  ScalarsToLLVM.cpp
  Trigonometry.cpp
  MLIR LINK TileTarget)
