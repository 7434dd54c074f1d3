#include "tile/Dialect/TileGPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_SHARELOOPSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {
struct ShareLoopsPass : tile::impl::ShareLoopsPassBase<ShareLoopsPass> {
  mlir::LogicalResult run(mlir::ModuleOp) override { return mlir::success(); }
};
} // namespace
