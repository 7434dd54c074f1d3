//===- TensorMemory.h - Layouts and instructions of tcgen05 -----*- C++ -*-===//
//
// A layout of tensor memory has three axes: `Warp` is the quarter of the lanes
// that a warp can reach, `Lane` the lane within it, and `Offset` the column. A
// datapath is known here by the rows that one instruction writes.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TARGET_TENSORMEMORY_H
#define TILE_TARGET_TENSORMEMORY_H

#include "tile/Target/MatrixInstruction.h"

namespace tile::tmem {

constexpr int64_t kColumns = 512;
constexpr int64_t kLeastColumns = 32;
/// Tiles start and end on multiples of this many columns.
constexpr int64_t kColumnStep = 8;
constexpr int64_t kQuarters = 4;
constexpr int64_t kRowsOfD = 128;
constexpr int64_t kRowsOfF = 64;
/// How much of each operand's rows one instruction sums over.
constexpr int64_t kBytesOfK = 32;

enum class Kind : uint8_t { F16, TF32, F8F6F4, I8 };
/// Nothing if no instruction multiplies these types.
std::optional<Kind> getKind(ProductTypes types);

/// The tallest and the widest instruction that tile a product of that size.
int64_t chooseRows(int64_t m);
int64_t chooseColumns(ProductTypes types, int64_t n);

/// An operand that is `acrossK` is contiguous along M or N.
uint32_t getInstructionDescriptor(ProductTypes types, int64_t m, int64_t n,
                                  bool aAcrossK, bool bAcrossK);

/// A buffer in the datapath of that many rows. Further rows take further
/// columns.
Layout getLayout(llvm::ArrayRef<int64_t> shape, int64_t rows);
int64_t getRows(const Layout &buffer);

/// The registers that `tcgen05.ld` fills from a tile: by `32x32b` in datapath
/// D, and by `16x256b` in F.
llvm::Expected<Layout> getRegisterLayout(llvm::ArrayRef<int64_t> shape,
                                         int64_t rows, int64_t warps);

} // namespace tile::tmem

#endif // TILE_TARGET_TENSORMEMORY_H
