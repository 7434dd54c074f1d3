tile_add_tool(tile-sim-bench tile-sim-bench.cpp
  LINK TileRunner TileSimulator TileToolCommon)
# The loop that the simulator is measured against must be scalar.
target_compile_options(tile-sim-bench PRIVATE -fno-tree-vectorize
  -fno-tree-slp-vectorize)
