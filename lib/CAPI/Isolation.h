//===- Isolation.h - Keeps the compiler's faults from its host --*- C++ -*-===//

#ifndef TILE_LIB_CAPI_ISOLATION_H
#define TILE_LIB_CAPI_ISOLATION_H

#include "tile-c/Runtime.h"
#include "tile/Runtime/Result.h"

#include <functional>

namespace tile::capi {

/// `guard`, on a thread with a large stack. A failed assertion or a fatal error
/// of LLVM's there is an error of the call, and the process goes on.
TileError *runIsolated(const std::function<Status()> &body);

} // namespace tile::capi

#endif // TILE_LIB_CAPI_ISOLATION_H
