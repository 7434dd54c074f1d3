//===- Dependences.h - Which ops touch the same memory ----------*- C++ -*-===//
//
// The pipeliner, warp specialisation, buffer allocation and barrier insertion
// all take their view of memory from here.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_DEPENDENCES_H
#define TILE_DIALECT_TILE_ANALYSIS_DEPENDENCES_H

#include "mlir/IR/Operation.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/SetVector.h"

namespace tile {

/// The operands that a select or structured control flow may pass on as
/// `value`.
llvm::SmallVector<mlir::OpOperand *> getIncomingOperands(mlir::Value value);

/// The values that `value` may be a copy or a view of, one step back through
/// views, selects and structured control flow.
llvm::SmallVector<mlir::Value> getOrigins(mlir::Value value);

/// The arguments and allocations that a memref or a tensor map may point into.
llvm::SmallVector<mlir::Value> getRoots(mlir::Value memref);

/// Every memref that points into the same buffers as this one, and so shares
/// its layout.
llvm::SetVector<mlir::Value> getAliases(mlir::Value memref);

/// A read or a write of some part of an argument or an allocation.
struct MemoryUse {
  bool isShared() const { return isSharedMemRef(root.getType()); }
  bool operator==(const MemoryUse &) const = default;

  mlir::Value root;
  bool isWrite;
};

/// The uses of an op and of all that it holds, each once.
llvm::SmallVector<MemoryUse> getMemoryUses(mlir::Operation *op);

/// True if two roots may share bytes. Shared buffers do once they are placed
/// at overlapping offsets.
bool mayOverlap(mlir::Value a, mlir::Value b);

/// True if the order of the two uses matters.
bool conflict(const MemoryUse &a, const MemoryUse &b);
bool conflict(llvm::ArrayRef<MemoryUse> a, llvm::ArrayRef<MemoryUse> b);

/// True if anything in `scope` may write to `memref`.
bool isWrittenIn(mlir::Value memref, mlir::Operation *scope);

/// The scalar ops inside `scope` that some values are computed by, which can
/// therefore run early or on another warp. An index tile counts as scalars if
/// each of its elements is computed or loaded by itself.
class ScalarSlice {
public:
  /// Another warp that runs the ops for which `findsSlot` holds gets the same
  /// slots of rings. The slice may then name shared memory, but never read it.
  explicit ScalarSlice(mlir::Operation *scope,
                       std::function<bool(mlir::Operation *)> findsSlot = {})
      : scope(scope), findsSlot(std::move(findsSlot)) {}

  /// Adds all that `value` depends on. Fails if that includes any other tile,
  /// or memory that the scope writes.
  mlir::LogicalResult add(mlir::Value value);
  /// Adds the bounds and conditions that decide when `op` runs.
  mlir::LogicalResult addControlOf(mlir::Operation *op);
  mlir::LogicalResult addOperandsOf(mlir::Operation *op);

  bool contains(mlir::Operation *op) const { return ops.contains(op); }
  bool contains(mlir::Value value) const { return values.contains(value); }

private:
  mlir::Operation *scope;
  std::function<bool(mlir::Operation *)> findsSlot;
  llvm::DenseSet<mlir::Operation *> ops;
  llvm::DenseSet<mlir::Value> values;
};

/// Ops that bring a tile from global into shared memory: a copy, or a load or a
/// gather whose value only passes through unary elementwise ops into a store.
struct BufferFill {
  /// Finds the fill that ends in `write`.
  static std::optional<BufferFill> match(mlir::Operation *write);

  mlir::Operation *getRead() const { return ops.front(); }
  mlir::Operation *getWrite() const { return ops.back(); }
  /// What the read leaves in registers; null for a copy.
  mlir::Value getTile() const {
    return ops.size() > 1 ? getRead()->getResult(0) : mlir::Value();
  }

  /// The fills of this block into the same buffer, in order, this one among
  /// them. They run ahead together or not at all.
  llvm::SmallVector<BufferFill, 1> getParts() const;

  /// Adds to `slice` all that the reads of those parts need.
  mlir::LogicalResult addInputs(ScalarSlice &slice) const;
  /// Says why the fill cannot run ahead of the rest of `scope`, into a ring of
  /// buffers; null if it can.
  const char *whyNotAhead(mlir::Operation *scope) const;

  llvm::SmallVector<mlir::Operation *> ops;
  TileWindow source;
  TileWindow target;
};

/// The indices of a window, if they are constants that put it wholly inside a
/// memref of static shape.
std::optional<Coordinates> getConstantStart(const TileWindow &window);

/// The last op of `block` that uses `memref` or a view of it, or null.
mlir::Operation *getLastUse(mlir::Value memref, mlir::Block *block);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_DEPENDENCES_H
