tile_add_tool(tile-compile-bench Launches.cpp tile-compile-bench.cpp
  LINK TileCCompilerObjects TileCRuntimeObjects TileToolCommon)
