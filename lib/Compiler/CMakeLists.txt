tile_add_library(TilePipeline Pipeline.cpp MLIR LINK TileDialect TileTarget)

tile_add_library(TileParameters
  ParameterExpression.cpp
  Parameters.cpp
  LINK Tile::MLIR)
