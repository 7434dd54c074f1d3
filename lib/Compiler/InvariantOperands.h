//===- InvariantOperands.h - Keeps a wgmma's A alive in a loop --*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_INVARIANTOPERANDS_H
#define TILE_LIB_COMPILER_INVARIANTOPERANDS_H

namespace llvm {
class Module;
} // namespace llvm

namespace tile {

/// Gives each loop-invariant register A of a wgmma a use after the loop: a
/// store that never runs. ptxas 12.9 and 13.0 hand the registers of an A with
/// no later use to the next wgmma of the same shape, and overlook that the
/// next iteration needs them. LLVM may hoist an A, so this follows its passes.
void keepInvariantOperands(llvm::Module &module);

} // namespace tile

#endif // TILE_LIB_COMPILER_INVARIANTOPERANDS_H
