//===- AttributeRules.h - Which attributes an op may have -------*- C++ -*-===//
//
// MLIR keeps an attribute that it does not know, and may drop one whose value
// is of the wrong kind. Either would silently change what a program means.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_DIALECT_TILE_IR_ATTRIBUTERULES_H
#define TILE_DIALECT_TILE_IR_ATTRIBUTERULES_H

#include "mlir/IR/Operation.h"

namespace tile {

/// On a product: whether to compute it as its transpose.
constexpr llvm::StringLiteral kSwapAttr = "tile.swap";

/// True if `name` is an attribute of `op` in which passes record a decision.
bool isCompilerAttribute(mlir::OperationName op, llvm::StringRef name);

/// Says that `op` has no attribute `name`, and what may have been meant.
std::string describeUnknownAttribute(mlir::OperationName op,
                                     llvm::StringRef name);
/// The same for a function's argument.
std::string describeUnknownFact(llvm::StringRef name);

/// True if `name` is an attribute of `op` that takes no value.
bool isFlag(mlir::OperationName op, llvm::StringRef name);
std::string describeFlagWithValue(llvm::StringRef name);

/// Refuses the attributes of an op, and of a function's arguments and results,
/// that are neither known nor in another dialect's namespace. The op need not
/// be verified.
mlir::LogicalResult verifyAttributeNames(mlir::Operation *op);

/// Checks a dictionary before `op` is made from it. ODS does so only where
/// `attr-dict` stands directly in a format.
mlir::LogicalResult
verifyAttributeValues(mlir::OperationName op, mlir::NamedAttrList &attributes,
                      llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_ATTRIBUTERULES_H
