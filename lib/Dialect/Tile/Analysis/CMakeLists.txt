tile_add_library(TileAnalysis
  Access.cpp
  Dependences.cpp
  Facts.cpp
  Products.cpp
  SharedMemory.cpp
  SharedView.cpp
  MLIR LINK TileDialect TileTarget)
