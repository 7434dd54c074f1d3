//===- Traffic.h - What a grid moves to and from memory ---------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_TRAFFIC_H
#define TILE_LIB_TUNING_TRAFFIC_H

#include "Counts.h"

namespace tile::tuning {

/// One access to global memory.
struct Transfer {
  /// Nothing if `op` is no such access.
  static std::optional<Transfer> measure(mlir::Operation *op, Counts &counts);

  /// The argument or workspace.
  mlir::Value array;
  bool isWrite = false;
  /// Without the part of an average tile that lies outside.
  Quantity bytes;
  /// The bytes that lie next to each other in memory.
  double run = 0;
  /// The bytes that L2 gets asked for at once, on average.
  double request = 0;
  /// TMA moves it, and rows start in the middle of sectors.
  bool splitsSectors = false;
  /// The blocks that one read serves.
  double receivers = 1;
};

/// Nothing if its sizes are not known.
std::optional<Quantity> countBytes(mlir::Value array, Counts &counts);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_TRAFFIC_H
