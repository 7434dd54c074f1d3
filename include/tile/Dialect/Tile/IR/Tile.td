//===- Tile.td - All of the tile dialect -------------------*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILE_TD
#define TILE_DIALECT_TILE_IR_TILE_TD

include "tile/Dialect/Tile/IR/TileOps.td"
include "tile/Dialect/Tile/IR/TileIndexedOps.td"
include "tile/Dialect/Tile/IR/TileRegisterOps.td"
include "tile/Dialect/Tile/IR/TileViewOps.td"

#endif // TILE_DIALECT_TILE_IR_TILE_TD
