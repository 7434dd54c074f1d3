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
  int64_t keep = kOpenParameter;
};

constexpr Tunable<Tiling> kFields[] = {{"BM", &Tiling::m, 1, 1 << 16},
                                       {"BN", &Tiling::n, 1, 1 << 20},
                                       {"WARPS", &Tiling::warps, 1, 32},
                                       {"SPLIT", &Tiling::split, 1, 1024},
                                       {"KEEP", &Tiling::keep, 0, 1024}};
constexpr Tunables<Tiling> kTunables(kFields);
/// A transpose sums nothing that it could split.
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
  int64_t sharedBytes;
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
  constexpr int64_t tileBytes = 32768;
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
           0.5 * getDistance(tiling.m, tiling.n) +
           0.25 * getDistance(elements / (32 * tiling.warps), problem.share);
  });
}

static std::vector<ParameterValues>
chooseForRows(const Problem &problem, const Tiling &pinned, size_t count) {
  int64_t widest = 32 * 32 * problem.share;
  std::vector<Tiling> tilings = {pinned};
  branchOn(tilings, &Tiling::n, [&](const Tiling &) {
    Values widths;
    if (problem.hasStaticCols && problem.cols <= widest)
      widths.push_back(problem.cols);
    for (int64_t width = widest / 16; width <= widest; width *= 2)
      if (width < problem.cols || !problem.hasStaticCols)
        widths.push_back(width);
    return widths;
  });
  branchOn(tilings, &Tiling::warps,
           [](const Tiling &) { return Values{4, 8, 16, 32}; });
  branchOn(tilings, &Tiling::m, [&](const Tiling &tiling) {
    Values heights = {1};
    int64_t most =
        32 * tiling.warps * problem.share / roundUpToPowerOfTwo(tiling.n);
    while (2 * heights.back() <= most && heights.back() < problem.rows)
      heights.push_back(2 * heights.back());
    return heights;
  });
  branchOn(tilings, &Tiling::split, [&](const Tiling &tiling) {
    int64_t steps = divideCeilSigned(problem.cols, tiling.n);
    return steps > 1 && problem.hasStaticCols
               ? Values{1, std::min<int64_t>(steps, 1024)}
               : Values{1};
  });

  branchOn(tilings, &Tiling::keep, [&](const Tiling &tiling) {
    constexpr int64_t scratchBytes = 2048;
    int64_t steps = divideCeilSigned(problem.cols, tiling.n);
    int64_t room = (problem.sharedBytes - scratchBytes) /
                   (tiling.m * tiling.n * problem.elementBytes);
    return Values{steps > 1 && tiling.split == 1 ? std::min(steps, room) : 0};
  });

  return kTunables.rank(tilings, count, [&](const Tiling &tiling) {
    double share =
        static_cast<double>(tiling.m) * tiling.n / (32 * tiling.warps);
    double blocks = std::ceil(1.0 * problem.rows / tiling.m) * tiling.split;
    double passes = tiling.n >= problem.cols ? 1 : 1.3;
    if (tiling.split > 1)
      passes = 1.5;
    // About 32 KiB in flight for each multiprocessor keep memory busy.
    double inFlight = blocks * tiling.m * tiling.n * problem.elementBytes;
    double idle = std::max({1.0, 32768 * problem.multiprocessors / inFlight,
                            0.5 * problem.multiprocessors / blocks});
    // Beside the bytes, each launch costs about as much as 8 MiB of them.
    double launches =
        (tiling.split > 1 ? 2 : 1) * 4e6 /
        (1.0 * problem.rows * problem.cols * problem.elementBytes);
    double misfit = getDistance(share, problem.share) *
                        (share > 1.25 * problem.share ? 4 : 0.1) +
                    0.02 * getDistance(tiling.warps, 4);
    return (passes * idle + launches) * (1 + misfit);
  });
}

ArrayRef<StringLiteral> RowwiseRequest::getParameterNames() {
  static const SmallVector<StringLiteral> names = kTunables.getNames();
  return names;
}

Result<std::vector<ParameterValues>> RowwiseRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  if (Status valid = verify(); !valid)
    return valid.error();
  bool isTranspose = operation == Operation::Transpose;
  Result<Tiling> pinned = (isTranspose ? kTransposeTunables : kTunables)
                              .parse(getKernelName(), fixed);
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
                  machine.target->sharedBytes};
  return (isTranspose ? chooseForTranspose : chooseForRows)(problem, *pinned,
                                                            count);
}
