//===- Tcgen05Schedule.h - What one tile costs on tcgen05 -------*- C++ -*-===//
//
// The rates follow from NVIDIA's published peak. None has been measured.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LIBRARY_TCGEN05SCHEDULE_H
#define TILE_LIB_LIBRARY_TCGEN05SCHEDULE_H

#include <cstdint>

namespace tile {

/// Foresees how the compiler will multiply a tile of `rows` x `columns`.
struct Tcgen05Schedule {
  /// True if tcgen05 takes the tile, and `warps` can share its accumulator.
  bool isLegal(int64_t warps) const;
  /// True if one tile's epilogue runs beside the next one's products.
  bool hasTwoAccumulators() const;
  /// True if two blocks share each instruction, and each keeps half of B.
  bool isPaired() const;

  /// These three are for `depth` elements of the sum.
  double getArithmeticCycles(int64_t depth) const;
  int64_t getStageBytes(int64_t depth) const;
  /// What the instructions read from one block's shared memory.
  int64_t getOperandBytes(int64_t depth) const;

  int64_t rows;
  int64_t columns;
  int64_t inputBytes;
  /// How many tiles multiply by the same B.
  int64_t neighbours;
  /// B is contiguous along its columns.
  bool isAcrossK;
  /// TMA loads both operands.
  bool hasProducer;
};

} // namespace tile

#endif // TILE_LIB_LIBRARY_TCGEN05SCHEDULE_H
