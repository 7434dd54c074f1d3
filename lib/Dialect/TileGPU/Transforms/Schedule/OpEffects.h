//===- OpEffects.h - What orders an op beside its operands ----------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_OPEFFECTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_OPEFFECTS_H

#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// An access to tensor memory, counted from the block's first column.
struct ColumnUse {
  bool overlaps(const ColumnUse &other) const {
    return begin < other.end && other.begin < end;
  }

  int64_t begin;
  int64_t end;
  bool isWrite;
};

/// The memory, the channels and the queues that an op and its regions touch.
struct OpEffects {
  explicit OpEffects(mlir::Operation *op);

  /// True if one writes memory that the other accesses.
  bool conflictsWith(const OpEffects &later) const;
  bool conflictsInColumns(const OpEffects &later) const;
  /// True if anything else keeps `later`, of `distance` iterations later,
  /// behind this op.
  bool mustPrecede(const OpEffects &later, int distance) const;
  /// True of a part of a staged store, which concerns no other warp.
  bool isWarpLocal() const;

  llvm::SmallVector<MemoryUse> uses;
  llvm::SmallVector<ColumnUse, 2> columns;
  /// The channels whose slots it reads.
  llvm::SmallVector<mlir::Value, 1> channels;
  /// The channel whose slot it receives or releases.
  mlir::Value handover;
  /// It fills, sends or waits for the buffers of staged stores.
  bool stagesStores = false;
  /// It keeps its place among all ops with effects.
  bool isOpaque = false;
  /// It is opaque, and needs all products to have finished.
  bool drains = false;
};

/// How far an address in tensor memory lies behind the block's first column.
Fact getColumn(mlir::Value address);

/// True if two addresses are computed alike, from the same values.
bool isSameAddress(mlir::Value a, mlir::Value b);

/// True if the tensor core keeps two products on one accumulator in order.
bool accumulatesOnto(TmemGemmOp first, TmemGemmOp second);

/// What one slot of a channel holds.
int64_t getSlotBytes(ChannelOp channel);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_OPEFFECTS_H
