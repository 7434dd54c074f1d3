//===- Benchmark.cpp - Checks and times one request beside its peer -------===//

#include "Benchmark.h"

#include "DeviceData.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <thread>

using namespace tile;

std::vector<Argument> Problem::describeArguments(const Request &request) {
  // Far enough apart that no two overlap.
  constexpr DeviceAddress spacing = DeviceAddress{1} << 44;
  std::vector<Argument> arguments;
  for (const Operand &operand : request.getOperands())
    arguments.push_back(Argument::getBuffer(
        operand.type, spacing * (arguments.size() + 1), operand.shape));
  return arguments;
}

Result<Problem> Problem::create(CudaDevice &device, const Request &request) {
  Problem problem(device, request);
  for (auto [index, operand, argument] :
       llvm::enumerate(request.getOperands(), problem.arguments)) {
    auto memory =
        DeviceMemory::allocate(device, llvm::product_of(operand.shape) *
                                           getElementBytes(operand.type));
    if (!memory)
      return memory.error();
    Status filled = operand.isOutput
                        ? poison(device, *memory)
                        : fillRandom(device, *memory, operand.type, index + 1);
    if (!filled)
      return filled.error();
    argument.bits = memory->getAddress();
    problem.buffers.push_back(std::move(*memory));
  }
  return problem;
}

Result<double> Problem::check(const Contender &ours,
                              const PeerAlgorithms &theirs,
                              const DeviceMemory &expected) {
  Status status = poison(*device, buffers.back());
  if (status)
    status = theirs.reference.submit();
  if (status)
    status = device->copy(expected.getAddress(), buffers.back().getAddress(),
                          expected.getBytes());
  if (status)
    status = poison(*device, buffers.back());
  if (status)
    status = ours.submit();
  if (status)
    status = device->synchronize();
  if (!status)
    return status.error();

  const Argument &output = arguments.back();
  auto difference =
      compareOnAllCores(*device, buffers.back(), expected, output.type);
  if (!difference)
    return difference.error();
  if (difference->isWithin(theirs.tolerance))
    return difference->relative;
  int64_t width = output.sizes.back();
  return Error{llvm::formatv(
      "wrong result: the relative error is {0:e2} (tolerance {1:e2}), and row "
      "{2}, column {3} is {4:e4} where the peer has {5:e4}",
      difference->relative, theirs.tolerance, difference->position / width,
      difference->position % width, difference->actual, difference->expected)};
}

/// The medians of ours and of the peer's fastest algorithm.
static Result<std::vector<double>>
timeBoth(CudaDevice &device, const Contender &ours,
         std::span<const Contender> candidates) {
  Result<std::vector<Standing>> standings = race(device, candidates);
  if (!standings)
    return standings.error();
  // The race has used up the card's power budget, and lowered its clock.
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  // Short kernels are the noisiest, and the cheapest to repeat.
  constexpr double microsecondsPerSide = 20000;
  const Standing &best = standings->front();
  auto rounds = static_cast<int>(
      std::clamp(microsecondsPerSide / best.microseconds, 15.0, 101.0));
  return timeInTurn(device, std::array{ours, candidates[best.contender]},
                    rounds | 1);
}

Result<std::optional<Measurement>> Problem::measure(const Program &program,
                                                    Peer &peer) {
  // Both sides write the same buffer, so neither gains by where it lies.
  Result<PeerAlgorithms> theirs = peer.getAlgorithms(*request, arguments);
  if (!theirs)
    return theirs.error();
  if (theirs->candidates.empty())
    return {std::nullopt};

  Result<size_t> workspaceBytes = program.getWorkspaceBytes(arguments);
  if (!workspaceBytes)
    return workspaceBytes.error();
  auto workspace =
      DeviceMemory::allocate(*device, std::max<size_t>(*workspaceBytes, 1));
  if (!workspace)
    return workspace.error();
  auto expected = DeviceMemory::allocate(*device, buffers.back().getBytes());
  if (!expected)
    return expected.error();
  if (Status poisoned = poison(*device, *workspace); !poisoned)
    return poisoned.error();

  LaunchOptions options{.workspace = workspace->getAddress(),
                        .workspaceBytes = *workspaceBytes};
  Contender ours{[&] { return program.launch(arguments, options); }};
  Result<double> relativeError = check(ours, *theirs, *expected);
  if (!relativeError)
    return relativeError.error();
  auto times = timeBoth(*device, ours, theirs->candidates);
  if (!times)
    return times.error();
  return {Measurement{times->front(),
                      request->getFlops() / times->front() / 1e6,
                      peer.getName(), times->back(), *relativeError}};
}
