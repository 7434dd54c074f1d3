//===- RowwiseModel.cpp - Chooses the tiles of kernels that stream --------===//
//
// Memory sets the pace. So a tiling should read each byte once, keep enough of
// them in flight, and leave several blocks on a multiprocessor, so that one
// loads while another computes.
//
//===----------------------------------------------------------------------===//

#include "Tunables.h"
#include "tile/Library/Rowwise.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;
using namespace tile;

namespace {

struct Tiling {
  int64_t m = kOpenParameter;
  int64_t n = kOpenParameter;
  int64_t warps = kOpenParameter;
  int64_t split = kOpenParameter;
  int64_t cluster = kOpenParameter;
};

constexpr Tunable<Tiling> kFields[] = {{"BM", &Tiling::m, 1, 1 << 16},
                                       {"BN", &Tiling::n, 1, 1 << 20},
                                       {"WARPS", &Tiling::warps, 1, 32},
                                       {"SPLIT", &Tiling::split, 1, 1024},
                                       {"CLUSTER", &Tiling::cluster, 1, 16}};
constexpr Tunables<Tiling> kRowTunables(kFields);
/// A transpose sums nothing.
constexpr Tunables<Tiling> kTransposeTunables({kFields, 3});

using Values = SmallVector<int64_t>;

/// With a typical value for each dynamic size, and at least 1.
struct Problem {
  int64_t rows, cols;
  bool hasStaticCols;
  int64_t elementBytes;
  /// How many elements a thread should hold.
  int64_t share;
  int64_t multiprocessors;
  bool hasClusters;
  /// The weights of an rmsnorm take registers too.
  bool holdsWeights;
};

} // namespace

static int64_t roundUpToPowerOfTwo(int64_t size) {
  return static_cast<int64_t>(PowerOf2Ceil(size));
}

/// By what factor two sizes differ, as a power of two.
static double getDistance(double a, double b) {
  return std::abs(std::log2(a / b));
}

static std::vector<ParameterValues>
chooseForTranspose(const Problem &problem, const Tiling &pinned, size_t count) {
  // Each element of an odd row takes a register on its way, and each byte an
  // instruction.
  double tileBytes =
      problem.cols * problem.elementBytes % 4 == 0 ? 32768 : 16384;
  if (problem.elementBytes == 1)
    tileBytes = 8192;
  // Where y's rows start inside sectors, each run of stores ends in partial
  // ones, so the runs should be long.
  double tallness = problem.rows * problem.elementBytes % 32 == 0 ? 1 : 8;
  auto getSides = [](int64_t size) {
    Values sides;
    for (int64_t side = 1; side <= 4096 && side < 2 * size; side *= 2)
      sides.push_back(std::min(side, size));
    return sides;
  };
  std::vector<Tiling> tilings = {pinned};
  branchOn(tilings, &Tiling::m,
           [&](const Tiling &) { return getSides(problem.rows); });
  branchOn(tilings, &Tiling::n,
           [&](const Tiling &) { return getSides(problem.cols); });
  branchOn(tilings, &Tiling::warps,
           [](const Tiling &) { return Values{4, 8}; });
  return kTransposeTunables.rank(tilings, count, [&](const Tiling &tiling) {
    double elements = static_cast<double>(tiling.m) * tiling.n;
    return 2 * getDistance(elements * problem.elementBytes, tileBytes) +
           0.5 * getDistance(tiling.m, tallness * tiling.n) +
           0.25 *
               getDistance(elements / (32 * tiling.warps), 2 * problem.share);
  });
}

/// For rows that a block can hold in its registers.
static double estimateWhole(const Problem &problem, const Tiling &tiling) {
  double share = static_cast<double>(tiling.m) * tiling.n / (32 * tiling.warps);
  double tiles = std::ceil(1.0 * problem.rows / tiling.m);
  // Each element of several odd rows takes a register on its way.
  bool isOdd = tiling.m > 1 && problem.cols * problem.elementBytes % 4 != 0;
  // Small blocks overlap best, as long as each thread has enough to load.
  double misfit = 0.02 * getDistance(share, (isOdd ? 0.5 : 1) * problem.share) +
                  0.03 * getDistance(tiling.warps, 4) +
                  (tiling.m > 1 && tiles < problem.multiprocessors ? 0.1 : 0);
  int64_t most =
      problem.share * (tiling.warps < 16 || problem.holdsWeights ? 5 : 7) / 2;
  return share > most ? 1 + share / most : 1 + misfit;
}

/// For rows that are read twice, the second time from as near as possible.
static double estimateTwice(const Problem &problem, const Tiling &tiling) {
  double share = static_cast<double>(tiling.m) * tiling.n / (32 * tiling.warps);
  double padded = std::ceil(1.0 * problem.cols / tiling.n) * tiling.n;
  // The parts of a split row are short, so small blocks hide their latency
  // best.
  double scale = tiling.split > 1 ? 1 : 2;
  double misfit = 0.05 * getDistance(share, scale * problem.share) +
                  0.03 * getDistance(tiling.warps, scale * 4) +
                  0.1 * (padded / problem.cols - 1);
  double blocks = std::ceil(1.0 * problem.rows / tiling.m) * tiling.split;
  double idle = std::max(1.0, 1.5 * problem.multiprocessors / blocks);
  return ((tiling.split > 1 ? 1.5 : 1.25) + misfit) * idle;
}

static std::vector<ParameterValues>
chooseForRows(const Problem &problem, const Tunables<Tiling> &tunables,
              const Tiling &pinned, size_t count) {
  int64_t widest = 16 * 32 * problem.share * 7 / 2;
  std::vector<Tiling> tilings = {pinned};
  branchOn(tilings, &Tiling::n, [&](const Tiling &) {
    Values widths;
    if (problem.hasStaticCols && problem.cols <= widest)
      widths.push_back(problem.cols);
    for (int64_t width = 64 * problem.share; width <= widest; width *= 2)
      if (width < problem.cols || !problem.hasStaticCols)
        widths.push_back(width);
    return widths;
  });
  auto isWhole = [&](const Tiling &tiling) {
    return problem.hasStaticCols && tiling.n >= problem.cols;
  };
  branchOn(tilings, &Tiling::warps,
           [](const Tiling &) { return Values{4, 8, 16}; });
  branchOn(tilings, &Tiling::m, [&](const Tiling &tiling) {
    Values heights = {1};
    int64_t most =
        32 * tiling.warps * problem.share / roundUpToPowerOfTwo(tiling.n);
    while (isWhole(tiling) && 2 * heights.back() <= most &&
           heights.back() < problem.rows)
      heights.push_back(2 * heights.back());
    return heights;
  });
  auto countSteps = [&](const Tiling &tiling) {
    return isWhole(tiling) ? 1 : divideCeilSigned(problem.cols, tiling.n);
  };
  branchOn(tilings, &Tiling::split, [&](const Tiling &tiling) {
    int64_t split =
        std::min(countSteps(tiling),
                 divideCeilSigned(4 * problem.multiprocessors, problem.rows));
    return split > 1 && tiling.cluster <= 1 ? Values{1, split} : Values{1};
  });
  branchOn(tilings, &Tiling::cluster, [&](const Tiling &tiling) {
    // What a block of 16 warps keeps.
    constexpr int64_t keptBytes = 96 * 1024;
    int64_t blocks = divideCeilSigned(
        tiling.m * problem.cols * problem.elementBytes, keptBytes);
    bool shares = problem.hasClusters && !isWhole(tiling) && tiling.split == 1;
    return Values{shares ? std::min<int64_t>(blocks, 8) : 1};
  });
  return tunables.rank(tilings, count, [&](const Tiling &tiling) {
    return (isWhole(tiling) ? estimateWhole : estimateTwice)(problem, tiling);
  });
}

ArrayRef<StringLiteral> RowwiseRequest::getParameterNames() {
  static const SmallVector<StringLiteral> names = kRowTunables.getNames();
  return names;
}

Result<std::vector<ParameterValues>> RowwiseRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  if (Status valid = verify(); !valid)
    return valid.error();
  const Tunables<Tiling> &tunables =
      operation == Operation::Transpose ? kTransposeTunables : kRowTunables;
  Result<Tiling> pinned = tunables.parse(getKernelName(), fixed);
  if (!pinned)
    return pinned.error();
  auto orTypical = [](int64_t size) {
    return size == kDynamicSize ? 4096 : std::max<int64_t>(size, 1);
  };
  Problem problem{orTypical(rows),
                  orTypical(cols),
                  cols != kDynamicSize,
                  getElementBytes(dtype),
                  getAccumulatorType() == ElementType::F64 ? 16 : 32,
                  machine.multiprocessors,
                  machine.target->hasTma(),
                  operation == Operation::RmsNorm};
  if (operation == Operation::Transpose)
    return chooseForTranspose(problem, *pinned, count);
  return chooseForRows(problem, tunables, *pinned, count);
}
