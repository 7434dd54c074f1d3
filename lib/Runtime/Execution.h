//===- Execution.h - One pass over the steps of a variant -------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_EXECUTION_H
#define TILE_LIB_RUNTIME_EXECUTION_H

#include "tile/Runtime/Program.h"

#include <unordered_map>

namespace tile::plan {

/// What the steps of an entry need on a device.
struct Resources {
  struct LoadedKernel {
    std::unique_ptr<Kernel> kernel;
    int64_t maxBlocks = 0;
  };

  static Result<Resources> load(Device &device, const Plan &plan,
                                const Entry &entry);

  Device *device = nullptr;
  int64_t multiprocessors = 0;
  std::unique_ptr<Module> module;
  std::unordered_map<const Launch *, LoadedKernel> kernels;
  /// Stand in for empty memrefs, which a tensor map cannot describe.
  DeviceMemory zeros;
  DeviceMemory sink;
};

/// Runs the steps without touching a device, and returns the workspace bytes
/// that they take. `slots` holds the arguments.
Result<size_t> rehearse(const Variant &variant, std::span<const int64_t> slots,
                        int64_t multiprocessors);

Status execute(const Variant &variant, std::span<const int64_t> slots,
               const Resources &resources, const LaunchOptions &options);

} // namespace tile::plan

#endif // TILE_LIB_RUNTIME_EXECUTION_H
