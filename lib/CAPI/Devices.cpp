//===- Devices.cpp - The C API's devices and their memory -----------------===//

#include "Guard.h"
#include "Handles.h"
#include "tile/Simulator/Simulator.h"

using namespace tile;
using namespace tile::capi;

static TileDevice *wrap(std::unique_ptr<Device> device, CudaDevice *gpu,
                        int capability) {
  auto shared = std::make_shared<SharedDevice>();
  shared->name = device->getName();
  shared->device = std::move(device);
  shared->gpu = gpu;
  shared->capability = capability;
  return new TileDevice{std::move(shared)};
}

static Status wrapGpu(Result<std::unique_ptr<CudaDevice>> opened,
                      TileDevice **device) {
  if (!opened)
    return opened.error();
  CudaDevice *gpu = opened->get();
  *device = wrap(std::move(*opened), gpu, gpu->getCapability());
  return {};
}

TileError *tileDeviceOpenGpu(int ordinal, TileDevice **device) {
  return guard(__func__, {clearResult(device)},
               [&] { return wrapGpu(CudaDevice::open(ordinal), device); });
}

TileError *tileDeviceOpenContext(void *context, TileDevice **device) {
  return guard(__func__, {clearResult(device)}, [&] {
    return wrapGpu(CudaDevice::openContext(context), device);
  });
}

TileError *tileDeviceOpenSimulator(int capability, TileDevice **device) {
  return guard(__func__, {clearResult(device)}, [&] {
    *device =
        wrap(createSimulator({.capability = static_cast<unsigned>(capability)}),
             nullptr, capability);
    return Status();
  });
}

void tileDeviceDestroy(TileDevice *device) { destroyInTurn(device); }

const char *tileDeviceGetName(const TileDevice *device) {
  return device ? device->shared->name.c_str() : "";
}

int tileDeviceGetCapability(const TileDevice *device) {
  return device ? device->shared->capability : 0;
}

/// Calls `body` with the device, when it is this thread's turn.
template <typename Body>
static TileError *useDevice(const char *function, TileDevice *device,
                            Required other, const Body &body) {
  auto turn = takeTurn(device);
  return guard(function, {{"device", device != nullptr}, other},
               [&] { return body(*device->shared->device); });
}

TileError *tileDeviceAllocate(TileDevice *device, size_t bytes, void **memory) {
  return useDevice(
      __func__, device, clearResult(memory), [&](Device &target) -> Status {
        Result<DeviceMemory> allocation = DeviceMemory::allocate(target, bytes);
        if (!allocation)
          return allocation.error();
        *memory = reinterpret_cast<void *>(allocation->getAddress());
        std::scoped_lock lock(device->mutex);
        device->allocations.emplace(*memory, std::move(*allocation));
        return {};
      });
}

void tileDeviceFree(TileDevice *device, void *memory) {
  if (!device)
    return;
  auto turn = takeTurn(device);
  std::scoped_lock lock(device->mutex);
  device->allocations.erase(memory);
}

TileError *tileDeviceWrite(TileDevice *device, void *to, const void *from,
                           size_t bytes) {
  return useDevice(
      __func__, device, {"source", from || !bytes}, [&](Device &target) {
        return target.write(reinterpret_cast<DeviceAddress>(to),
                            {static_cast<const std::byte *>(from), bytes});
      });
}

TileError *tileDeviceRead(TileDevice *device, void *to, const void *from,
                          size_t bytes) {
  return useDevice(__func__, device, {"destination", to || !bytes},
                   [&](Device &target) {
                     return target.read({static_cast<std::byte *>(to), bytes},
                                        reinterpret_cast<DeviceAddress>(from));
                   });
}

TileError *tileDeviceSynchronize(TileDevice *device) {
  return useDevice(__func__, device, {"", true},
                   [](Device &target) { return target.synchronize(); });
}
