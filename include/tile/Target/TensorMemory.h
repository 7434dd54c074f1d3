//===- TensorMemory.h - Layouts and instructions of tcgen05 -----*- C++ -*-===//
//
// In a layout of tensor memory, `Warp` is the quarter of the lanes that a warp
// can reach, `Lane` the lane within it, `Offset` the column, and `Register` the
// place within a packed cell. A pair's layout also has the axis `Block`.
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
constexpr int64_t kCellBytes = 4;
constexpr int64_t kPair = 2;
/// The widest instruction.
constexpr int64_t kMostColumns = 256;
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

/// The widest `.ws` instruction that tiles `n` columns, or 0 if none does.
int64_t chooseStationaryColumns(int64_t n);

/// A buffer in datapath D or F, by the rows that one instruction writes.
/// Further rows take further columns.
Layout getLayout(llvm::ArrayRef<int64_t> shape, int64_t rows);
/// A buffer in datapath E, which is 2x2: the second half of an instruction's
/// `span` columns lies in the upper 64 lanes.
Layout getTwoByTwoLayout(llvm::ArrayRef<int64_t> shape, int64_t span);
/// What a pair holds if each block has this layout: D gives A, and E gives B.
Layout getPairLayout(const Layout &block);
/// A packed buffer, with each row in all the lanes where `accumulator` has it.
Layout getOperandLayout(llvm::ArrayRef<int64_t> shape,
                        const Layout &accumulator, int64_t elementBytes);

/// The rows that one instruction writes in one block.
int64_t getRows(const Layout &buffer);
/// A slice starts and ends on multiples of this many of the tile's columns.
int64_t getColumnStep(const Layout &buffer);
bool isTwoByTwo(const Layout &buffer);
/// The letter that the PTX ISA gives to the datapath.
llvm::StringRef getDatapathName(const Layout &buffer);

/// The shapes of `tcgen05.ld` and `tcgen05.st`, as lanes and bits.
enum class TransferShape : uint8_t { L32B32, L16B128, L16B256 };
TransferShape getTransferShape(const Layout &buffer);

/// The registers that a buffer's transfers fill from a tile of that shape.
llvm::Expected<Layout> getRegisterLayout(llvm::ArrayRef<int64_t> shape,
                                         const Layout &buffer, int64_t warps);
/// The same for an accumulator in datapath D or F.
llvm::Expected<Layout> getRegisterLayout(llvm::ArrayRef<int64_t> shape,
                                         int64_t rows, int64_t warps);

} // namespace tile::tmem

#endif // TILE_TARGET_TENSORMEMORY_H
