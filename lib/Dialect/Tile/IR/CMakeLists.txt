tile_add_library(TileDialect
  ArgumentFacts.cpp
  AttributeRules.cpp
  CacheHint.cpp
  GemmOps.cpp
  GridOp.cpp
  IndexedOps.cpp
  MemoryOps.cpp
  Phases.cpp
  RegisterOps.cpp
  Rules.cpp
  SourceRules.cpp
  TileAttrs.cpp
  TileDialect.cpp
  TileOps.cpp
  ViewOps.cpp
  MLIR LINK TileTarget)
