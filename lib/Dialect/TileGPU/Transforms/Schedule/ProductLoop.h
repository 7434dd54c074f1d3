//===- ProductLoop.h - A grid whose tcgen05 loop can run alone ------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_PRODUCTLOOP_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_PRODUCTLOOP_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// A grid's only product, in a loop that one thread could run, into one of two
/// accumulators. What matches before the producer has taken over the loop's
/// copies also matches afterwards.
struct ProductLoop {
  static constexpr int64_t kAccumulators = 2;
  /// What handing them over adds to shared memory.
  static constexpr int64_t kBarrierBytes = 64;

  static llvm::Expected<ProductLoop> match(GridOp grid, ReserveTmemOp reserve);

  /// What the loop's control and operands are computed from.
  ScalarSlice slice;
  TmemGemmOp gemm;
  mlir::scf::ForOp loop;
  /// Puts `initial` into the accumulator.
  TmemStoreOp start;
  mlir::DenseElementsAttr initial;
  llvm::SmallVector<TmemLoadOp> loads;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_PRODUCTLOOP_H
