//===- Launches.h - The host's time for a launch ----------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_COMPILE_BENCH_LAUNCHES_H
#define TILE_TOOLS_TILE_COMPILE_BENCH_LAUNCHES_H

#include "tile-c/Compiler.h"
#include "tile/Runtime/Result.h"

namespace tile {

/// Destroys the error.
Status toStatus(TileError *error);

/// Prints the time that `tileProgramLaunch` takes for some small requests,
/// beside that of `cuLaunchKernel` for an empty kernel.
Status reportLaunches();

} // namespace tile

#endif // TILE_TOOLS_TILE_COMPILE_BENCH_LAUNCHES_H
