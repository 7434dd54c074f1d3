//===- LocatedTile.h - Addresses and guards through an index map ----------===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_LOCATEDTILE_H
#define TILE_LIB_CONVERSION_TILETONVVM_LOCATEDTILE_H

#include "Emitter.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

#include <map>

namespace tile {

/// One thread's elements of a `tile_gpu.locate`, each given by its distance
/// from the thread's first. Terms are summed by the coordinates that they
/// depend on, so that rows share their sums, and loops along columns leave them
/// alone.
class LocatedTile {
public:
  /// `lowered` is the pointer, the strides and the symbols.
  LocatedTile(Emitter &emitter, mlir::MemRefType type, mlir::ValueRange lowered,
              Ints threadCoordinates);

  static size_t countLoweredIntegers(LocatedAttr located);

  mlir::Value getAddress(const Coordinates &distance);
  Int exists(const Coordinates &distance);
  /// How many elements of the vector that starts there exist, if the first
  /// does.
  Int countExisting(const Coordinates &distance, int64_t width);

private:
  /// For each set of coordinates, the terms that depend on just those.
  struct Sum {
    std::map<unsigned, Int> parts;
    /// The small constants, which an instruction may absorb.
    int64_t constant = 0;
  };

  void addTerms(mlir::AffineExpr expr, const Int &factor,
                const Coordinates &distance, unsigned bits, Sum &sum);
  Int evaluate(mlir::AffineExpr expr, const Coordinates &distance,
               unsigned bits);
  /// The quotient, also of a `mod`.
  Int divide(mlir::AffineBinaryOpExpr expr, const Coordinates &distance);
  Int divideUnsigned(const Int &dividend, mlir::AffineExpr divisor);

  Emitter &emitter;
  LocatedAttr located;
  int64_t elementBytes;
  mlir::Value pointer;
  Ints strides, symbols, threadCoordinates;
  /// By the expression, and the distances along the coordinates that it uses.
  std::map<std::pair<const void *, Coordinates>, Int> quotients, guards;
};

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_LOCATEDTILE_H
