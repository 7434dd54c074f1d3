//===- TileGPU.td - All of the tile_gpu dialect ---------------------------===//

#ifndef TILE_DIALECT_TILEGPU_IR_TILEGPU_TD
#define TILE_DIALECT_TILEGPU_IR_TILEGPU_TD

include "tile/Dialect/TileGPU/IR/HostOps.td"
include "tile/Dialect/TileGPU/IR/NibbleOps.td"
include "tile/Dialect/TileGPU/IR/ScheduleOps.td"
include "tile/Dialect/TileGPU/IR/TmemOps.td"

#endif // TILE_DIALECT_TILEGPU_IR_TILEGPU_TD
