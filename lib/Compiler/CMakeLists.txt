tile_add_library(TilePipeline Pipeline.cpp
  MLIR LINK TileGPUTransforms TileToNVVM)

tile_add_library(TileCompiler
  Assembler.cpp
  Backend.cpp
  Compiler.cpp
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
  StepBuilder.cpp
  Tokens.cpp
  MLIR LINK TileLanguage TilePipeline TileRuntime)

tile_add_library(TileCache
  DiskCache.cpp
  PlanCache.cpp
  PlanKey.cpp
  LINK TileCompiler)
set_source_files_properties(PlanKey.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILE_VERSION=\"${PROJECT_VERSION}\"")
# Plan keys include it.
target_link_options(TileCache INTERFACE LINKER:--build-id)

tile_add_library(TileEmitters EmitC.cpp LayoutsPage.cpp MLIR LINK TileCompiler)
tile_embed_text(TileEmitters layouts.html)
