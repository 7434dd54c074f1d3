//===- TileDialect.h - The tile dialect, its attributes and types ---------===//

#ifndef TILE_DIALECT_TILE_IR_TILEDIALECT_H
#define TILE_DIALECT_TILE_IR_TILEDIALECT_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/Interfaces/FoldInterfaces.h"
#include "tile/Layout/Layout.h"

#include "tile/Dialect/Tile/IR/TileDialect.h.inc"
#include "tile/Dialect/Tile/IR/TileEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tile/Dialect/Tile/IR/TileAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/Tile/IR/TileTypes.h.inc"

namespace tile {

/// On a module: the version of the language that it is written in.
constexpr llvm::StringLiteral kVersionAttr = "tile.version";
/// On a module: the target, as `--arch` names it.
constexpr llvm::StringLiteral kArchAttr = "tile.arch";
/// On an `scf.for`: the depth of its pipeline.
constexpr llvm::StringLiteral kStagesAttr = "tile.stages";
/// On an `scf.for`: how many blocks share the sum that it computes.
constexpr llvm::StringLiteral kSplitAttr = "tile.split";
/// On a `tile.grid`: how many of its blocks share a multiprocessor.
constexpr llvm::StringLiteral kOccupancyAttr = "tile.occupancy";
/// On a product: how many bits of its sum it must keep.
constexpr llvm::StringLiteral kPrecisionAttr = "tile.precision";
/// The precision with which fp8 sums may stay in the tensor core.
constexpr llvm::StringLiteral kFastPrecision = "fast";
/// On a product: pins of its place in the schedule of its loop.
constexpr llvm::StringLiteral kDelayAttr = "tile.delay";
constexpr llvm::StringLiteral kOrderAttr = "tile.order";
/// On a `tile.atomic`: it goes out through TMA.
constexpr llvm::StringLiteral kStagedAttr = "tile.staged";
/// On an `scf.if`: its condition holds in all but a loop's last iterations.
constexpr llvm::StringLiteral kSteadyAttr = "tile.steady";
/// On a subview that is all of its source but for zeros at the ends of the
/// rows.
constexpr llvm::StringLiteral kZeroPaddedAttr = "tile.zero_padded";
/// On a `memref.reinterpret_cast`: it is accessed only where it lies in bounds.
constexpr llvm::StringLiteral kGuardedAttr = "tile.guarded";
/// On a function: the name of the program that it is a variant of. A launch
/// takes the first variant, in the module's order, whose facts hold.
constexpr llvm::StringLiteral kVariantOfAttr = "tile.variant_of";
/// The nested module that holds the outlined kernels.
constexpr llvm::StringLiteral kKernelsModuleName = "kernels";

constexpr int64_t kMaxStages = 32;
constexpr int64_t kMaxOccupancy = 16;
constexpr int64_t kMaxSplit = 256;
constexpr int64_t kMaxWarps = 32;

/// Tiles exist only on the device, so constants must not leave a grid.
struct ConstantsStayInside : mlir::DialectFoldInterface {
  explicit ConstantsStayInside(mlir::Dialect *dialect)
      : DialectFoldInterface(dialect) {}
  bool shouldMaterializeInto(mlir::Region *) const final { return true; }
};

/// Registers the tile dialect, and those that programs use with it.
void registerProgramDialects(mlir::DialectRegistry &registry);

bool isSharedMemRef(mlir::Type type);
/// Also true of a view.
bool isGlobalMemRef(mlir::Type type);
/// True of the result of a `tile.view`.
bool isView(mlir::Type type);
/// What a `tile_gpu.locate` says of its result; null for any other type.
LocatedAttr getLocatedAttr(mlir::Type type);
bool isTmemRef(mlir::Type type);

/// The layout of a tensor, or of the buffer behind a shared memref; null
/// before inference.
LayoutAttr getLayoutAttr(mlir::Type type);
const Layout &getLayout(mlir::Value value);
/// The same tensor or shared memref type, in another layout.
mlir::ShapedType withLayout(mlir::Type type, const Layout &layout);

/// The bytes that a scalar, or an element of a shaped type, takes in memory.
int64_t getElementBytes(mlir::Type type);

/// The alignment of a shared buffer of this type, and the bytes that it takes,
/// which are a multiple of that. Without a layout the rows count as dense.
int64_t getBufferAlignment(mlir::MemRefType type);
int64_t getBufferBytes(mlir::MemRefType type);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_TILEDIALECT_H
