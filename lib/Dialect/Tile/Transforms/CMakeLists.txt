tile_add_library(TileTransforms
  AffineTile.cpp
  CheckProgram.cpp
  EnforceRules.cpp
  ExpandIndexOps.cpp
  ExpandParts.cpp
  FitViews.cpp
  FlattenGrids.cpp
  FoldExponents.cpp
  FoldViews.cpp
  Hoist.cpp
  Normalize.cpp
  RaiseAccesses.cpp
  RuleCheck.cpp
  Utils.cpp
  ViewSupport.cpp
  MLIR LINK TileAnalysis)
