//===- MemRefs.h - Memrefs as pointers and integers -------------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_MEMREFS_H
#define TILE_LIB_CONVERSION_TILETONVVM_MEMREFS_H

#include "Emitter.h"

namespace tile {

/// A memref's parts. It is lowered to the pointer, followed by those parts that
/// its type leaves dynamic, in the order below.
struct MemRef {
  MemRef(Emitter &emitter, mlir::Type type, mlir::ValueRange values);

  static llvm::SmallVector<mlir::Type> getLoweredTypes(mlir::MemRefType type);
  /// The values for this memref, as one of type `as`.
  Values lower(Emitter &emitter, mlir::MemRefType as) const;

  mlir::MemRefType type;
  /// The first element if it is global; the start of its buffer if shared.
  mlir::Value pointer;
  Ints sizes;
  /// Global only, in elements.
  Ints strides;
  /// Shared only: the first element's coordinates in the buffer.
  Ints origin;
};

/// One for each axis: the lowered indices, or zeros if there are none.
Ints getIndices(Emitter &emitter, llvm::ArrayRef<mlir::ValueRange> indices,
                int64_t rank);

/// Where an element starts in a shared buffer.
Int getByteOffset(const Layout &buffer, llvm::ArrayRef<Int> coordinates,
                  int64_t elementBytes);

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_MEMREFS_H
