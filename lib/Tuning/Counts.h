//===- Counts.h - How often the parts of a program run ----------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_COUNTS_H
#define TILE_LIB_TUNING_COUNTS_H

#include "Quantity.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile::tuning {

/// A count that may differ among the tiles of a grid.
struct Spread {
  Quantity mean = 1;
  /// Nothing if it is the mean.
  std::optional<Quantity> most = {};
};

/// Follows a function's integers back to its arguments, which lie in the first
/// slots. What only the device knows gets a typical value.
class Counts {
public:
  Counts(const plan::Entry &signature, StepBuilder &builder,
         bool isBlindToBatch)
      : signature(signature), builder(builder), isBlindToBatch(isBlindToBatch) {
  }

  /// The tiles along each index of a grid.
  llvm::SmallVector<Quantity> countTiles(GridOp grid);
  /// Nothing if the bounds are loaded.
  std::optional<Spread> countTrips(mlir::scf::ForOp loop);
  /// The same, but a guess in place of nothing.
  Spread guessTrips(mlir::scf::ForOp loop);

  /// 1 or 0, if the host can tell. Addresses count as aligned.
  std::optional<Quantity> getTruth(mlir::Value condition);
  std::optional<plan::Slot> getSlot(mlir::Value value) {
    return evaluate(value, Middle).slot;
  }
  std::optional<Quantity> getSize(mlir::Value memref, int64_t axis);

private:
  /// The tile of each grid at which values are taken.
  enum Place : uint8_t { First, Middle, Last };
  struct Scalar {
    std::optional<plan::Slot> slot;
    bool dependsOnPlace = false;
  };

  Scalar evaluate(mlir::OpFoldResult given, Place place);
  Scalar evaluateArgument(mlir::BlockArgument argument, Place place);
  Scalar evaluateResult(mlir::OpResult result, Place place);
  Scalar evaluateSize(mlir::Value memref, int64_t axis, Place place);
  Scalar evaluateTrips(mlir::OpFoldResult lower, mlir::OpFoldResult upper,
                       mlir::OpFoldResult step, Place place);
  /// Of the range that an index with a loaded bound counts.
  Quantity guessLength(mlir::Value index);

  const plan::Entry &signature;
  StepBuilder &builder;
  /// A dynamic first axis of a matrix, or more, counts as typical.
  bool isBlindToBatch;
  /// What is the same at each place is kept for the middle.
  std::array<llvm::DenseMap<mlir::Value, Scalar>, 3> known;
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, std::optional<Quantity>>
      sizes;
  unsigned depth = 0;
};

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_COUNTS_H
