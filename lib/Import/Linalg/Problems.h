//===- Problems.h - Linalg ops as requests to the library -------*- C++ -*-===//

#ifndef TILE_LIB_IMPORT_LINALG_PROBLEMS_H
#define TILE_LIB_IMPORT_LINALG_PROBLEMS_H

#include "mlir/IR/Operation.h"
#include "tile/Library/Request.h"

namespace tile {

/// What a library kernel can do in place of an op.
struct Problem {
  std::unique_ptr<Request> request;
  /// The kernel's arguments. The last is `output`, or a view of all of it.
  llvm::SmallVector<mlir::Value> arguments;
  mlir::Value output;
  /// The op adds to its output, which the kernel would overwrite.
  bool accumulates = false;
};

/// True for the ops that `stateProblem` may take.
bool isLibraryOp(mlir::Operation *op);

/// Puts views around `op`, and elementwise ops that rearrange those operands
/// which the kernel cannot take as they are.
mlir::FailureOr<Problem> stateProblem(mlir::Operation *op);

/// Starts an error that says why `op` stays.
mlir::InFlightDiagnostic refuse(mlir::Operation *op);

} // namespace tile

#endif // TILE_LIB_IMPORT_LINALG_PROBLEMS_H
