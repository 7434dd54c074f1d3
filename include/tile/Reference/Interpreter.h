//===- Interpreter.h - Runs tile programs as written ------------*- C++ -*-===//

#ifndef TILE_REFERENCE_INTERPRETER_H
#define TILE_REFERENCE_INTERPRETER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Runtime/Array.h"

namespace tile {

/// Where a memref's elements lie, counted from the start of their storage.
struct MemRefPlacement {
  int64_t offset = 0;
  llvm::ArrayRef<int64_t> sizes, strides;
};

struct InterpreterOptions {
  /// How many threads run a grid's iterations; 0 is one for each core.
  unsigned threads = 0;
  /// Reports an element that one iteration writes and another touches.
  bool checkRaces = true;
  /// Takes the lines of each `tile.print`, from one thread at a time.
  std::function<void(std::string_view)> onPrint;
  /// See each defined integer scalar, and each memref, whenever the program
  /// computes one. They are called from all the threads.
  std::function<void(mlir::Value, int64_t)> onInteger;
  std::function<void(mlir::Value, const MemRefPlacement &)> onMemRef;
};

/// Runs `function`, before any pass, and so defines what it means. There is an
/// array for each argument, of its element type: of rank 0 for a scalar, and
/// for a memref of a shape and strides that its type allows. Results are
/// written to the arrays in place.
///
/// Fails with a located diagnostic if the program breaks a rule that a launch
/// checks, or does something undefined: iterations race, or what nothing has
/// written reaches an argument, an index or a branch.
mlir::LogicalResult interpret(mlir::func::FuncOp function,
                              llvm::ArrayRef<Array> arguments,
                              const InterpreterOptions &options = {});

} // namespace tile

#endif // TILE_REFERENCE_INTERPRETER_H
