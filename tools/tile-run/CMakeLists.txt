tile_add_tool(tile-run
  RunProgram.cpp
  RunPtx.cpp
  Session.cpp
  tile-run.cpp
  LINK TileLibrary TileRunner TileSimulator TileToolCommon)
