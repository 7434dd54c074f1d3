//===- Draw.h - Random workloads with the shapes of real networks ---------===//

#ifndef TILE_TOOLS_TILE_BENCH_DRAW_H
#define TILE_TOOLS_TILE_BENCH_DRAW_H

#include "Workload.h"

namespace tile {

/// Draws layers of networks, for the suites gemm, gemm-odd, conv, attention and
/// rowwise in turn. A row depends only on the seed and its number, on any
/// platform, so a longer draw extends a shorter one.
std::vector<Workload> drawWorkloads(size_t count, uint64_t seed);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_DRAW_H
