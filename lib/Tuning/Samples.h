//===- Samples.h - The launches that a program is tuned for -----*- C++ -*-===//

#ifndef TILE_LIB_TUNING_SAMPLES_H
#define TILE_LIB_TUNING_SAMPLES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Runtime/Plan.h"

namespace tile::tuning {

/// The slots of a launch's arguments.
using Sample = std::vector<int64_t>;

/// Up to `count` launches that the program accepts, from tiny to large, and for
/// which `isWanted` holds. There is at least one, and they never change. Arrays
/// are dense and aligned, and a few launches have odd sizes.
std::vector<Sample>
drawSamples(mlir::func::FuncOp program, const plan::Entry &signature,
            size_t count, llvm::function_ref<bool(const Sample &)> isWanted);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_SAMPLES_H
