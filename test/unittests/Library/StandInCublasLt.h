//===- StandInCublasLt.h - cuBLASLt's interface, computed by plain loops --===//
//
// The test program exports these functions, and loads itself as the library.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TEST_UNITTESTS_LIBRARY_STANDINCUBLASLT_H
#define TILE_TEST_UNITTESTS_LIBRARY_STANDINCUBLASLT_H

#include "SimulatedGpu.h"

namespace tile {

/// Where the stand-in finds its matrices. It offers three algorithms, which
/// take 30, 10 and 20 microseconds, and none for e5m2.
extern SimulatedGpu *standInGpu;

} // namespace tile

#endif // TILE_TEST_UNITTESTS_LIBRARY_STANDINCUBLASLT_H
