//===- Handles.h - What the C API's opaque types hold -----------*- C++ -*-===//

#ifndef TILE_LIB_CAPI_HANDLES_H
#define TILE_LIB_CAPI_HANDLES_H

#include "tile-c/Runtime.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Runtime/Program.h"

#include <mutex>
#include <unordered_map>

namespace tile::capi {

/// A device, which lasts as long as any handle that needs it.
struct SharedDevice {
  std::unique_ptr<Device> device;
  /// `device`, unless that is the simulator.
  CudaDevice *gpu = nullptr;
  int capability = 0;
  std::string name;
  std::mutex turn;
};

/// The simulator takes one call at a time. For a GPU this holds nothing.
template <typename Handle>
std::unique_lock<std::mutex> takeTurn(const Handle *handle) {
  if (!handle || handle->shared->gpu)
    return {};
  return std::unique_lock(handle->shared->turn);
}

template <typename Handle>
void destroyInTurn(Handle *handle) {
  if (!handle)
    return;
  // The mutex must outlast the lock.
  const std::shared_ptr<SharedDevice> shared = handle->shared;
  auto turn = takeTurn(handle);
  delete handle;
}

} // namespace tile::capi

struct TileError {
  std::string message;
};

struct TileDevice {
  std::shared_ptr<tile::capi::SharedDevice> shared;
  std::mutex mutex;
  std::unordered_map<void *, tile::DeviceMemory> allocations;
};

struct TilePlan {
  tile::Plan plan;
  mutable std::mutex mutex;
  /// Written when it is first asked for.
  mutable std::string json;
};

struct TileProgram {
  std::shared_ptr<tile::capi::SharedDevice> shared;
  tile::Program program;
  std::string arch;
};

#endif // TILE_LIB_CAPI_HANDLES_H
