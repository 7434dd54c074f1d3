tile_add_tool(tile-opt tile-opt.cpp MLIR LINK TileRegistration TileToolCommon)
