//===- TileOps.h - The tile dialect's ops -----------------------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEOPS_H
#define TILE_DIALECT_TILE_IR_TILEOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"

namespace tile {

/// A misspelt attribute is an error, and not a discardable one.
template <typename ConcreteOp>
struct NoUnknownAttributes
    : mlir::OpTrait::TraitBase<ConcreteOp, NoUnknownAttributes> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return verifyAttributeNames(op);
  }
};

/// The op's region is device code.
template <typename ConcreteOp>
struct RunsOnDevice : mlir::OpTrait::TraitBase<ConcreteOp, RunsOnDevice> {};

/// What does an op's work while its threads go on.
enum class AsyncUnit : uint8_t { None, CpAsync, Tma, TensorCore };

/// The part of a memref that a load, a store or one side of a copy touches.
struct TileWindow {
  /// `dims` defaults to the trailing axes.
  TileWindow(mlir::Value memref, mlir::ValueRange indices,
             llvm::ArrayRef<int64_t> shape,
             std::optional<llvm::ArrayRef<int64_t>> dims = std::nullopt);

  /// All of a memref of static shape.
  static TileWindow getWhole(mlir::Value memref);

  mlir::MemRefType getType() const { return memref.getType(); }
  /// How many elements the tile spans along an axis of the memref.
  int64_t getExtent(int64_t axis) const;
  /// The index along `axis`, or null for zero.
  mlir::Value getIndex(int64_t axis) const {
    return indices.empty() ? mlir::Value() : indices[axis];
  }
  /// True if the tile is exactly the memref.
  bool isWhole() const;
  /// `dims`, or null if they are the default.
  mlir::DenseI64ArrayAttr getDimsAttr() const;

  mlir::TypedValue<mlir::MemRefType> memref;
  /// One for each axis of the memref, or none if all are zero.
  llvm::SmallVector<mlir::Value> indices;
  Coordinates shape;
  /// The axis of the memref for each coordinate of the tile.
  Coordinates dims;
};

AsyncUnit getAsyncUnit(mlir::Operation *op);

/// True if a proxy fence must order the op's accesses after those of threads.
inline bool usesAsyncProxy(mlir::Operation *op) {
  return getAsyncUnit(op) >= AsyncUnit::Tma;
}

/// The `arith` op by which `combiner` combines two elements of that type.
mlir::arith::AtomicRMWKind getArithKind(Combiner combiner, mlir::Type element);
/// The element that `combiner` combines with any other without changing it.
mlir::TypedAttr getIdentityAttr(Combiner combiner, mlir::Type element);

} // namespace tile

#include "tile/Dialect/Tile/IR/TileInterfaces.h.inc"

#define GET_OP_CLASSES
#include "tile/Dialect/Tile/IR/TileOps.h.inc"

#endif // TILE_DIALECT_TILE_IR_TILEOPS_H
