//===- MatrixDescriptor.cpp - Shared operands of wgmma and tcgen05 --------===//

#include "tile/Target/MatrixDescriptor.h"

#include "tile/Layout/Shared.h"
#include "llvm/Support/MathExtras.h"

uint64_t tile::getMatrixDescriptor(const Layout &buffer, int64_t elementBytes,
                                   int kDim, llvm::ArrayRef<int64_t> start) {
  Panels panels = Panels::match(buffer, elementBytes).value();
  // The hardware swizzles the final address.
  uint64_t address = buffer.locate(start)[Axis::Offset] * elementBytes;
  // An instruction that reads along K never leaves its panel.
  uint64_t nextPanel = panels.inner == kDim
                           ? kDescriptorUnit
                           : panels.bytes * buffer.getExtent(panels.rows);
  uint64_t nextRows = buffer.getSwizzle().getPeriod();
  uint64_t swizzle =
      panels.hasWideAtoms ? 1 : 2 * (8 - llvm::Log2_64(panels.bytes));
  return address / kDescriptorUnit | nextPanel / kDescriptorUnit << 16 |
         nextRows / kDescriptorUnit << 32 | swizzle << 61;
}
