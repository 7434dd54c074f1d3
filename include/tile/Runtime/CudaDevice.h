//===- CudaDevice.h - A GPU, through the CUDA driver ------------*- C++ -*-===//

#ifndef TILE_RUNTIME_CUDADEVICE_H
#define TILE_RUNTIME_CUDADEVICE_H

#include "tile/Runtime/Device.h"

#include <functional>

namespace tile {

/// Works in the GPU's primary context, which the CUDA runtime and its libraries
/// share. Any thread may call it. `load` takes a cubin as well as PTX.
class CudaDevice : public Device {
public:
  /// Loads the driver from `library`, which defaults to the environment's
  /// TILE_CUDA_DRIVER, and then to libcuda.so.1.
  static Result<std::unique_ptr<CudaDevice>> open(int ordinal = 0,
                                                  std::string library = {});

  /// Works in the caller's `CUcontext` instead, which must outlive the device.
  /// Null stands for this thread's current one.
  static Result<std::unique_ptr<CudaDevice>>
  openContext(void *context, std::string library = {});

  /// `open()->getCapability()`, without the cost of a context.
  static Result<int> queryCapability();
  /// 1000 * major + 10 * minor of the driver's CUDA, if there is a GPU.
  static std::optional<int> queryDriverVersion();

  /// 10 * major + minor.
  virtual int getCapability() const = 0;

  /// Leaves the context current on this thread, for other CUDA libraries.
  virtual Status makeCurrent() = 0;

  /// These three are ordered on the stream, and do not wait.
  virtual Status copy(DeviceAddress to, DeviceAddress from, size_t bytes,
                      Stream stream = nullptr) = 0;
  virtual Status fill(DeviceAddress to, uint8_t value, size_t bytes,
                      Stream stream = nullptr) = 0;
  /// Overwrites a buffer several times the size of L2. That also keeps the GPU
  /// busy while the host submits the next work, whose time then excludes the
  /// host's.
  virtual Status flushL2(Stream stream = nullptr) = 0;

  /// The microseconds between two events, recorded around what `submit` puts on
  /// the stream. Waits for that work.
  virtual Result<double> time(const std::function<Status()> &submit,
                              Stream stream = nullptr) = 0;
};

} // namespace tile

#endif // TILE_RUNTIME_CUDADEVICE_H
