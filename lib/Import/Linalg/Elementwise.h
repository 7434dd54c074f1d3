//===- Elementwise.h - Linalg's elementwise ops, on tiles -------*- C++ -*-===//

#ifndef TILE_LIB_IMPORT_LINALG_ELEMENTWISE_H
#define TILE_LIB_IMPORT_LINALG_ELEMENTWISE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Runtime/Result.h"
#include "llvm/ADT/MapVector.h"

namespace tile {

/// An op that computes each element of its outputs from one of each input. The
/// axes of its outputs are its *space*.
struct Elementwise {
  struct Operand {
    /// A memref or a scalar.
    mlir::Value value;
    /// From the space to the operand's axes.
    mlir::AffineMap map;
    bool isWritten;
  };

  /// The error is the reason why `op` is not one.
  static Result<Elementwise> match(mlir::linalg::LinalgOp op);

  mlir::linalg::LinalgOp op;
  llvm::SmallVector<Operand> operands;
  /// The axis of the space that each loop runs over.
  llvm::SmallVector<unsigned> axisOfLoop;
};

/// One tile of a space, as a window into `space` or into a view of it.
class TileSite {
public:
  /// Fails if the window's memref is not made from `space` by views.
  static std::optional<TileSite> get(mlir::Value space, TileWindow window);

  /// True if all that `member` needs can be found at this tile.
  bool admits(const Elementwise &member) const;

  /// These work in the order of the calls. Written tiles stay in registers.
  mlir::Value read(mlir::ImplicitLocOpBuilder &builder, mlir::Value operand,
                   mlir::AffineMap map);
  void write(mlir::Value memref, mlir::Value tile) { written[memref] = tile; }
  void apply(mlir::ImplicitLocOpBuilder &builder, const Elementwise &member);
  /// Stores what was written, if it `isNeeded`.
  void flush(mlir::ImplicitLocOpBuilder &builder,
             llvm::function_ref<bool(mlir::Value)> isNeeded);

private:
  TileSite(mlir::Value space, TileWindow window)
      : space(space), window(std::move(window)) {}

  TileWindow getWindow(mlir::ImplicitLocOpBuilder &builder, mlir::Value memref,
                       mlir::AffineMap map) const;
  mlir::Value getCoordinates(mlir::ImplicitLocOpBuilder &builder,
                             unsigned axis) const;
  mlir::Value splat(mlir::ImplicitLocOpBuilder &builder,
                    mlir::Value scalar) const;

  mlir::Value space;
  TileWindow window;
  /// From `space` to the window's memref.
  llvm::SmallVector<mlir::Operation *> views;
  llvm::MapVector<mlir::Value, mlir::Value> written;
};

/// Creates a grid over the space of `first`, and moves `builder` into it.
TileSite createGrid(mlir::ImplicitLocOpBuilder &builder,
                    const Elementwise &first);

} // namespace tile

#endif // TILE_LIB_IMPORT_LINALG_ELEMENTWISE_H
