//===- AffineTile.h - Index tiles that count along coordinates --*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_TRANSFORMS_AFFINETILE_H
#define TILE_LIB_DIALECT_TILE_TRANSFORMS_AFFINETILE_H

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"

namespace tile {

/// A tile whose element `[p, q]` is `base + p * steps[0] + q * steps[1]`, in
/// the wrapping arithmetic of its type. A null step is zero.
struct AffineTile {
  mlir::Value base;
  llvm::SmallVector<mlir::Value> steps;
};

/// Restates tiles as scalars, which it builds whether or not it succeeds.
class TileTracer {
public:
  TileTracer(mlir::ImplicitLocOpBuilder &builder, Facts &facts)
      : builder(builder), facts(facts) {}

  std::optional<AffineTile> trace(mlir::Value tile);

  /// True if no element of a tile of that shape has wrapped.
  bool isExact(const AffineTile &tile, llvm::ArrayRef<int64_t> shape);

  /// With each scalar extended or cut to `type`.
  AffineTile convert(AffineTile tile, mlir::Type type);

  /// If a mask is true in just a leading part of each coordinate, the sizes of
  /// those parts, as indices. A null size is all of its coordinate.
  std::optional<llvm::SmallVector<mlir::Value>> traceMask(mlir::Value mask);

private:
  std::optional<AffineTile> traceArithmetic(mlir::Operation *op);
  std::optional<llvm::SmallVector<mlir::Value>>
  traceComparison(mlir::Operation *op);
  mlir::Value getIndex(int64_t value);

  mlir::ImplicitLocOpBuilder &builder;
  Facts &facts;
  /// How many more ops may be looked at. Shared operands count each time.
  int budget = 128;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_TRANSFORMS_AFFINETILE_H
