//===- SimulatedGpu.h - The simulator, posing as a GPU ----------*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_LIBRARY_SIMULATEDGPU_H
#define TILE_TEST_UNITTESTS_LIBRARY_SIMULATEDGPU_H

#include "tile/Runtime/CudaDevice.h"
#include "tile/Simulator/Simulator.h"

#include <mutex>

namespace tile {

/// Takes a microsecond for each block that it runs, so timings are exact.
class SimulatedGpu final : public CudaDevice {
public:
  std::string getName() const override { return name; }
  /// Of no real chip, so that nothing is assembled for it.
  int getCapability() const override { return 0; }
  int getMultiprocessors() const override { return 4; }
  Status makeCurrent() override { return {}; }
  Status synchronize() override { return simulator->synchronize(); }

  Result<DeviceAddress> allocate(size_t bytes) override {
    return simulator->allocate(bytes);
  }
  void release(DeviceAddress address) override { simulator->release(address); }
  Status write(DeviceAddress to, std::span<const std::byte> from) override {
    return simulator->write(to, from);
  }
  Status read(std::span<std::byte> to, DeviceAddress from) override {
    return simulator->read(to, from);
  }
  Status copy(DeviceAddress to, DeviceAddress from, size_t bytes,
              Stream) override {
    std::vector<std::byte> data(lastCopyBytes = bytes);
    Status status = read(data, from);
    return status ? write(to, data) : status;
  }
  Status fill(DeviceAddress to, uint8_t value, size_t bytes, Stream) override {
    return write(to, std::vector(bytes, std::byte{value}));
  }

  Result<TensorMap> encodeTensorMap(const TensorMapSpec &spec) override {
    return simulator->encodeTensorMap(spec);
  }
  Result<std::unique_ptr<Module>> load(std::string_view code,
                                       std::string_view codeName) override {
    std::scoped_lock lock(loading);
    return simulator->load(code, codeName);
  }

  Status flushL2(Stream) override {
    isFlushed = true;
    return {};
  }
  Result<double> time(const std::function<Status()> &submit, Stream) override {
    if (!std::exchange(isFlushed, false))
      return Error{"timed without flushing L2"};
    simulator->resetCounters();
    if (Status status = submit(); !status)
      return status.error();
    return simulator->getCounters().blocks + std::exchange(extraTime, 0);
  }

  std::string name = "simulated GPU";
  /// What work that is not a kernel adds to the present timing.
  double extraTime = 0;
  size_t lastCopyBytes = 0;

private:
  std::unique_ptr<Simulator> simulator = createSimulator();
  std::mutex loading;
  bool isFlushed = false;
};

} // namespace tile

#endif // TILE_TEST_UNITTESTS_LIBRARY_SIMULATEDGPU_H
