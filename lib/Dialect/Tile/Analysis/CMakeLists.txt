tile_add_library(TileAnalysis
  Access.cpp
  Dependences.cpp
  FactArithmetic.cpp
  Facts.cpp
  IndexBounds.cpp
  IndexExpr.cpp
  IndexTracing.cpp
  IndexedAnalysis.cpp
  Maxima.cpp
  Products.cpp
  Rereads.cpp
  SharedView.cpp
  ViewWindow.cpp
  MLIR LINK TileDialect TileTarget)
