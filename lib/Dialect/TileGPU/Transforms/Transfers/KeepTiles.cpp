#include "tile/Dialect/TileGPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_KEEPTILESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {
struct KeepTilesPass : tile::impl::KeepTilesPassBase<KeepTilesPass> {
  mlir::LogicalResult run(mlir::ModuleOp) override { return mlir::success(); }
};
} // namespace
