tile_add_library(TileTransforms
  CheckProgram.cpp
  EnforceRules.cpp
  FitViews.cpp
  FoldViews.cpp
  Normalize.cpp
  RuleCheck.cpp
  Utils.cpp
  ViewSupport.cpp
  MLIR LINK TileAnalysis)
