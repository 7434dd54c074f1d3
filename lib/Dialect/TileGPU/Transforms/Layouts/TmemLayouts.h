//===- TmemLayouts.h - Chooses datapaths in tensor memory -----------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_TMEMLAYOUTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_TMEMLAYOUTS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/MapVector.h"

namespace tile {

/// A new buffer for a tile of that shape and element type.
AllocOp createTmemBuffer(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::ShapedType tile);

/// The `tile.alloc` behind a view of tensor memory.
AllocOp getTmemBuffer(mlir::Value view);

/// True if several elements share each cell, so that no product can add to
/// them.
bool isPacked(AllocOp buffer);

/// True if `pin` names a datapath of a pair of blocks.
inline bool pinsPair(std::optional<Datapath> pin) {
  return pin == Datapath::A || pin == Datapath::B;
}

/// The most columns that the launch's buffers and dispatched products can need.
int64_t countTakenColumns(LaunchOp launch);

using TmemLayouts = llvm::MapVector<AllocOp, LayoutAttr>;

/// Gives each buffer one block's layout, in the datapath that is pinned or that
/// suits its products. The accumulators must have been moved.
mlir::FailureOr<TmemLayouts> chooseTmemLayouts(LaunchOp launch);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_TMEMLAYOUTS_H
