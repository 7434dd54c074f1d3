//===- CacheHint.cpp - How long L2 should keep what is accessed -----------===//

#include "tile/Dialect/Tile/IR/CacheHint.h"

#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

static constexpr std::array<StringLiteral, 3> kNames = {
    "evict_first", "evict_normal", "evict_last"};

StringRef tile::stringifyCacheHint(CacheHint hint) {
  return kNames[llvm::to_underlying(hint)];
}

std::optional<CacheHint> tile::getCacheHint(Operation *op) {
  auto name = op->getAttrOfType<StringAttr>(kCacheAttr);
  const auto *found = name ? llvm::find(kNames, name.getValue()) : kNames.end();
  if (found == kNames.end())
    return std::nullopt;
  return static_cast<CacheHint>(found - kNames.begin());
}

void tile::setCacheHint(Operation *op, CacheHint hint) {
  op->setAttr(kCacheAttr,
              StringAttr::get(op->getContext(), stringifyCacheHint(hint)));
}

/// TMA's ops name a tensor map in place of the memref.
static bool reachesGlobalMemory(Operation *op) {
  return getAsyncUnit(op) == AsyncUnit::Tma ||
         llvm::any_of(op->getOperandTypes(), isGlobalMemRef);
}

void tile::inheritCacheHint(Operation *op, Operation *from) {
  if (std::optional<CacheHint> hint = getCacheHint(from);
      hint && reachesGlobalMemory(op))
    setCacheHint(op, *hint);
}

bool tile::takesCacheHint(StringRef op) {
  return llvm::is_contained(
      {LoadOp::getOperationName(), StoreOp::getOperationName(),
       CopyOp::getOperationName(), GatherOp::getOperationName(),
       GatherCopyOp::getOperationName(), ScatterOp::getOperationName()},
      op);
}

LogicalResult tile::verifyCacheHint(Operation *op) {
  if ((!takesCacheHint(op->getName().getStringRef()) &&
       getAsyncUnit(op) != AsyncUnit::Tma) ||
      !reachesGlobalMemory(op))
    return op->emitError() << "'" << kCacheAttr
                           << "' belongs on a load, a store, a copy, a gather "
                              "or a scatter of global memory";
  if (!getCacheHint(op))
    return op->emitError() << "'" << kCacheAttr << "' must be \"" << kNames[0]
                           << "\", \"" << kNames[1] << "\" or \"" << kNames[2]
                           << "\"";
  return success();
}
