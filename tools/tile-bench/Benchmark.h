//===- Benchmark.h - Checks and times one request beside its peer ---------===//

#ifndef TILE_TOOLS_TILE_BENCH_BENCHMARK_H
#define TILE_TOOLS_TILE_BENCH_BENCHMARK_H

#include "Peer.h"

namespace tile {

struct Measurement {
  double getSpeedup() const { return peerMicroseconds / microseconds; }

  double microseconds = 0;
  double teraflops = 0;
  std::string peer;
  double peerMicroseconds = 0;
  double relativeError = 0;
};

/// A request's arguments on the device, with random inputs.
class Problem {
public:
  static Result<Problem> create(CudaDevice &device, const Request &request);

  /// Stand-ins with the types, shapes and alignment of the real arguments, to
  /// compile for before those exist.
  static std::vector<Argument> describeArguments(const Request &request);

  std::span<const Argument> getArguments() const { return arguments; }

  /// Fails if the result is not the peer's. Gives nothing if the peer cannot
  /// solve the problem.
  Result<std::optional<Measurement>> measure(const Program &program,
                                             Peer &peer);

private:
  Problem(CudaDevice &device, const Request &request)
      : device(&device), request(&request),
        arguments(describeArguments(request)) {}

  /// The relative error of our result, if the tolerance allows it.
  Result<double> check(const Contender &ours, const PeerAlgorithms &theirs,
                       const DeviceMemory &expected);

  CudaDevice *device;
  const Request *request;
  /// The output is the last of each.
  std::vector<Argument> arguments;
  std::vector<DeviceMemory> buffers;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_BENCHMARK_H
