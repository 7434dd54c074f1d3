//===- Benchmark.cpp - Checks and times one request beside its peer -------===//

#include "Benchmark.h"

#include "Definition.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <thread>

using namespace tile;

std::vector<Argument> Problem::describeArguments(const Request &request) {
  // Far enough apart that no two overlap.
  constexpr DeviceAddress spacing = DeviceAddress{1} << 44;
  std::vector<Argument> arguments;
  for (const Operand &operand : request.getOperands())
    arguments.push_back(Argument::getBuffer(operand.type,
                                            spacing * (arguments.size() + 1),
                                            operand.shape, operand.strides));
  return arguments;
}

Result<Problem> Problem::create(CudaDevice &device, const Request &request,
                                Peer *peer, Effort effort) {
  Problem problem(device, request, effort);
  for (Argument &argument : problem.arguments) {
    auto memory = DeviceMemory::allocate(device, getBytes(argument));
    if (!memory)
      return memory.error();
    argument.bits = memory->getAddress();
    problem.buffers.push_back(std::move(*memory));
  }
  for (Distribution inputs : getDistributions(request))
    problem.checks.push_back({inputs});
  if (effort == Effort::Quick)
    problem.checks.resize(1);
  if (Status filled = problem.fillInputs(problem.checks.front().inputs);
      !filled)
    return filled.error();
  if (Status enlisted = peer ? problem.enlist(*peer) : Status(); !enlisted)
    return enlisted.error();
  return problem;
}

Status Problem::fillInputs(Distribution inputs) {
  Status status;
  for (size_t index = 0; status && index + 1 < arguments.size(); ++index)
    status = fillRandom(*device, buffers[index], arguments[index].type,
                        index + 1, inputs);
  return status;
}

Status Problem::runAfresh(const Contender &contender) {
  // The gaps in a strided output are compared too, so they must hold numbers.
  const DeviceMemory &output = buffers.back();
  bool hasGaps = std::cmp_greater(output.getBytes(),
                                  llvm::product_of(arguments.back().sizes) *
                                      getElementBytes(arguments.back().type));
  Status status = hasGaps
                      ? device->fill(output.getAddress(), 0, output.getBytes())
                      : poison(*device, output);
  if (status)
    status = contender.submit();
  return status ? device->synchronize() : status;
}

Status Problem::runEachCheck(const Contender &contender,
                             llvm::function_ref<Status(Check &)> inspect) {
  Status status;
  for (Check &check : checks) {
    if (status && &check != &checks.front())
      status = fillInputs(check.inputs);
    if (status)
      status = runAfresh(contender);
    if (status)
      status = inspect(check);
  }
  Status restored =
      checks.size() > 1 ? fillInputs(checks.front().inputs) : Status();
  return status ? restored : status;
}

Status Problem::enlist(Peer &peer) {
  // Both sides write the same buffer, so neither gains by where it lies.
  Result<PeerAlgorithms> algorithms = peer.getAlgorithms(*request, arguments);
  if (!algorithms)
    return algorithms.error();
  theirs = std::move(*algorithms);
  if (!theirs.reference.submit || effort == Effort::Quick)
    return {};
  return runEachCheck(theirs.reference, [&](Check &check) -> Status {
    const DeviceMemory &output = buffers.back();
    auto memory = DeviceMemory::allocate(*device, output.getBytes());
    if (!memory)
      return memory.error();
    check.expected = std::move(*memory);
    return device->copy(check.expected.getAddress(), output.getAddress(),
                        output.getBytes());
  });
}

/// As in "[3, 0, 17]".
static std::string formatIndex(const Argument &array, int64_t position) {
  std::vector<int64_t> index;
  for (auto [size, stride] : llvm::zip_equal(array.sizes, array.strides)) {
    // Takes away what the axes with larger strides account for.
    int64_t rest = position;
    std::vector<int64_t> strides = array.strides;
    std::ranges::sort(strides, std::greater());
    for (int64_t larger : strides)
      if (larger > stride)
        rest %= larger;
    index.push_back(size == 1 ? 0 : rest / stride);
  }
  return llvm::formatv("[{0}]", llvm::make_range(index.begin(), index.end()));
}

Result<Difference> Problem::compareWithDefinition(Check &check,
                                                  const Argument &output) {
  if (check.samples.empty()) {
    Result<std::vector<Sample>> computed =
        computeSamples(*request, arguments, check.inputs,
                       effort == Effort::Quick ? kFewestSamples : kMostSamples);
    if (!computed)
      return computed.error();
    check.samples = std::move(*computed);
  }
  return compareSamples(*device, output, check.samples);
}

Result<double> Problem::checkOutput(Check &check, bool againstPeer) {
  DeviceMemory &expected = check.expected;
  const Argument &output = arguments.back();
  const Tolerance tolerance = getTolerance(*request, check.inputs);
  // Beside itself, the output differs wherever it was not written.
  Result<Difference> difference = Difference();
  if (effort == Effort::Full)
    difference =
        compareOnAllCores(*device, buffers.back(),
                          againstPeer ? expected : buffers.back(), output.type);
  if (difference && !againstPeer && !difference->isWithin(tolerance))
    return Error{llvm::formatv("wrong result: element {0} is {1}",
                               formatIndex(output, difference->position),
                               difference->actual)};
  if (difference && !againstPeer)
    difference = compareWithDefinition(check, output);
  // Some of a peer's algorithms keep partial sums in the output's type. One
  // that is itself too far from the definition can judge nothing.
  if (difference && againstPeer && !difference->isWithin(tolerance)) {
    Argument reference = output;
    reference.bits = expected.getAddress();
    Result<Difference> ofPeer = compareWithDefinition(check, reference);
    if (ofPeer && !ofPeer->isWithin(tolerance)) {
      expected = {};
      return checkOutput(check, /*againstPeer=*/false);
    }
  }
  if (!difference)
    return difference.error();
  if (difference->isWithin(tolerance))
    return difference->relative;
  return Error{llvm::formatv(
      "wrong result{6}: the relative error is {0:e2} (tolerance {1:e2}), and "
      "element {2} is {3:e4} where {4} has {5:e4}",
      difference->relative, tolerance.relative,
      formatIndex(output, difference->position), difference->actual,
      againstPeer ? theirs.name : "the definition", difference->expected,
      check.inputs.isPositive ? " for positive inputs" : "")};
}

Result<double> Problem::verify(const Contender &contender, bool againstPeer) {
  double worst = 0;
  Status status = runEachCheck(contender, [&](Check &check) -> Status {
    Result<double> error =
        checkOutput(check, againstPeer && check.expected.getBytes() > 0);
    if (!error)
      return error.error();
    worst = std::max(worst, *error);
    return {};
  });
  if (!status)
    return status.error();
  return worst;
}

Status Problem::add(const Program &program) {
  Result<size_t> bytes = program.getWorkspaceBytes(arguments);
  if (!bytes)
    return bytes.error();
  size_t needed = std::max<size_t>(*bytes, 1);
  if (needed > workspace->getBytes()) {
    auto memory = DeviceMemory::allocate(*device, needed);
    if (!memory)
      return memory.error();
    *workspace = std::move(*memory);
  }
  Contender contender{
      [&program, workspace = workspace, needed, arguments = arguments] {
        return program.launch(arguments, {.workspace = workspace->getAddress(),
                                          .workspaceBytes = needed});
      }};

  if (Status poisoned = poison(*device, *workspace); !poisoned)
    return poisoned;
  Result<double> error = verify(contender, /*againstPeer=*/true);
  if (!error)
    return error.error();
  ours.push_back(std::move(contender));
  errors.push_back(*error);
  return {};
}

/// The medians of `contenders`, and then of the fastest of `rivals`, if any.
static Result<std::vector<double>> timeBeside(CudaDevice &device,
                                              std::vector<Contender> contenders,
                                              std::span<const Contender> rivals,
                                              Effort effort) {
  if (!rivals.empty()) {
    auto start = std::chrono::steady_clock::now();
    Result<std::vector<Standing>> standings = race(device, rivals);
    if (!standings)
      return standings.error();
    contenders.push_back(rivals[standings->front().contender]);
    // The race has used up the card's power budget, and lowered its clock.
    if (effort == Effort::Full)
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(
          2 * (std::chrono::steady_clock::now() - start),
          std::chrono::milliseconds(300)));
  }
  Result<std::vector<double>> trial = timeInTurn(device, contenders, 1);
  if (!trial)
    return trial;
  // Short kernels are the noisiest, and the cheapest to repeat.
  constexpr double microsecondsInAll = 40000, quickMicrosecondsEach = 2000;
  double round = llvm::sum_of(*trial);
  double rounds =
      effort == Effort::Quick
          ? std::clamp(quickMicrosecondsEach * trial->size() / round, 3.0, 9.0)
          : std::clamp(microsecondsInAll / round, 15.0, 101.0);
  return timeInTurn(device, contenders, static_cast<int>(rounds) | 1);
}

Result<std::vector<Measurement>> Problem::measure() {
  std::vector<Measurement> measurements;
  if (ours.empty())
    return measurements;
  auto times = timeBeside(*device, ours, theirs.candidates, effort);
  if (!times)
    return times.error();
  bool hasPeer = !theirs.candidates.empty();
  for (auto [time, error] : llvm::zip(*times, errors))
    measurements.push_back({time, request->getFlops() / time / 1e6,
                            hasPeer ? theirs.name : "",
                            hasPeer ? times->back() : 0, error});
  return measurements;
}

Result<std::optional<Measurement>> Problem::measurePeer() {
  if (theirs.candidates.empty())
    return {std::nullopt};
  Result<double> error = theirs.reference.submit
                             ? verify(theirs.reference, /*againstPeer=*/false)
                             : 0.0;
  if (!error)
    return error.error();
  auto times = timeBeside(*device, {}, theirs.candidates, effort);
  if (!times)
    return times.error();
  double time = times->back();
  return {Measurement{time, request->getFlops() / time / 1e6, theirs.name, time,
                      *error}};
}
