tile_add_tool(tile-fit tile-fit.cpp LINK TileLibrary TileToolCommon)
