//===- Shared.h - Layouts of shared buffers, and how warps reach them -----===//

#ifndef TILE_LAYOUT_SHARED_H
#define TILE_LAYOUT_SHARED_H

#include "tile/Layout/Layout.h"

#include <optional>

namespace tile {

/// What a register holds, and the least that `cp.async` moves.
constexpr int64_t kWordBytes = 4;
/// The widest access that one thread can make.
constexpr int64_t kVectorBytes = 16;
/// Memory moves in sectors of this size, so shorter runs waste bandwidth.
constexpr int64_t kSectorBytes = 32;
constexpr int64_t kCacheLineBytes = 128;

/// The family of layouts that TMA writes and the tensor cores read: `inner` is
/// cut into panels that are `bytes` wide and swizzled at that width, and a
/// panel holds all of `rows` before the next one starts.
struct Panels {
  int inner;
  int rows;
  int64_t bytes;
  bool hasWideAtoms = false;

  Layout getLayout(llvm::ArrayRef<int64_t> shape, int64_t elementBytes) const;
  static std::optional<Panels> match(const Layout &layout,
                                     int64_t elementBytes);
};

/// Unswizzled rows of `inner`, `pitch` elements apart.
Layout getPitchedLayout(llvm::ArrayRef<int64_t> shape, int inner,
                        int64_t pitch);

/// How `ldmatrix` and `stmatrix` would move a register layout.
enum class MatrixForm : uint8_t { None, Plain, Transposed };

/// The form that suits `registers`, if memory is contiguous along `dim`.
MatrixForm matchMatrices(const Layout &registers, int dim,
                         int64_t elementBytes);

/// The cycles that shared memory takes for one instruction, in which each lane
/// moves `bytes` at its address. Without bank conflicts that is one for each
/// 128 bytes.
int64_t countWavefronts(llvm::ArrayRef<int64_t> addresses, int64_t bytes);

} // namespace tile

#endif // TILE_LAYOUT_SHARED_H
