//===- StandInDriver.h - A library that plays the CUDA driver ---*- C++ -*-===//
//
// It has two GPUs of capability 9.0, whose memory is the host's, and keeps the
// driver's rules about contexts, graph capture and shared memory. It runs no
// code: every kernel adds 1 to the i32 that its first parameter points to.
// The environment's STAND_IN_CAPABILITY and STAND_IN_VERSION make it another
// GPU and another driver.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TEST_UNITTESTS_RUNTIME_STANDINDRIVER_H
#define TILE_TEST_UNITTESTS_RUNTIME_STANDINDRIVER_H

#include "Runtime/CudaDriver.h"

#include <dlfcn.h>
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

  struct UserObject {
    void *data;
    void (*destroy)(void *);
    unsigned references;
  };

  std::mutex mutex;
  /// Of all allocations together.
  size_t capacity = size_t{1} << 32;
  std::map<Pointer, Allocation> allocations;
  std::vector<Launch> launches;
  /// Launches on this stream go to `graph`, and do not run.
  Handle capturingStream = nullptr;
  std::vector<Launch> graph;
  uint64_t captureNumber = 1;
  /// What the graph of each capture holds a reference to.
  std::multimap<uint64_t, UserObject *> graphObjects;
  /// Raising it makes each handle that of a new stream.
  uint64_t streamGeneration = 0;
  std::vector<Handle> synchronizedStreams;
  /// The numbers that the last tensor map was encoded from, in order.
  std::vector<uint64_t> tensorMap;
  int maxSharedBytes = 48 * 1024;
};

extern "C" StandInState *getStandInState();

/// The state of the library at `path`, which this loads.
inline StandInState &loadStandInState(const char *path) {
  return *reinterpret_cast<decltype(&getStandInState)>(
      dlsym(dlopen(path, RTLD_NOW), "getStandInState"))();
}

} // namespace tile::cuda

#endif // TILE_TEST_UNITTESTS_RUNTIME_STANDINDRIVER_H
