//===- Workspaces.cpp - A program's own workspaces ------------------------===//

#include "Workspaces.h"

#include <algorithm>

using namespace tile;

/// Takes a quarter more than was outgrown, if there is room, so that needs that
/// rise slowly seldom allocate.
static Result<DeviceMemory> grow(Device &device, size_t outgrown,
                                 size_t bytes) {
  if (size_t ample = outgrown + (outgrown / 4); ample > bytes)
    if (Result<DeviceMemory> memory = DeviceMemory::allocate(device, ample))
      return memory;
  return DeviceMemory::allocate(device, bytes);
}

Result<const DeviceMemory *> Workspaces::provide(Device &device, Stream stream,
                                                 size_t bytes) {
  Result<StreamIdentity> identity = device.identify(stream);
  if (!identity)
    return identity.error();
  Key key(stream, identity->thread);
  return identity->isCapturing
             ? provideForGraph(device, key, identity->number, bytes)
             : provideForStream(device, key, identity->number, bytes);
}

Result<const DeviceMemory *> Workspaces::provideForStream(Device &device,
                                                          const Key &key,
                                                          uint64_t number,
                                                          size_t bytes) {
  size_t outgrown = 0;
  if (auto old = ofStreams.find(key); old != ofStreams.end()) {
    if (old->second.number == number) {
      outgrown = old->second.memory.getBytes();
      if (outgrown >= bytes)
        return &old->second.memory;
      if (Status status = device.synchronizeStream(key.first); !status)
        return status.error();
    }
    ofStreams.erase(old);
  }
  std::erase_if(ofGraphs,
                [](const GraphWorkspace &old) { return old.graph.expired(); });

  Result<DeviceMemory> memory = grow(device, outgrown, bytes);
  if (!memory && !ofStreams.empty()) {
    // The other streams may have ended long ago, and can allocate again.
    ofStreams.clear();
    memory = DeviceMemory::allocate(device, bytes);
  }
  if (!memory)
    return memory.error();
  return &(ofStreams[key] = {number, std::move(*memory)}).memory;
}

/// Releases nothing: what a graph has outgrown, its earlier launches still use,
/// and a capture must not wait for the device.
Result<const DeviceMemory *> Workspaces::provideForGraph(Device &device,
                                                         const Key &key,
                                                         uint64_t number,
                                                         size_t bytes) {
  size_t outgrown = 0;
  GraphWorkspace *spare = nullptr;
  for (GraphWorkspace &workspace : ofGraphs) {
    size_t size = workspace.memory.getBytes();
    if (workspace.graph.expired()) {
      if (size >= bytes && (!spare || size < spare->memory.getBytes()))
        spare = &workspace;
    } else if (workspace.key == key && workspace.number == number) {
      if (size >= bytes)
        return &workspace.memory;
      outgrown = std::max(outgrown, size);
    }
  }
  if (!spare) {
    Result<DeviceMemory> memory = grow(device, outgrown, bytes);
    if (!memory)
      return memory.error();
    spare = &ofGraphs.emplace_back();
    spare->memory = std::move(*memory);
  }
  auto token = std::make_shared<std::monostate>();
  if (Status status = device.attachToGraph(key.first, token); !status)
    return status.error();
  spare->number = number;
  spare->key = key;
  spare->graph = token;
  return &spare->memory;
}
