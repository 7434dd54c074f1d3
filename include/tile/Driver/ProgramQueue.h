//===- ProgramQueue.h - Compiles ahead while a GPU is timing ----*- C++ -*-===//

#ifndef TILE_DRIVER_PROGRAMQUEUE_H
#define TILE_DRIVER_PROGRAMQUEUE_H

#include "tile/Driver/Measurement.h"
#include "llvm/Support/ThreadPool.h"

#include <atomic>

namespace tile {

class ProgramQueue;

/// A program that a queue is compiling.
class PendingProgram {
public:
  explicit PendingProgram(ProgramQueue &queue) : queue(queue) {}

  /// Waits for the compiler, and loads the code.
  const Result<Program> &get();

private:
  friend class ProgramQueue;

  ProgramQueue &queue;
  std::shared_future<void> compiled;
  std::optional<AssembledPlan> assembled;
  std::optional<Result<Program>> program;
};

/// Compiles and assembles programs in the order of their arrival, on all cores.
/// Its threads yield to the one that times. They also leave loading to it where
/// they can, since the driver holds up launches while it loads.
class ProgramQueue {
public:
  explicit ProgramQueue(CudaDevice &device) : device(device) {}
  /// Drops what has not been started.
  ~ProgramQueue() { isClosed = true; }

  /// One of the threads calls `getSource`.
  std::shared_ptr<PendingProgram> add(std::function<Result<Source>()> getSource,
                                      CompileOptions options);

  /// In `PendingProgram::get`.
  double getSecondsWaited() const { return waited.count(); }

private:
  friend class PendingProgram;

  CudaDevice &device;
  std::chrono::duration<double> waited{};
  std::atomic<bool> isClosed = false;
  llvm::DefaultThreadPool threads;
};

} // namespace tile

#endif // TILE_DRIVER_PROGRAMQUEUE_H
