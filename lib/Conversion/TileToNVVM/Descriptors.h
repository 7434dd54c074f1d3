//===- Descriptors.h - How tensor cores find a shared operand ---*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_DESCRIPTORS_H
#define TILE_LIB_CONVERSION_TILETONVVM_DESCRIPTORS_H

#include "Emitter.h"
#include "tile/Layout/Shared.h"

namespace tile {

/// Makes the descriptors of one shared operand of wgmma or tcgen05.
class Descriptors {
public:
  Descriptors(Emitter &emitter, mlir::Value operand, int summedAxis,
              mlir::ValueRange lowered, const Int &groupStart = 0);

  /// For the instruction whose row or column, and K, start there.
  mlir::Value get(int64_t start, int64_t k, int64_t fixedBits = 0);
  bool isTransposed() const { return panels.inner != kDim; }

private:
  Int locateColumn(const Int &column) const;

  Emitter &emitter;
  const Layout &buffer;
  int64_t elementBytes;
  Panels panels;
  int kDim;
  int otherDim;
  /// The column of the buffer at which the operand starts, and the address.
  Int firstColumn;
  Int address;
};

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_DESCRIPTORS_H
