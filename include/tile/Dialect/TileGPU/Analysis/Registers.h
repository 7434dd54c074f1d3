//===- Registers.h - What tiles take of the register file -----------------===//

#ifndef TILE_DIALECT_TILEGPU_ANALYSIS_REGISTERS_H
#define TILE_DIALECT_TILEGPU_ANALYSIS_REGISTERS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Marks a wgmma whose C, or a wait whose results, may need other registers
/// than the running product has. No product owns them at that point.
constexpr llvm::StringLiteral kMovesSumsAttr = "tile_gpu.moves_sums";

/// True of an op whose result takes no registers of its own for long: it
/// renames those of its operand, or is made again wherever it is used.
bool isRematerializable(mlir::Operation *op);

/// The registers that a thread needs for a tile. Other values count as none.
int64_t countRegisters(mlir::Value value);

/// The registers that each thread which runs `op` may use.
int64_t getRegisterBudget(mlir::Operation *op);

/// The registers of the tiles that are made outside `block` and stay live while
/// it runs.
int64_t countLiveThrough(mlir::Block *block);

/// The most registers that tiles take at any point in `block`.
int64_t countPeakRegisters(mlir::Block *block);

/// What addresses, descriptors and counters take beside them.
constexpr int64_t kScalarRegisters = 12;

/// The least that ptxas should need for the threads that run `block`, give or
/// take `kRegisterDoubt`.
int64_t estimateRegisters(mlir::Block *block);
constexpr int64_t kRegisterDoubt = 12;

/// What it takes if it needs that many, and has room to hide latencies.
constexpr int64_t getComfortableRegisters(int64_t needed) {
  return needed * 6 / 5 + 4;
}

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_ANALYSIS_REGISTERS_H
