tile_add_unittest(TileLibraryTests
  BenchmarkTest.cpp
  CacheTest.cpp
  GemmTest.cpp
  StandInCublasLt.cpp
  TunerTest.cpp
  WorkloadTest.cpp
  LINK TileBenchmark TileSimulator)
target_link_options(TileLibraryTests PRIVATE
  "LINKER:--export-dynamic-symbol=cublasLt*")

tile_add_unittest(TileConvTests
  ConvRequestTest.cpp
  ConvTest.cpp
  Convolution.cpp
  RandomConvTest.cpp
  LINK TileLibrary TileRunner TileSimulator)

tile_add_unittest(TileFusedTests
  AttentionTest.cpp
  EpilogueTest.cpp
  RowwiseTest.cpp
  LINK TileLibrary TileRunner TileSimulator)
