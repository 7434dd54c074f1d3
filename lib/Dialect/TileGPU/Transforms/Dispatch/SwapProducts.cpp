#include "tile/Dialect/TileGPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_SWAPPRODUCTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {
struct SwapProductsPass : tile::impl::SwapProductsPassBase<SwapProductsPass> {
  mlir::LogicalResult run(mlir::ModuleOp) override { return mlir::success(); }
};
} // namespace
