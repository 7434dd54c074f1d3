//===- Check.cpp - Compares a run's results with the reference's ----------===//
//
// An element that the language defines exactly must be equal. Any other may be
// off by one step of its type, plus the program's noise times the size of the
// terms behind it.
//
//===----------------------------------------------------------------------===//

#include "Noise.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Runner/Arrays.h"
#include "tile/Runner/Run.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <random>

using namespace tile;
using llvm::ArrayRef;
using llvm::formatv;

namespace {

/// The root mean square of the numbers that are finite and not zero.
class TypicalSize {
public:
  void add(double value) {
    if (!std::isfinite(value) || value == 0)
      return;
    // Squares in units of the largest value cannot overflow.
    double magnitude = std::abs(value);
    if (magnitude > largest) {
      squares *= (largest / magnitude) * (largest / magnitude);
      largest = magnitude;
    }
    squares += (magnitude / largest) * (magnitude / largest);
    ++count;
  }
  double get() const {
    return count ? largest * std::sqrt(squares / count) : 0;
  }

private:
  double largest = 0;
  double squares = 0;
  double count = 0;
};

/// Judges one argument.
class Comparison {
public:
  Comparison(Array expected, Array actual, double noise)
      : expected(std::move(expected)), actual(std::move(actual)), noise(noise) {
    if (noise > 0)
      this->expected.forEachPosition(
          [&](int64_t at) { values.add(this->expected.getReal(at)); });
  }

  /// Learns the size of the terms from the result for inputs that were off by a
  /// factor of `1 ± shake`. Where terms cancel, they exceed the result.
  void addShakenResult(const Array &shaken, double shake);

  /// The largest error as a share of its tolerance, or what is wrong.
  Result<double> compareElements() const;
  Status compareGaps() const;

  bool isExact() const { return noise == 0; }

private:
  double getTolerance(int64_t ordinal, double want, double typical) const;

  Array expected;
  Array actual;
  double noise;
  TypicalSize values;
  TypicalSize responses;
  std::vector<double> responseOfElement;
};

} // namespace

void Comparison::addShakenResult(const Array &shaken, double shake) {
  if (isExact())
    return;
  responseOfElement.resize(expected.getNumElements());
  int64_t ordinal = 0;
  expected.forEachPosition([&](int64_t at) {
    double response =
        std::abs(shaken.getReal(at) - expected.getReal(at)) / shake;
    double &largest = responseOfElement[ordinal++];
    responses.add(response);
    if (std::isfinite(response))
      largest = std::max(largest, response);
  });
}

double Comparison::getTolerance(int64_t ordinal, double want,
                                double typical) const {
  if (isExact() || !std::isfinite(want))
    return 0;
  double terms = std::max(std::abs(want), typical);
  if (!responseOfElement.empty())
    terms = std::max(terms, responseOfElement[ordinal]);
  ElementType type = expected.getType();
  return (noise * terms) +
         std::max(getEpsilon(type) * std::abs(want), getLeastPositive(type));
}

static std::string formatIndex(const Array &array, int64_t ordinal) {
  std::vector<int64_t> index(array.getRank());
  for (auto [at, size] : llvm::reverse(llvm::zip(index, array.getShape()))) {
    at = ordinal % size;
    ordinal /= size;
  }
  return formatv("[{0}]", llvm::make_range(index.begin(), index.end()));
}

Result<double> Comparison::compareElements() const {
  constexpr int64_t maxShown = 5;
  ElementType type = expected.getType();
  double typical = std::max(values.get(), responses.get());
  double worstShare = 0;
  int64_t ordinal = -1;
  int64_t wrong = 0;
  std::string shown;
  expected.forEachPosition([&](int64_t at) {
    ++ordinal;
    if (expected.getBits(at) == actual.getBits(at))
      return;
    double want = expected.getReal(at);
    double got = actual.getReal(at);
    if (isFloat(type) && (want == got || (std::isnan(want) && std::isnan(got))))
      return;
    double tolerance = getTolerance(ordinal, want, typical);
    if (tolerance > 0 && std::abs(got - want) <= tolerance)
      worstShare = std::max(worstShare, std::abs(got - want) / tolerance);
    else if (++wrong <= maxShown)
      shown += formatv("\n  {0} is {1}, and should be {2} (tolerance {3:e1})",
                       formatIndex(expected, ordinal),
                       formatElement(type, actual.getBits(at)),
                       formatElement(type, expected.getBits(at)), tolerance);
  });
  if (wrong == 0)
    return worstShare;
  return Error{formatv("differs from the reference in {0} of {1} elements:{2}",
                       wrong, expected.getNumElements(), shown)};
}

Status Comparison::compareGaps() const {
  Result<Array> intact = expected.clone();
  if (!intact)
    return intact.error();
  intact->assign(actual);
  for (auto [start, size] : actual.getOccupiedRanges()) {
    std::span<std::byte> range = actual.getStorage().subspan(start, size);
    auto changed =
        std::ranges::mismatch(range, intact->getStorage().subspan(start, size))
            .in1;
    if (changed != range.end())
      return Error{formatv("was written outside its elements, {0} bytes from "
                           "the first of them",
                           &*changed - actual.getData())};
  }
  return {};
}

/// No sum is presumed to have more terms than some argument has along an axis,
/// or than an integer argument says.
static int64_t findLongestSum(ArrayRef<Array> inputs) {
  constexpr int64_t mostTrips = 1 << 12;
  int64_t longest = 1;
  for (const Array &array : inputs) {
    for (int64_t size : array.getShape())
      longest = std::max(longest, size);
    if (array.getRank() == 0 && !isFloat(array.getType()))
      longest = std::max(
          longest, std::min(decodeInteger(array.getType(), array.getBits(0)),
                            mostTrips));
  }
  return longest;
}

static Result<llvm::SmallVector<double>> findNoise(const Source &source,
                                                   std::string_view entry,
                                                   ArrayRef<Array> inputs) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  mlir::PassManager manager((*parsed)->getModule().getContext());
  manager.addPass(mlir::createInlinerPass({}, [](mlir::OpPassManager &) {}));
  if (failed(manager.run((*parsed)->getModule())))
    return (*parsed)->takeError();
  Result<mlir::func::FuncOp> program = (*parsed)->getProgram(entry);
  if (!program)
    return program.error();
  llvm::SmallVector<double> noise =
      estimateNoise(*program, findLongestSum(inputs));
  for (auto [index, own] : llvm::enumerate(noise))
    for (auto [other, others] : llvm::enumerate(noise))
      if (findFirstAlias(inputs, index) == findFirstAlias(inputs, other))
        own = std::max(own, others);
  return noise;
}

/// Scales each element of the float arrays by `1 ± shake`, and returns `shake`.
static double shakeInputs(ArrayRef<Array> inputs, unsigned seed) {
  auto floats = llvm::make_filter_range(inputs, [](const Array &array) {
    return isFloat(array.getType()) && array.getRank() > 0;
  });
  double shake = 1.0 / 32;
  for (const Array &array : floats)
    shake = std::max(shake, getEpsilon(array.getType()));
  std::mt19937 random(seed);
  for (const Array &array : floats)
    array.forEachPosition([&](int64_t at) {
      array.setReal(at,
                    array.getReal(at) * (random() % 2 ? 1 + shake : 1 - shake));
    });
  return shake;
}

/// Costs several runs of the reference, so it waits until a result is in doubt.
static void measureResponses(const Source &source, std::string_view entry,
                             ArrayRef<Array> inputs,
                             std::span<Comparison> comparisons) {
  constexpr unsigned runs = 3;
  for (unsigned run = 0; run < runs; ++run) {
    Result<std::vector<Array>> shaken = cloneArguments(inputs);
    if (!shaken)
      return;
    double shake = shakeInputs(*shaken, run);
    // A program may refuse the changed inputs, which then widen nothing.
    if (runOnReference(source, entry, *shaken))
      for (auto [comparison, array] : llvm::zip_equal(comparisons, *shaken))
        comparison.addShakenResult(array, shake);
  }
}

Result<CheckReport> tile::checkResults(const Source &source,
                                       std::string_view entry,
                                       ArrayRef<Array> inputs,
                                       ArrayRef<Array> results) {
  Result<plan::Entry> signature = readSignature(source, entry);
  if (!signature)
    return signature.error();
  Result<std::vector<Array>> expected = cloneArguments(inputs);
  if (!expected)
    return expected.error();
  if (Status status = runOnReference(source, entry, *expected); !status)
    return status.error();
  Result<llvm::SmallVector<double>> noise = findNoise(source, entry, inputs);
  if (!noise)
    return noise.error();

  std::vector<Comparison> comparisons;
  for (auto [want, got, own] : llvm::zip_equal(*expected, results, *noise))
    comparisons.emplace_back(want, got, own);

  CheckReport report;
  bool hasResponses = false;
  for (auto [index, comparison] : llvm::enumerate(comparisons)) {
    Result<double> share = comparison.compareElements();
    if (!share && !comparison.isExact() && !std::exchange(hasResponses, true)) {
      measureResponses(source, entry, inputs, comparisons);
      share = comparison.compareElements();
    }
    Status status = share ? comparison.compareGaps() : share.error();
    if (!status)
      return signature->getArgumentError(index, status.error().message);
    report.worstShare = std::max(report.worstShare, *share);
    if (signature->arguments[index].isWritten)
      report.elements += results[index].getNumElements();
  }
  return report;
}
