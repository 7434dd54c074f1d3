tile_add_tool(tile-compile tile-compile.cpp LINK TileEmitters TileLibrary TileToolCommon)
