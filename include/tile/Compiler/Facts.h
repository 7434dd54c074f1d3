//===- Facts.h - Facts, between a function's attributes and a launch ------===//

#ifndef TILE_COMPILER_FACTS_H
#define TILE_COMPILER_FACTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Runtime/Program.h"

namespace tile {

/// What a launch must check before it takes this variant.
std::vector<plan::Fact> getRequiredFacts(mlir::func::FuncOp variant);

/// Makes `program` its own only variant, with the facts of these arguments.
Status specialize(mlir::func::FuncOp program, const plan::Entry &signature,
                  std::span<const Argument> arguments);

} // namespace tile

#endif // TILE_COMPILER_FACTS_H
