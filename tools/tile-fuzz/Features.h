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
constexpr llvm::StringLiteral kRoundedResult =
    "round real numbers otherwise than the reference";

struct Feature {
  llvm::StringLiteral name;
  /// How `--explain` reports it, unless it is a property of the program.
  llvm::StringLiteral words = "";
};
constexpr auto kFeatures = std::to_array<Feature>({
    {kCarriedIndex},
    {kAliases},
    {kRoundedResult},
    {"have a sum split among blocks", "sum is split into"},
    {"have a loop split and merged", "parts, which are merged"},
    {"have a loop shared in a cluster", "blocks of a cluster"},
    {"have a loop of one trip inlined", "one trip, and is inlined"},
    {"keep a row in registers", "its tiles from registers"},
    {"keep a row in shared memory", "trips from shared memory"},
    {"read a row again backwards", "loop runs backwards"},
    {"rotate odd rows", "odd rows are rotated"},
    {"have a loop shared as each launch chooses", "each launch chooses how"},
    {"choose a cache hint at launch", "evicted first in a launch"},
    {"check a masked product afterwards", "starts again"},
    {"inspect the B of a masked product first", "inspects B"},
    {"branch on the alignment of an argument", "is wide if"},
    {"prefetch a load through a ring", "load is prefetched"},
    {"start a load an iteration early", "an iteration early"},
    {"have the producer copy by cp.async", "the producer copies"},
    {"have the producer gather", "the producer gathers"},
    {"are pipelined without asking", "has no tile.stages"},
    {"have a short loop unrolled", "is short, and is unrolled"},
    {"have a loaded operand put in a buffer", "loaded into a shared buffer"},
    {"have a product swapped", "computed as its transpose"},
    {"keep an invariant operand in registers", "A stays in registers"},
    {"stop TMA at a run-time length", "up to the subview's end"},
    {"fill a buffer in parts by TMA", "TMA, for a part"},
    {"have an index tile raised", "index tile is raised"},
    {"add to memory by TMA", "atomic uses TMA"},
    {"delay a product by an iteration", "previous product"},
    {"delay arithmetic by an iteration", "previous compute"},
    {"release a slot an iteration late", "previous release"},
    {"defer a store by an iteration", "previous store"},
    {"have warpgroups take turns", "warpgroups take turns"},
    {"split a barrier", "hand the operand over"},
    {"take tiles from a queue", "and are taken from a queue"},
    {"store a tile during the next one", "stored during the next"},
    {"have a warp that issues the products", "one warp issues"},
    {"alternate between two accumulators", "into a second accumulator"},
});

/// True if an integer that an `scf.for` carries is an index of an access.
bool hasCarriedIndex(mlir::func::FuncOp program);
bool readsWhatAliasWrites(mlir::func::FuncOp program);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_FEATURES_H
