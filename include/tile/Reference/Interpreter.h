//===- Interpreter.h - Runs tile programs as written ------------*- C++ -*-===//

#ifndef TILE_REFERENCE_INTERPRETER_H
#define TILE_REFERENCE_INTERPRETER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Runtime/Array.h"

namespace tile {

struct InterpreterOptions {
  /// How many threads run a grid's iterations; 0 is one for each core.
  unsigned threads = 0;
  /// Reports an element that one iteration writes and another touches.
  bool checkRaces = true;
  /// Takes the lines of each `tile.print`, from one thread at a time.
  std::function<void(std::string_view)> onPrint;
};

/// Runs `function`, before any pass, and so defines what it means. There is an
/// array for each argument, of its element type: of rank 0 for a scalar, and
/// for a memref of a shape and strides that its type allows. Results are
/// written to the arrays in place.
///
/// Fails with a located diagnostic if the program does something undefined: an
/// assertion fails, a view leaves its parent, iterations race, or an undefined
/// value reaches an argument, an index or a branch.
mlir::LogicalResult interpret(mlir::func::FuncOp function,
                              llvm::ArrayRef<Array> arguments,
                              const InterpreterOptions &options = {});

} // namespace tile

#endif // TILE_REFERENCE_INTERPRETER_H
