//===- AlignmentTest.h - Whether a launch finds rows aligned ----*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_ALIGNMENTTEST_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_ALIGNMENTTEST_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"

namespace tile {

/// What facts say of whether a memref's rows start on multiples of 16 bytes.
enum class RowAlignment : uint8_t {
  Never,
  /// That depends on its strides, and perhaps on its address.
  UpToStrides,
  UpToAddress,
  Always,
};

/// The rows run along the axis `inner`.
RowAlignment getRowAlignment(mlir::Value memref, int64_t inner, Facts &facts);

/// The axis with a static stride of 1, or else the last.
int64_t getInnerAxis(mlir::MemRefType type);

/// Host code that tests the rows of a memref.
class AlignmentTest {
public:
  AlignmentTest(mlir::ImplicitLocOpBuilder &builder, mlir::Value memref,
                int64_t inner);

  /// A view that facts show to be aligned. It is the memref if the test passes,
  /// and otherwise must not be accessed.
  mlir::Value buildView();

  mlir::memref::ExtractStridedMetadataOp source;
  /// Those of the memref if the test passes, in a form that shows facts their
  /// divisor.
  llvm::SmallVector<mlir::Value> strides;
  mlir::Value isAligned;

private:
  mlir::Value get(mlir::OpFoldResult value);
  mlir::Value roundDown(mlir::Value value, int64_t unit);

  mlir::ImplicitLocOpBuilder &builder;
  mlir::Value excessBytes;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_ALIGNMENTTEST_H
