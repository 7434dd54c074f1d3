//===- Options.h - What tile-run was asked to do ----------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_RUN_OPTIONS_H
#define TILE_TOOLS_TILE_RUN_OPTIONS_H

#include "tile/Runtime/Array.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

enum class DeviceKind : uint8_t { Auto, Gpu, Simulator, Reference };

struct RunOptions {
  std::string path;
  std::string arch;
  std::string entry;
  std::vector<std::string> definitions;
  std::vector<std::string> arguments;
  /// Each is "INDEX=FILE".
  std::vector<std::string> saves;
  std::vector<unsigned> prints;
  DeviceKind device = DeviceKind::Auto;
  uint64_t seed = 0;
  bool check = false;
  bool bench = false;
  bool tune = false;
  /// How many of the model's settings `tune` tries.
  unsigned candidates = 0;
  bool tuned = false;
  bool explain = false;
  bool general = false;
  SimulatorOptions simulator;
  /// For PTX alone.
  std::vector<unsigned> grid;
  BlockShape block;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_RUN_OPTIONS_H
