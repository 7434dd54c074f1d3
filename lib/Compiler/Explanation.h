//===- Explanation.h - Collects the remarks that passes make ----*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_EXPLANATION_H
#define TILE_LIB_COMPILER_EXPLANATION_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

#include <string>

namespace tile {

class Explanation {
public:
  /// Turns remarks on. No pass may run in `context` once this object is gone.
  mlir::LogicalResult listenTo(mlir::MLIRContext &context);

  /// The remarks of each variant, in the order in which they were made.
  std::string str() const;

private:
  llvm::MapVector<std::string, llvm::SmallVector<std::string, 0>,
                  llvm::StringMap<unsigned>>
      linesOfVariant;
};

} // namespace tile

#endif // TILE_LIB_COMPILER_EXPLANATION_H
