//===- Definition.h - What a request's result should be ---------*- C++ -*-===//
//
// Written from each operation's formula, and shares nothing with the kernels.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_BENCH_DEFINITION_H
#define TILE_TOOLS_TILE_BENCH_DEFINITION_H

#include "DeviceData.h"
#include "tile/Library/Request.h"

namespace tile {

/// The inputs to check with. Errors of one sign cancel around a mean of zero,
/// and add up only on positive inputs, which are small enough not to overflow.
llvm::SmallVector<Distribution> getDistributions(const Request &request);

/// How far two correct results for random inputs can be apart.
Tolerance getTolerance(const Request &request, Distribution inputs);

constexpr size_t kFewestSamples = 128, kMostSamples = 2048;

/// Elements of the result, computed on the host in double precision from the
/// `RandomData` of each input, and rounded to the result's type. Many lie on an
/// edge. There are fewer than `most` if each takes long.
Result<std::vector<Sample>> computeSamples(const Request &request,
                                           std::span<const Argument> arguments,
                                           Distribution distribution,
                                           size_t most);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_DEFINITION_H
