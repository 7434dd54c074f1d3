//===- Features.h - Counts what programs put to the test --------*- C++ -*-===//
//
// A feature counts only where it takes effect, and not where a program merely
// asks for it. A passed program's verdict names those that it has.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_FUZZ_FEATURES_H
#define TILE_TOOLS_TILE_FUZZ_FEATURES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <array>

namespace tile::fuzz {

constexpr llvm::StringLiteral kCarriedIndex = "access at a carried index";
constexpr llvm::StringLiteral kAliases =
    "write an array that another argument reads";
constexpr llvm::StringLiteral kSplitSum = "have a sum split among blocks";
constexpr llvm::StringLiteral kRoundedResult =
    "round real numbers otherwise than the reference";
constexpr llvm::StringLiteral kSpeculatedMask =
    "check a masked product afterwards";
constexpr llvm::StringLiteral kInspectedMask =
    "inspect the B of a masked product first";
constexpr llvm::StringLiteral kRingLoad = "prefetch a load through a ring";
constexpr llvm::StringLiteral kEarlyLoad = "start a load an iteration early";
constexpr llvm::StringLiteral kProducedVector =
    "have the producer copy by cp.async";
constexpr llvm::StringLiteral kProducedGather = "have the producer gather";
constexpr llvm::StringLiteral kChosenDepth = "are pipelined without asking";
constexpr std::array kFeatures = {
    kCarriedIndex,   kAliases,        kSplitSum,   kRoundedResult,
    kSpeculatedMask, kInspectedMask,  kRingLoad,   kEarlyLoad,
    kProducedVector, kProducedGather, kChosenDepth};

/// True if an integer that an `scf.for` carries is an index of an access.
bool hasCarriedIndex(mlir::func::FuncOp program);
bool readsWhatAliasWrites(mlir::func::FuncOp program);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_FEATURES_H
