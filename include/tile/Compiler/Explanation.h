//===- Explanation.h - Collects the remarks that passes make ----*- C++ -*-===//

#ifndef TILE_COMPILER_EXPLANATION_H
#define TILE_COMPILER_EXPLANATION_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"

#include <string>

namespace tile {

class Explanation {
public:
  /// Turns remarks on. No pass may run in `context` once this object is gone.
  mlir::LogicalResult listenTo(mlir::MLIRContext &context);

  /// The remarks of each variant, in the order in which a launch tries those of
  /// `module`: the one for aligned arguments comes first.
  std::string str(mlir::ModuleOp module) const;

  /// Forgets the remarks so far.
  void clear() { *this = {}; }

private:
  /// What was decided before there were variants stands with the first.
  llvm::StringMap<llvm::SmallVector<std::string, 0>> linesOfProgram;
  llvm::StringMap<llvm::SmallVector<std::string, 0>> linesOfVariant;
};

} // namespace tile

#endif // TILE_COMPILER_EXPLANATION_H
