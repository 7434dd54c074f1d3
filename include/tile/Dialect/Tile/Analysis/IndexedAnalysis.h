//===- IndexedAnalysis.h - What gathers and atomics may use -----*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_INDEXEDANALYSIS_H
#define TILE_DIALECT_TILE_ANALYSIS_INDEXEDANALYSIS_H

#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"

namespace tile {

/// How a target updates memory for a `tile.atomic` or a `tile.atomic_rmw`.
struct AtomicInstruction {
  /// Nothing for any other op.
  static std::optional<AtomicInstruction> get(mlir::Operation *op);

  /// As `atom` spells it, such as "add". Empty where only a loop around
  /// `atom.cas` will do.
  llvm::StringRef operation;
  /// The most elements that one instruction updates.
  int64_t width;
};

/// What memory and the target allow a gather, a scatter or an atomic, whichever
/// rows it names. `dim` is a coordinate of the op's tile.
WindowAnalysis analyzeIndexedAccess(mlir::Operation *op, Facts &facts);

/// The register layout that suits such an access to global memory best.
Layout getCoalescedLayout(const IndexedAccess &access,
                          const WindowAnalysis &memory, int64_t warps);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_INDEXEDANALYSIS_H
