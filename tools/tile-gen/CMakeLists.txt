tile_add_tool(tile-gen tile-gen.cpp LINK TileLibrary TileToolCommon)
