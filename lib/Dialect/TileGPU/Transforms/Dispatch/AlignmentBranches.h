//===- AlignmentBranches.h - Wide accesses where a launch allows -*- C++ -*-==//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_ALIGNMENTBRANCHES_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_ALIGNMENTBRANCHES_H

#include "mlir/IR/Operation.h"

namespace tile {

/// Puts each access under a branch on whether the host finds the memref that it
/// uses there aligned, with a copy that may assume so. A use for which that
/// would gain nothing stays as it is.
void branchOnAlignment(llvm::ArrayRef<mlir::OpOperand *> uses);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_ALIGNMENTBRANCHES_H
