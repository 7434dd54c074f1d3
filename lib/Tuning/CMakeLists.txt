tile_add_library(TileTuning
  Chip.cpp
  CostModel.cpp
  Counts.cpp
  Fit.cpp
  Footprint.cpp
  Formula.cpp
  Invariance.cpp
  Prober.cpp
  Quantity.cpp
  Samples.cpp
  Search.cpp
  Space.cpp
  Tilings.cpp
  Traffic.cpp
  Usage.cpp
  Work.cpp
  MLIR LINK TileCodegen)
file(GLOB chips RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" chips/*.json)
tile_embed_text(TileTuning ${chips})
