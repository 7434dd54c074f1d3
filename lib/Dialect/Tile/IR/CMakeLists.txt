tile_add_library(TileDialect
  ArgumentFacts.cpp
  GemmOps.cpp
  GridOp.cpp
  MemoryOps.cpp
  RegisterOps.cpp
  ScheduleOps.cpp
  TileAttrs.cpp
  TileDialect.cpp
  TileOps.cpp
  MLIR LINK TileTarget)
