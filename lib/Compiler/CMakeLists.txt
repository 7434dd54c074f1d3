tile_add_library(TilePipeline Pipeline.cpp
  MLIR LINK TileGPUTransforms TileToNVVM)

tile_add_library(TileCodegen
  Assembler.cpp
  Backend.cpp
  Differences.cpp
  DroppedAttributes.cpp
  Explanation.cpp
  Facts.cpp
  Frontend.cpp
  HighHalves.cpp
  HostArithmetic.cpp
  HostViews.cpp
  InvariantOperands.cpp
  Nesting.cpp
  PlanEmitter.cpp
  PtxVersion.cpp
  SignedBits.cpp
  Stages.cpp
  StepBuilder.cpp
  Tokens.cpp
  MLIR LINK TileLanguage TilePipeline TileRuntime)
