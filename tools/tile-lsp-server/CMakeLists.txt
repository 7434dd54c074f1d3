tile_add_tool(tile-lsp-server tile-lsp-server.cpp MLIR LINK TileRegistration)
