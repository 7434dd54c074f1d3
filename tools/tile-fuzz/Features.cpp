//===- Features.cpp - Counts what programs put to the test ----------------===//

#include "Features.h"

#include "Generator.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

bool fuzz::hasCarriedIndex(func::FuncOp program) {
  auto isIndexOfAccess = [](Value value) {
    return value.getType().isIndex() &&
           llvm::any_of(value.getUsers(),
                        llvm::IsaPred<LoadOp, StoreOp, CopyOp>);
  };
  return program
      .walk([&](scf::ForOp loop) {
        return llvm::any_of(loop.getRegionIterArgs(), isIndexOfAccess)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool fuzz::readsWhatAliasWrites(func::FuncOp program) {
  auto getArray = [&](const MemoryUse &use) {
    auto argument = dyn_cast<BlockArgument>(use.root);
    return argument ? program.getArgAttr(argument.getArgNumber(), kArrayAttr)
                    : Attribute();
  };
  SmallVector<MemoryUse> uses = getMemoryUses(program);
  return llvm::any_of(uses, [&](const MemoryUse &write) {
    return write.isWrite && getArray(write) &&
           llvm::any_of(uses, [&](const MemoryUse &read) {
             return !read.isWrite && read.root != write.root &&
                    getArray(read) == getArray(write);
           });
  });
}
