//===- HighHalves.h - Keeps ptxas from regrouping the high half of a product
//===//

#ifndef TILE_LIB_COMPILER_HIGHHALVES_H
#define TILE_LIB_COMPILER_HIGHHALVES_H

namespace llvm {
class Module;
} // namespace llvm

namespace tile {

/// Computes bits 32 to 63 of each 64-bit product, where they are taken out
/// alone, with `mul.hi`. As LLVM spells them, ptxas 13.0 rewrites
/// `high(x * a) * b` to `x * high(a * b)` if a loop changes only `x`.
void separateHighHalves(llvm::Module &module);

} // namespace tile

#endif // TILE_LIB_COMPILER_HIGHHALVES_H
