//===- Layouts.h - Where tensor cores find their operands -------*- C++ -*-===//

#ifndef TILE_SIMULATOR_LAYOUTS_H
#define TILE_SIMULATOR_LAYOUTS_H

#include "Numeric.h"
#include "tile/Runtime/Result.h"

namespace tile::sim {

/// A is M x K, B is K x N, and an accumulator is M x N.
struct Position {
  unsigned row, column;
  bool operator==(const Position &) const = default;
};

/// Element `i` of a lane's fragment, for every mma but m8n8k4 on f16. A warp's
/// 16 rows of a wgmma follow the same rules.
Position locateInA(unsigned elementBits, unsigned m, unsigned lane, unsigned i);
Position locateInB(unsigned elementBits, unsigned lane, unsigned i);
Position locateInAccumulator(unsigned lane, unsigned i);

/// m8n8k4 on f16 does four products, each in a pair of quads.
inline unsigned getQuadPair(unsigned lane) { return lane / 4 % 4; }
Position locateInQuadPairA(bool isRowMajor, unsigned lane, unsigned i);
Position locateInQuadPairB(bool isRowMajor, unsigned lane, unsigned i);
Position locateInQuadPairAccumulator(bool isF32, unsigned lane, unsigned i);

/// `width` is 32, 64 or 128 bytes, or zero for no swizzle.
inline uint32_t swizzle(uint32_t address, unsigned width, unsigned phase = 0) {
  return width ? address ^ (((address >> 7) - phase) & (width / 16 - 1)) << 4
               : address;
}

/// The 128-byte swizzle with atoms of 32 bytes.
inline uint32_t swizzleWideAtoms(uint32_t address, unsigned phase = 0) {
  return address ^ (((address >> 7) - phase) & 3) << 5;
}

/// A matrix in shared memory, as wgmma and tcgen05.mma are told of it.
struct MatrixDescriptor {
  static Result<MatrixDescriptor> decodeWgmma(uint64_t bits);
  static Result<MatrixDescriptor> decodeTcgen05(uint64_t bits);

  /// The shared address of element (`mn`, `k`).
  uint32_t locate(bool isKMajor, unsigned elementBytes, unsigned mn,
                  unsigned k) const;

  uint32_t start = 0, leadingOffset = 0, strideOffset = 0;
  unsigned baseOffset = 0;
  unsigned swizzleBytes = 0;
  /// The swizzle moves 32 bytes at a time rather than 16.
  bool hasWideAtoms = false;
};

enum class MmaKind : uint8_t { F16, TF32, F8F6F4, I8 };

/// The fields of a tcgen05.mma's instruction descriptor.
struct InstructionDescriptor {
  /// Refuses reserved bits, and types that `kind` does not have.
  static Result<InstructionDescriptor> decode(MmaKind kind, uint32_t bits);
  /// Refuses the shapes and combinations that the ISA forbids.
  Status verify(unsigned ctaGroup, bool isWeightStationary) const;

  Type a, b, d;
  unsigned m = 0, n = 0;
  bool isAKMajor = true, isBKMajor = true;
  bool negatesA = false, negatesB = false, saturates = false;
};

/// A cell of tensor memory, relative to an instruction's address.
struct TensorCell {
  unsigned lane, column;
  bool operator==(const TensorCell &) const = default;
};

/// How one block's rows of an accumulator lie in its tensor memory.
struct AccumulatorLayout {
  AccumulatorLayout(unsigned m, unsigned n, unsigned ctaGroup,
                    bool isWeightStationary);
  TensorCell locate(unsigned row, unsigned column) const;

  unsigned rows;
  /// Layout F fills only half of each warp's lanes.
  bool usesHalfTheLanes;
  /// N is cut into this many parts, which share their columns.
  unsigned parts;
  unsigned columns;
};

/// The shapes of tcgen05.ld and tcgen05.st.
enum class TransferShape : uint8_t {
  Lanes32Bits32,
  Lanes16Bits64,
  Lanes16Bits128,
  Lanes16Bits256,
  Lanes16Bits32Twice
};

/// The cell of register `index` of thread `lane`, without the column offset of
/// the second half of a 16x32bx2.
TensorCell locateInTransfer(TransferShape shape, unsigned lane, unsigned index);

} // namespace tile::sim

#endif // TILE_SIMULATOR_LAYOUTS_H
