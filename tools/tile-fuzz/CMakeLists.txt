tile_add_library(TileRandomPrograms
  Collectives.cpp
  Generator.cpp
  Indexed.cpp
  Memory.cpp
  Nibbles.cpp
  ProductGraphs.cpp
  Products.cpp
  Reals.cpp
  Rows.cpp
  Scalars.cpp
  Streams.cpp
  TensorMemory.cpp
  Tensors.cpp
  Transfers.cpp
  MLIR LINK TileDialect TileTarget)

tile_add_tool(tile-fuzz
  Checker.cpp
  FactCheck.cpp
  Features.cpp
  LanguageChecker.cpp
  LanguageGenerator.cpp
  Mutator.cpp
  Reducer.cpp
  Worker.cpp
  tile-fuzz.cpp
  MLIR LINK TileRandomPrograms TileRunner TileSimulator TileToolCommon)
