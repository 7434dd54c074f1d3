tile_add_library(TileReference
  Collectives.cpp
  Elementwise.cpp
  Interpreter.cpp
  Memory.cpp
  Remaps.cpp
  Tiles.cpp
  Views.cpp
  MLIR LINK TileDialect TileRuntime)
# Checking a large product spends its time in one loop of this library.
target_compile_options(TileReference PRIVATE -ftree-vectorize)
