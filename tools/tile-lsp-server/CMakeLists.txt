tile_add_tool(tile-lsp-server TileDocuments.cpp tile-lsp-server.cpp
  MLIR LINK TileLanguage TileRegistration)
