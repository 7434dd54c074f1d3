#include "tile/Dialect/Tile/Transforms/Passes.h"
namespace tile {
#define GEN_PASS_DEF_PAIRPRODUCTSPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile
namespace {
struct PairProductsPass : tile::impl::PairProductsPassBase<PairProductsPass> {
  void runOnOperation() override {}
};
} // namespace
