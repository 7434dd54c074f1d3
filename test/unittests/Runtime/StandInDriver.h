//===- StandInDriver.h - A library that plays the CUDA driver ---*- C++ -*-===//
//
// It has two GPUs of capability 9.0, whose memory is the host's, and keeps the
// driver's rules about contexts, graph capture and shared memory. It runs no
// code: every kernel adds 1 to the i32 that its first parameter points to.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TEST_UNITTESTS_RUNTIME_STANDINDRIVER_H
#define TILE_TEST_UNITTESTS_RUNTIME_STANDINDRIVER_H

#include "Runtime/CudaDriver.h"

#include <map>
#include <mutex>
#include <vector>

namespace tile::cuda {

struct StandInState {
  struct Launch {
    Handle context;
    Handle stream;
    unsigned blocks;
    unsigned sharedBytes;
    unsigned clusterSize = 1;
    bool startsEarly = false;
    int32_t *counter;
  };
  struct Allocation {
    size_t bytes;
    int device;
  };

  std::mutex mutex;
  std::map<Pointer, Allocation> allocations;
  std::vector<Launch> launches;
  /// Launches on this stream go to `graph`, and do not run.
  Handle capturingStream = nullptr;
  std::vector<Launch> graph;
  /// The numbers that the last tensor map was encoded from, in order.
  std::vector<uint64_t> tensorMap;
  int maxSharedBytes = 48 * 1024;
};

extern "C" StandInState *getStandInState();

} // namespace tile::cuda

#endif // TILE_TEST_UNITTESTS_RUNTIME_STANDINDRIVER_H
