//===- CacheHint.h - How long L2 should keep what is accessed ---*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_CACHEHINT_H
#define TILE_DIALECT_TILE_IR_CACHEHINT_H

#include "mlir/IR/Operation.h"

namespace tile {

/// On an access to global memory: the name of a `CacheHint`.
constexpr llvm::StringLiteral kCacheAttr = "tile.cache";

/// PTX's eviction priorities. A program that says `EvictNormal` keeps the
/// compiler from choosing another.
enum class CacheHint : uint8_t { EvictFirst, EvictNormal, EvictLast };

llvm::StringRef stringifyCacheHint(CacheHint hint);

std::optional<CacheHint> getCacheHint(mlir::Operation *op);
void setCacheHint(mlir::Operation *op, CacheHint hint);

/// Passes a hint on to an op that does some of the work of `from`, unless that
/// stays away from global memory.
void inheritCacheHint(mlir::Operation *op, mlir::Operation *from);

/// True of the ops whose instructions can carry a hint.
bool takesCacheHint(llvm::StringRef op);

mlir::LogicalResult verifyCacheHint(mlir::Operation *op);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_CACHEHINT_H
