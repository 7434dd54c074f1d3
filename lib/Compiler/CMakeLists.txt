tile_add_library(TilePipeline Pipeline.cpp MLIR LINK TileDialect TileTarget)
