//===- EarlyLoads.h - Loads into registers, an iteration early --*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_EARLYLOADS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_EARLYLOADS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {

/// True of a load or a gather from global memory into registers.
bool isGlobalLoad(mlir::Operation *op);

/// Says why a load in the body of `loop` cannot start an iteration early; null
/// if it can.
const char *whyNotEarly(mlir::Operation *load, mlir::scf::ForOp loop);

/// Has each iteration start `loads` for the next, and carry their results to
/// it. The loads that give their addresses start earlier still. Returns the
/// loop that replaces this one.
mlir::scf::ForOp loadEarly(mlir::scf::ForOp loop,
                           llvm::ArrayRef<mlir::Operation *> loads);

/// The loads of the loop's body that give the addresses of `accesses`, and can
/// start early.
llvm::SmallVector<mlir::Operation *>
findAddressLoads(mlir::scf::ForOp loop,
                 llvm::ArrayRef<mlir::Operation *> accesses);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_EARLYLOADS_H
