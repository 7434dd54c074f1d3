tile_add_library(TileBenchmark
  Benchmark.cpp
  Csv.cpp
  CublasLt.cpp
  Cudnn.cpp
  CudnnGraph.cpp
  Definition.cpp
  DeviceData.cpp
  Draw.cpp
  Peer.cpp
  Plot.cpp
  Report.cpp
  Session.cpp
  Timings.cpp
  Workload.cpp
  LINK TileLibrary)
target_include_directories(TileBenchmark INTERFACE .)

tile_add_tool(tile-bench tile-bench.cpp LINK TileBenchmark TileToolCommon)
