tile_add_library(TileTransforms
  CheckProgram.cpp
  EnforceRules.cpp
  ExpandIndexOps.cpp
  ExpandParts.cpp
  FitViews.cpp
  FoldViews.cpp
  Normalize.cpp
  RuleCheck.cpp
  Utils.cpp
  ViewSupport.cpp
  MLIR LINK TileAnalysis)
