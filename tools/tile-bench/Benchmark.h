//===- Benchmark.h - Checks and times one request beside its peer ---------===//

#ifndef TILE_TOOLS_TILE_BENCH_BENCHMARK_H
#define TILE_TOOLS_TILE_BENCH_BENCHMARK_H

#include "DeviceData.h"
#include "Peer.h"

namespace tile {

struct Measurement {
  bool hasPeer() const { return !peer.empty(); }
  double getSpeedup() const { return peerMicroseconds / microseconds; }

  double microseconds = 0;
  double teraflops = 0;
  /// Empty if none was timed.
  std::string peer;
  double peerMicroseconds = 0;
  double relativeError = 0;
  /// Through a plan for dynamic sizes, if one was timed.
  double dynamicMicroseconds = 0;
};

enum class Effort : uint8_t {
  Full,
  /// Checks a few samples of one run, and times a few rounds without a pause.
  Quick,
};

/// A request's arguments on the device, with random inputs.
class Problem {
public:
  /// Without a peer, or if it cannot solve the problem, ours is timed alone.
  static Result<Problem> create(CudaDevice &device, const Request &request,
                                Peer *peer = nullptr,
                                Effort effort = Effort::Full);

  /// Stand-ins with the types, shapes and alignment of the real arguments, to
  /// compile for before those exist.
  static std::vector<Argument> describeArguments(const Request &request);

  std::span<const Argument> getArguments() const { return arguments; }

  /// Runs the program, and enters it in the timing if its result is right for
  /// each distribution of inputs: all of it beside the peer's, or else samples
  /// of it beside the definition.
  Status add(const Program &program);

  /// Times the programs that were added, in turn with the peer's fastest
  /// algorithm. Gives one measurement for each.
  Result<std::vector<Measurement>> measure();

  /// Checks and times the peer alone. Gives nothing if there is none.
  Result<std::optional<Measurement>> measurePeer();

private:
  /// What the result should be for one distribution of inputs.
  struct Check {
    Distribution inputs;
    /// The result of the peer's reference, if it has one.
    DeviceMemory expected;
    /// Computed when they are first needed.
    std::vector<Sample> samples;
  };

  Problem(CudaDevice &device, const Request &request, Effort effort)
      : device(&device), request(&request), effort(effort),
        arguments(describeArguments(request)) {}

  /// Runs `contender` on an output in which no old value can pass for a result.
  Status runAfresh(const Contender &contender);
  Status fillInputs(Distribution inputs);
  /// Runs `contender` afresh for each check, and then calls `inspect`. The
  /// inputs are left as they are timed.
  Status runEachCheck(const Contender &contender,
                      llvm::function_ref<Status(Check &)> inspect);
  /// The worst relative error of `contender`, if the tolerances allow it.
  Result<double> verify(const Contender &contender, bool againstPeer);
  Status enlist(Peer &peer);
  Result<Difference> compareWithDefinition(Check &check,
                                           const Argument &output);
  /// The relative error of the output, if the tolerance allows it.
  Result<double> checkOutput(Check &check, bool againstPeer);

  CudaDevice *device;
  const Request *request;
  Effort effort;
  /// The output is the last of each.
  std::vector<Argument> arguments;
  std::vector<DeviceMemory> buffers;
  /// All of our programs share it, and it grows for the one that needs most.
  std::shared_ptr<DeviceMemory> workspace = std::make_shared<DeviceMemory>();

  PeerAlgorithms theirs;
  /// The first has the inputs that are timed.
  std::vector<Check> checks;

  std::vector<Contender> ours;
  std::vector<double> errors;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_BENCHMARK_H
