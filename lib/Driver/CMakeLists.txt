tile_add_library(TileCompiler Compiler.cpp TiledModule.cpp MLIR LINK TileTuning)

tile_add_library(TileCache
  DiskCache.cpp
  PlanCache.cpp
  PlanKey.cpp
  LINK TileCompiler)
set_source_files_properties(PlanKey.cpp TuningCache.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILE_VERSION=\"${PROJECT_VERSION}\"")
# Plan keys include it.
target_link_options(TileCache INTERFACE LINKER:--build-id)

tile_add_library(TileTuner
  Measurement.cpp
  ProgramQueue.cpp
  Tuner.cpp
  TuningCache.cpp
  LINK TileCache)

tile_add_library(TileEmitters EmitC.cpp LayoutsPage.cpp MLIR LINK TileCompiler)
tile_embed_text(TileEmitters layouts.html)
