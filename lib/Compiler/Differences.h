//===- Differences.h - Keeps ptxas from fusing a subtraction ----*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_DIFFERENCES_H
#define TILE_LIB_COMPILER_DIFFERENCES_H

namespace llvm {
class Module;
} // namespace llvm

namespace tile {

/// Computes each `a - b` that feeds a minimum or a maximum as `a + 1 + ~b`.
/// From sm_90 on ptxas fuses the two, and if `a` then turns out constant in a
/// loop that it unrolls, ptxas 12.9 and 13.0 compute `b - a`.
void separateDifferences(llvm::Module &module);

} // namespace tile

#endif // TILE_LIB_COMPILER_DIFFERENCES_H
