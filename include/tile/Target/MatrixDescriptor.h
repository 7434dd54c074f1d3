//===- MatrixDescriptor.h - Shared operands of wgmma and tcgen05 ----------===//

#ifndef TILE_TARGET_MATRIXDESCRIPTOR_H
#define TILE_TARGET_MATRIXDESCRIPTOR_H

#include "tile/Layout/Layout.h"

namespace tile {

/// A descriptor counts addresses and distances in this many bytes.
constexpr int64_t kDescriptorUnit = 16;
/// The one bit in which tcgen05's descriptors differ from wgmma's.
constexpr int64_t kTcgen05DescriptorBit = int64_t{1} << 46;

/// wgmma's descriptor of the operand that begins at element `start` of swizzled
/// `Panels` at address 0. Coordinate `kDim` is summed over. The address is the
/// lowest field, so a buffer's own can be added.
uint64_t getMatrixDescriptor(const Layout &buffer, int64_t elementBytes,
                             int kDim, llvm::ArrayRef<int64_t> start);

} // namespace tile

#endif // TILE_TARGET_MATRIXDESCRIPTOR_H
