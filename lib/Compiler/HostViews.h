//===- HostViews.h - Memrefs in a launch plan -------------------*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_HOSTVIEWS_H
#define TILE_LIB_COMPILER_HOSTVIEWS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "tile/Compiler/StepBuilder.h"

namespace tile {

/// The slots that describe a memref. `offset` and `strides` are in elements.
struct HostView {
  static HostView unpack(llvm::ArrayRef<plan::Slot> slots);
  llvm::SmallVector<plan::Slot> pack() const;

  plan::Slot base = 0;
  plan::Slot offset = 0;
  llvm::SmallVector<plan::Slot> sizes;
  llvm::SmallVector<plan::Slot> strides;
};

/// Builds the arithmetic of views, and the checks that they are sound.
class ViewBuilder {
public:
  using Slot = plan::Slot;

  explicit ViewBuilder(StepBuilder &builder) : builder(builder) {}

  /// `slots` are an argument's: its address, sizes and strides.
  HostView getArgument(mlir::MemRefType type, llvm::ArrayRef<Slot> slots);
  HostView getDense(Slot address, llvm::ArrayRef<Slot> sizes);

  /// Of the first element.
  Slot getAddress(const HostView &view, mlir::MemRefType type);

  HostView slice(const HostView &parent, llvm::ArrayRef<Slot> offsets,
                 llvm::ArrayRef<Slot> sizes, llvm::ArrayRef<Slot> steps,
                 const llvm::SmallBitVector &droppedAxes);
  HostView collapse(const HostView &source,
                    llvm::ArrayRef<llvm::SmallVector<int64_t, 2>> groups);
  HostView expand(const HostView &source,
                  llvm::ArrayRef<llvm::SmallVector<int64_t, 2>> groups,
                  llvm::ArrayRef<Slot> sizes);

  /// The bytes of a view of i4, which must have whole ones along that axis.
  HostView getBytes(HostView view, size_t packedAxis);

  /// Checks that the view has the sizes and strides that `type` promises.
  void checkCast(const HostView &view, mlir::MemRefType type);

  /// Replaces the sizes and strides that `type` fixes with constants.
  HostView adopt(HostView view, mlir::MemRefType type);

private:
  Slot isEmpty(const HostView &view);

  StepBuilder &builder;
};

} // namespace tile

#endif // TILE_LIB_COMPILER_HOSTVIEWS_H
