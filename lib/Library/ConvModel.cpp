//===- ConvModel.cpp - Estimates the time of a convolution on Hopper ------===//
//
// A tile of columns is read from L2 anew for every tap, one request for each
// row and cache line however few bytes it wants. So requests, and not bytes,
// limit what the tensor cores do not. The constants were fitted on an H100.
//
//===----------------------------------------------------------------------===//

#include "ConvModel.h"

#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

/// Cycles of a multiprocessor for each request to L2. Blocks that go through
/// the same lines in step have their requests merged.
constexpr double kRequestCycles = 3.4;
constexpr double kMergedRequestCycles = 2.3;
/// Bytes per cycle of one multiprocessor.
constexpr double kSharedRate = 160;
constexpr double kStagedStoreRate = 100;
constexpr double kExposedStoreRate = 20;
/// Bytes per cycle of the whole chip.
constexpr double kDramRate = 1850;
constexpr double kPartialSumRate = 1600;
/// In cycles.
constexpr double kTileLatency = 350;
constexpr double kSecondLaunchLatency = 2700;

constexpr int64_t kLineBytes = 128;

namespace {

class Im2colModel {
public:
  Im2colModel(const ConvSizes &sizes, const Machine &machine,
              const ConvTiling &pinned)
      : sizes(sizes), machine(machine), pinned(pinned),
        pass(sizes.request.pass), line(kLineBytes / sizes.elementBytes),
        general(sizes.getProduct(1, pinned.cell), machine) {}

  bool applies() const;
  std::vector<ConvTiling> enumerate() const;
  double estimate(const ConvTiling &tiling) const;

private:
  bool fits(const ConvTiling &tiling) const;
  double countRequests(const ConvTiling &tiling, const GemmRequest &product,
                       bool hasClusters) const;
  double estimateEpilogue(const ConvTiling &tiling) const;
  GemmRequest getProduct(const ConvTiling &tiling) const {
    return sizes.getProduct(tiling.unit, tiling.cell);
  }
  double countTiles(const ConvTiling &tiling) const {
    GemmRequest product = getProduct(tiling);
    return product.batch.value_or(1) * std::ceil(1.0 * product.m / tiling.m) *
           std::ceil(1.0 * product.n / tiling.n);
  }

  const ConvSizes &sizes;
  const Machine &machine;
  const ConvTiling &pinned;
  Pass pass;
  /// In elements.
  int64_t line;
  GemmModel general;
};

} // namespace

bool Im2colModel::applies() const {
  return general.engine == GemmEngine::Wgmma &&
         (pass != Pass::Wgrad || sizes.elementBytes > 1);
}

bool Im2colModel::fits(const ConvTiling &tiling) const {
  int64_t groups = tiling.warps / 4;
  if (tiling.warps % 4 != 0 || tiling.getRows() % (64 * groups) != 0 ||
      general.getAccumulatorRegisters(tiling) > (groups > 2 ? 96 : 128) ||
      tiling.stages * general.getStageBytes(tiling) > general.getStageBudget())
    return false;
  // Wider elements are transposed only in registers, and so only as operand A.
  if (pass == Pass::Wgrad && sizes.elementBytes > 2 &&
      (!tiling.swap ||
       general.getAccumulatorRegisters(tiling) > (groups > 2 ? 64 : 128)))
    return false;
  // A step of the sum stays within one tap.
  if (pass != Pass::Wgrad && tiling.unit % tiling.k != 0)
    return false;
  // TMA sees only the tensor's edges, so no tile may cross a group's.
  int64_t channels = pass == Pass::Dgrad ? sizes.c : sizes.k;
  return sizes.request.groups == 1 ||
         (sizes.getTapChannels(0) % tiling.unit == 0 &&
          channels % (pass == Pass::Wgrad ? tiling.m : tiling.n) == 0);
}

std::vector<ConvTiling> Im2colModel::enumerate() const {
  using Values = SmallVector<int64_t>;
  std::vector<ConvTiling> tilings = {pinned};
  auto choose = [&](int64_t ConvTiling::*member, auto getValues) {
    branchOn(tilings, member, getValues);
  };
  auto getSides = [](bool isRows) {
    Values sides;
    for (int64_t side = isRows ? 64 : 16; side <= 256; side += isRows ? 64 : 16)
      sides.push_back(side);
    return sides;
  };
  using Tiling = const ConvTiling &;
  choose(&ConvTiling::swap, [](Tiling) { return Values{0, 1}; });
  choose(&ConvTiling::m, [&](Tiling with) { return getSides(!with.swap); });
  choose(&ConvTiling::n, [&](Tiling with) { return getSides(with.swap); });
  choose(&ConvTiling::unit,
         [&](Tiling) { return Values{line, line / 2, line / 4}; });
  choose(&ConvTiling::k, [&](Tiling with) {
    return Values{pass == Pass::Wgrad ? line : std::min(with.unit, line)};
  });
  choose(&ConvTiling::warps, [](Tiling) { return Values{4, 8, 12}; });
  // The compiler deepens the rings into the memory that is left.
  choose(&ConvTiling::stages, [](Tiling) { return Values{3}; });
  erase_if(tilings, [&](Tiling tiling) { return !fits(tiling); });
  choose(&ConvTiling::split, [&](Tiling with) {
    int64_t steps = getProduct(with).k / with.k;
    double most = std::min(steps / 4.0, 256.0);
    Values splits = {1};
    for (double waves : {0.5, 1.0, 2.0, 3.0})
      if (auto split = static_cast<int64_t>(std::min(
              waves * machine.multiprocessors / countTiles(with), most));
          split > splits.back())
        splits.push_back(split);
    return splits;
  });
  return tilings;
}

/// For one step along K.
double Im2colModel::countRequests(const ConvTiling &tiling,
                                  const GemmRequest &product,
                                  bool hasClusters) const {
  auto count = [&](int64_t side, int64_t size, int64_t contiguous) {
    return 1.0 * std::min(side, size) * tiling.k / std::gcd(contiguous, line);
  };
  double forA =
      count(tiling.m, product.m, product.transposeA ? tiling.m : tiling.k);
  double forB = count(tiling.n, product.n,
                      pass == Pass::Fprop   ? tiling.k
                      : pass == Pass::Dgrad ? tiling.n
                                            : std::gcd(tiling.n, tiling.unit));
  if (!hasClusters)
    return forA + forB;
  int64_t alongM = getPairGain(std::ceil(1.0 * product.m / tiling.m), tiling.n);
  int64_t alongN = getPairGain(std::ceil(1.0 * product.n / tiling.n), tiling.m);
  return forA / (alongN > alongM ? 2 : 1) +
         forB / (alongM > 0 && alongM >= alongN ? 2 : 1);
}

double Im2colModel::estimateEpilogue(const ConvTiling &tiling) const {
  const ConvRequest &conv = sizes.request;
  double bytes =
      1.0 * tiling.m * tiling.n *
      (tiling.split > 1 ? general.accumulatorBytes : general.outputBytes);
  double cycles =
      kTileLatency + bytes / kStagedStoreRate * (tiling.swap ? 3 : 1);
  // What TMA cannot store holds up the next tile, unless a second block runs.
  int64_t row = (pass == Pass::Fprop ? conv.k : conv.c) * general.outputBytes;
  bool isStaged = tiling.split > 1 ||
                  (row % 16 == 0 && conv.layout == ConvRequest::Layout::NHWC &&
                   getProduct(tiling).batch == conv.groups);
  return cycles +
         (isStaged ? 0
                   : bytes / kExposedStoreRate / (tiling.warps == 4 ? 1.4 : 1));
}

double Im2colModel::estimate(const ConvTiling &tiling) const {
  GemmRequest product = getProduct(tiling);
  double tiles = countTiles(tiling) * tiling.split;
  double waves = std::ceil(tiles / machine.multiprocessors);
  double busy = std::min(1.0, tiles / machine.multiprocessors);
  bool isMerged = waves == 1 && (product.n > tiling.n || pass == Pass::Wgrad);
  double l2 = countRequests(tiling, product, waves > 1) *
              (isMerged ? kMergedRequestCycles : kRequestCycles) *
              std::max(busy, 0.5);
  double stepBytes = 1.0 * tiling.k * sizes.elementBytes;
  double arithmetic = stepBytes * tiling.m * tiling.n / 4096;
  double shared =
      (stepBytes * tiling.getRows() / 64 * (64 + tiling.getColumns()) +
       0.5 * general.getStageBytes(tiling)) /
      kSharedRate;
  double steps =
      std::ceil(std::ceil(1.0 * product.k / tiling.k) / tiling.split);
  // The last tile's stores have nothing to hide behind.
  double onChip =
      waves * (steps * (overlap({arithmetic, l2, shared}, 12) + 10) +
               estimateEpilogue(tiling)) +
      1.0 * tiling.m * tiling.n *
          (tiling.split > 1 ? general.accumulatorBytes : general.outputBytes) /
          kExposedStoreRate;

  double bytes = 0;
  for (const Operand &operand : sizes.request.getOperands())
    bytes +=
        std::accumulate(operand.shape.begin(), operand.shape.end(),
                        1.0 * getElementBytes(operand.type), std::multiplies());
  double time = overlap({onChip, bytes / kDramRate}, 2.4);
  if (tiling.split > 1)
    time += kSecondLaunchLatency + tiles * tiling.m * tiling.n *
                                       general.accumulatorBytes /
                                       kPartialSumRate;
  return time;
}

std::vector<ConvTiling> tile::rankIm2colTilings(const ConvSizes &sizes,
                                                const Machine &machine,
                                                const ConvTiling &pinned,
                                                size_t count) {
  Im2colModel model(sizes, machine, pinned);
  if (!model.applies())
    return {};
  std::vector<ConvTiling> tilings = model.enumerate();
  // The index settles ties.
  std::vector<std::pair<double, size_t>> ranked;
  ranked.reserve(tilings.size());
  for (auto [index, tiling] : llvm::enumerate(tilings))
    ranked.emplace_back(model.estimate(tiling), index);
  llvm::sort(ranked);
  std::vector<ConvTiling> best;
  for (auto [time, index] :
       ArrayRef(ranked).take_front(std::max<size_t>(count, 1)))
    best.push_back(tilings[index]);
  return best;
}
