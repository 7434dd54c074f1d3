//===- Places.h - Finds what indices name -----------------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_PLACES_H
#define TILE_LIB_LANGUAGE_BUILDER_PLACES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// The elements that `array[indices]` names.
struct Subscript {
  static mlir::FailureOr<Subscript> get(Emitter &e, const Memory &array,
                                        llvm::ArrayRef<Object> objects);

  Memory array;
  Axes axes;
  /// One for each axis of the array. Each has as many axes as the result, of
  /// which it may leave any as unit axes.
  llvm::SmallVector<Tile> indices;
};

enum class AccessKind : uint8_t { Read, Write, Atomic };

/// How an op of the dialect reaches those elements.
struct Place {
  static mlir::FailureOr<Place> find(Emitter &e, const Subscript &subscript,
                                     AccessKind kind);

  mlir::Value memref;
  llvm::SmallVector<mlir::Value> indices;
  Coordinates dims;
  /// Null unless it gathers or scatters. They name no row past a range's end.
  mlir::Value rows;
  /// The subscript's axis for each coordinate of the op's tile. A read may have
  /// fewer, since it need not repeat itself.
  Coordinates order;

  /// The same memref, ending where the ranges do. Null if `memref` does.
  mlir::Value cutMemref;
  /// The subscript's axes along which only that one ends with the range.
  Coordinates cutAxes;
  bool isSlowToCut = false;
};

/// A view whose element at each coordinate is that of `source` at `indices`,
/// all of which have forms.
mlir::Value createView(Emitter &e, mlir::Value source,
                       llvm::ArrayRef<mlir::Value> sizes,
                       llvm::ArrayRef<mlir::AffineExpr> indices);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_PLACES_H
