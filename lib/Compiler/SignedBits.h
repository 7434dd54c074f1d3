//===- SignedBits.h - Keeps the sign of an i1 that becomes a float --------===//

#ifndef TILE_LIB_COMPILER_SIGNEDBITS_H
#define TILE_LIB_COMPILER_SIGNEDBITS_H

namespace llvm {
class Module;
} // namespace llvm

namespace tile {

/// Makes each `sitofp` of an i1 a choice between -1 and 0, since for bf16 NVPTX
/// gives +1. This must follow the optimiser, which narrows other casts to it.
void selectSignedBits(llvm::Module &module);

} // namespace tile

#endif // TILE_LIB_COMPILER_SIGNEDBITS_H
