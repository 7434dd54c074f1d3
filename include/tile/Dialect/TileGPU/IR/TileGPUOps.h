//===- TileGPUOps.h - The ops that only passes make -------------*- C++ -*-===//

#ifndef TILE_DIALECT_TILEGPU_IR_TILEGPUOPS_H
#define TILE_DIALECT_TILEGPU_IR_TILEGPUOPS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

#include "tile/Dialect/TileGPU/IR/TileGPUDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/TileGPU/IR/TileGPUTypes.h.inc"
#define GET_OP_CLASSES
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h.inc"

#endif // TILE_DIALECT_TILEGPU_IR_TILEGPUOPS_H
