tile_add_library(TileDialect
  ArgumentFacts.cpp
  GemmOps.cpp
  GridOp.cpp
  MemoryOps.cpp
  RegisterOps.cpp
  TileAttrs.cpp
  TileDialect.cpp
  TileOps.cpp
  MLIR LINK TileLayout)
