//===- ArgumentFacts.h - What a program's arguments promise -----*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_ARGUMENTFACTS_H
#define TILE_DIALECT_TILE_IR_ARGUMENTFACTS_H

#include "mlir/Interfaces/FunctionInterfaces.h"

#include <optional>

namespace tile {

constexpr llvm::StringLiteral kMayAliasAttr = "tile.may_alias";

/// The `tile.*` attributes of one argument. A launch checks them.
struct ArgumentFacts {
  /// The bound on sizes that lets index arithmetic use 32 bits.
  static constexpr int64_t kSmall = int64_t{1} << 30;

  /// What is true of any argument of this type.
  explicit ArgumentFacts(mlir::Type type);

  static ArgumentFacts get(mlir::FunctionOpInterface function, unsigned index);
  /// Adds these facts to those that the argument has.
  void addTo(mlir::FunctionOpInterface function, unsigned index) const;

  /// The names of the attributes.
  static llvm::SmallVector<llvm::StringRef> getNames();
  /// Checks one attribute of an argument of type `type`.
  static mlir::LogicalResult
  verify(mlir::NamedAttribute attribute, mlir::Type type,
         llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

  bool operator==(const ArgumentFacts &) const = default;

  /// Of a memref's first element, in bytes.
  int64_t alignment = 1;
  /// One divisor for an integer, or one for each size of a memref.
  llvm::SmallVector<int64_t> multipleOf;
  /// A divisor for each stride of a memref.
  llvm::SmallVector<int64_t> strideMultipleOf;
  /// An axis of a memref that has stride 1.
  std::optional<int64_t> unitStride;
  /// A bound on the magnitude of an integer, or on each size of a memref.
  std::optional<int64_t> atMost;
};

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_ARGUMENTFACTS_H
