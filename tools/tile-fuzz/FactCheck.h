//===- FactCheck.h - Compares facts with the values of a run ----*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_FUZZ_FACTCHECK_H
#define TILE_TOOLS_TILE_FUZZ_FACTCHECK_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Reference/Interpreter.h"

namespace tile::fuzz {

/// Holds all that the analyses claim about a program's integers and memrefs,
/// and compares it with each value that the reference interpreter computes.
class FactCheck {
public:
  explicit FactCheck(mlir::func::FuncOp program);

  /// For a run on one thread, with storage that is aligned as a device's.
  void listenTo(InterpreterOptions &options);

  /// The first claim that was untrue, with its place; empty if there is none.
  const std::string &getBreach() const { return breach; }

private:
  void check(mlir::Value value, const llvm::Twine &what, const Fact &fact,
             int64_t actual);
  void check(mlir::Value memref, const MemRefPlacement &actual);

  Facts facts;
  /// What the algebra of indices makes of each, by its own rules.
  llvm::DenseMap<mlir::Value, Fact> traced;
  mlir::func::FuncOp program;
  std::string breach;
};

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_FACTCHECK_H
