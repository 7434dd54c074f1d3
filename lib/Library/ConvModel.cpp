//===- ConvModel.cpp - Estimates the time of a convolution on Hopper ------===//
//
// TMA makes one request for each row of a panel, however few bytes it wants. So
// what limits a form with few channels is how often it fetches each pixel. The
// constants were fitted on an H100.
//
//===----------------------------------------------------------------------===//

#include "ConvModel.h"

#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

/// Bytes per cycle of one multiprocessor. Blocks that go through the same lines
/// in step have their requests to L2 merged.
constexpr double kL2Rate = 35;
constexpr double kMergedL2Rate = 58;
constexpr double kSharedRate = 160;
constexpr double kStagedStoreRate = 100;
constexpr double kVectorStoreRate = 51;
constexpr double kNarrowStoreRate = 12;
constexpr double kGatherRate = 55;
constexpr double kLastStoreRate = 49;
/// Bytes per cycle of the whole chip.
constexpr double kDramRate = 1700;
constexpr double kPackingRate = 1200;
/// In cycles.
constexpr double kRequestCycles = 2;
constexpr double kStepLatency = 37;
constexpr double kHaloLatency = 59;
constexpr double kLoadLatency = 1400;
constexpr double kRegisterCycles = 1.4;
constexpr double kTileLatency = 120;
constexpr double kLaunchLatency = 8700;
constexpr double kClusterLatency = 810;
/// Factors on the time.
constexpr double kFillingCost = 2.2;
constexpr double kTransposingCost = 3.2;
constexpr double kNarrowPanelCost = 1.3;
constexpr double kFragmentCost = 4.6;
/// The share of the first and last tiles' time that does not overlap with DRAM.
constexpr double kRampShare = 0.19;
/// What a wave of tiles may touch before L2 loses rows that later taps need,
/// and how much of the image is then read again.
constexpr double kL2Bytes = 11e6;
constexpr double kRereadShare = 0.5;
/// How well the work of a step overlaps, and that of the chip with DRAM.
constexpr double kStepSharpness = 6.3;
constexpr double kDramSharpness = 2.8;

/// The most that the compiler takes to rearrange a tile for storing.
constexpr int64_t kScratchBytes = 32768;
/// The compiler deepens no ring further.
constexpr int64_t kMostSlots = 8;
constexpr int64_t kLongestStageBytes = 40960;

namespace {

/// What one step along the sum asks of L2.
struct Traffic {
  double requests = 0;
  double bytes = 0;
};

/// How the taps along the last axis share a tile of pixels.
struct Halo {
  double taps = 1;
  /// The further rows that a tile loads.
  double rows = 0;
  /// The places that are computed, for each that is kept.
  double spacing = 1;
  /// The taps for which a block of wgrad keeps a sum each.
  int64_t sums = 1;
};

class Im2colModel {
public:
  Im2colModel(const ConvSizes &sizes, const Machine &machine,
              const ConvTiling &pinned)
      : sizes(sizes), conv(sizes.request), machine(machine), pinned(pinned),
        pass(conv.pass), line(kCacheLineBytes / sizes.elementBytes),
        general(sizes.getProduct(1, pinned.cell), machine) {}

  bool applies() const;
  std::vector<ConvTiling> enumerate() const;
  double estimate(const ConvTiling &tiling) const;

private:
  Halo getHalo(const ConvTiling &tiling) const;
  GemmRequest getProduct(const ConvTiling &tiling) const;
  double countTiles(const ConvTiling &tiling) const;
  double getOutputBytes(const ConvTiling &tiling) const {
    return 1.0 * tiling.m * tiling.n * getHalo(tiling).sums *
           (tiling.split > 1 ? general.accumulatorBytes : general.outputBytes);
  }
  bool gathers(const ConvTiling &tiling) const {
    return pass == Pass::Dgrad && tiling.cell > 0;
  }
  bool isRepacked(int64_t channels) const {
    return channels * sizes.elementBytes % kVectorBytes != 0 ||
           conv.layout == ConvRequest::Layout::NCHW;
  }
  bool loadsSingleElements(const ConvTiling &tiling) const;
  /// The elements in a row of the second operand's panels.
  int64_t getColumnPanel(const ConvTiling &tiling) const {
    return std::gcd(line, pass == Pass::Fprop ? tiling.k
                          : pass == Pass::Dgrad
                              ? tiling.n
                              : std::gcd(tiling.n, tiling.unit));
  }
  bool storesVectors(const ConvTiling &tiling) const;
  bool stagesStores(const ConvTiling &tiling) const;
  double countSharedBytes(const ConvTiling &tiling) const;
  bool fits(const ConvTiling &tiling) const;
  bool fitsTwice(const ConvTiling &tiling) const;
  Traffic getTraffic(const ConvTiling &tiling, bool hasClusters) const;
  double estimateSharedCycles(const ConvTiling &tiling) const;
  double estimateStep(const ConvTiling &tiling, double tiles) const;
  double estimateEpilogue(const ConvTiling &tiling) const;
  double countDramBytes(const ConvTiling &tiling, double waves) const;
  double estimateOtherLaunches(const ConvTiling &tiling, double tiles) const;

  const ConvSizes &sizes;
  const ConvRequest &conv;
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

Halo Im2colModel::getHalo(const ConvTiling &tiling) const {
  if (!tiling.halo)
    return {};
  const ConvRequest::Axis &width = conv.axes.back();
  double places = pass == Pass::Dgrad ? width.input : width.getOutput();
  int64_t sums =
      pass == Pass::Wgrad ? shareOut(width.filter, /*most=*/4, /*unit=*/1) : 1;
  int64_t shifts = (pass == Pass::Wgrad ? sums : width.filter) - 1;
  return {1.0 * width.filter, 1.0 * shifts * width.dilation,
          1 + sizes.getHaloGap() / places, sums};
}

GemmRequest Im2colModel::getProduct(const ConvTiling &tiling) const {
  GemmRequest product = sizes.getProduct(tiling.unit, tiling.cell);
  auto scale = [](int64_t &size, double factor) {
    size = std::llround(std::clamp(size * factor, 1.0, 0x1p40));
  };
  Halo halo = getHalo(tiling);
  scale(pass == Pass::Wgrad ? product.k : product.m, halo.spacing);
  if (pass == Pass::Wgrad) {
    scale(product.n, 1 / halo.taps);
    scale(*product.batch, std::ceil(halo.taps / halo.sums));
  }
  return product;
}

double Im2colModel::countTiles(const ConvTiling &tiling) const {
  GemmRequest product = getProduct(tiling);
  const ConvRequest::Axis &width = conv.axes.back();
  int64_t overhang = gathers(tiling) ? (width.filter - 1) / width.stride : 0;
  return product.batch.value_or(1) *
         std::ceil(1.0 * product.m /
                   std::max<int64_t>(tiling.m - overhang, 1)) *
         std::ceil(1.0 * product.n / tiling.n);
}

/// At a stride, fprop may read an odd x too few times for the compiler to
/// repack it.
bool Im2colModel::loadsSingleElements(const ConvTiling &tiling) const {
  if (pass != Pass::Fprop || tiling.cell > 0 || tiling.halo > 0 ||
      sizes.getVector(sizes.c) > 1 || !sizes.hasHalves())
    return false;
  double reads = std::ceil(1.0 * sizes.k / tiling.n) *
                 roundUp(sizes.c, tiling.unit) / sizes.c;
  for (const ConvRequest::Axis &axis : conv.axes)
    reads *= 1.0 * axis.filter * axis.getOutput() / axis.input;
  return reads < kLeastRepackedReuse;
}

bool Im2colModel::storesVectors(const ConvTiling &tiling) const {
  int64_t row = (pass == Pass::Fprop ? conv.k : conv.c) * general.outputBytes;
  return tiling.split > 1 ||
         (row % kVectorBytes == 0 && conv.layout == ConvRequest::Layout::NHWC);
}

bool Im2colModel::stagesStores(const ConvTiling &tiling) const {
  return tiling.split > 1 || (storesVectors(tiling) && !gathers(tiling) &&
                              getHalo(tiling).spacing == 1 &&
                              getProduct(tiling).batch == conv.groups);
}

/// For the stages that the kernel asks for, and the runs that dgrad gathers.
double Im2colModel::countSharedBytes(const ConvTiling &tiling) const {
  double rows = tiling.halo > 0 ? getHalo(tiling).rows + 8 : 0;
  if (tiling.halo > 0 && pass != Pass::Wgrad)
    return (2 * (tiling.m + rows) + tiling.stages * tiling.n) * tiling.k *
           sizes.elementBytes;
  double shares = gathers(tiling) ? 1.0 * tiling.m * conv.axes.back().filter *
                                        tiling.cell * general.accumulatorBytes
                                  : 0;
  return shares + tiling.stages * (general.getStageBytes(tiling) +
                                   rows * tiling.n * sizes.elementBytes);
}

bool Im2colModel::fits(const ConvTiling &tiling) const {
  int64_t groups = tiling.warps / 4;
  int64_t registers =
      general.getAccumulatorRegisters(tiling) * getHalo(tiling).sums;
  if (tiling.warps % 4 != 0 || tiling.getRows() % (64 * groups) != 0 ||
      registers > (groups > 2                 ? 96
                   : getHalo(tiling).sums > 1 ? 192
                                              : 128) ||
      countSharedBytes(tiling) > general.getStageBudget())
    return false;
  // A tall tile would pass through the scratch in rounds, and spill.
  if (tiling.m > 256 && (tiling.halo == 0 || tiling.swap || registers > 64 ||
                         getOutputBytes(tiling) > kScratchBytes))
    return false;
  if (pass == Pass::Wgrad && tiling.halo > 0 && (tiling.swap || tiling.m > 256))
    return false;
  // Long steps are for small tiles, whose rings are still deep.
  if (tiling.k > line && general.getStageBytes(tiling) > kLongestStageBytes)
    return false;
  // Wider elements are transposed only in registers, and so only as operand A.
  if (pass == Pass::Wgrad && sizes.elementBytes > 2 &&
      (!tiling.swap || registers > (groups > 2 ? 64 : 128)))
    return false;
  // Such loads pass through registers, and only a second block hides them.
  if (loadsSingleElements(tiling) && !fitsTwice(tiling))
    return false;
  // A step of the sum stays within one tap.
  if (pass != Pass::Wgrad && tiling.unit % tiling.k != 0)
    return false;
  // TMA sees only the tensor's edges, so no tile may cross a group's.
  int64_t channels = pass == Pass::Dgrad ? sizes.c : sizes.k;
  return conv.groups == 1 ||
         (sizes.getTapChannels(0) % tiling.unit == 0 &&
          channels % (pass == Pass::Wgrad ? tiling.m : tiling.n) == 0);
}

/// True if the compiler will put two blocks on a multiprocessor.
bool Im2colModel::fitsTwice(const ConvTiling &tiling) const {
  constexpr int64_t stagingBytes = 16384;
  double forStores = stagesStores(tiling) ? stagingBytes : kScratchBytes;
  return tiling.warps == 4 && tiling.getColumns() <= 192 &&
         getHalo(tiling).sums == 1 &&
         countSharedBytes(tiling) +
                 std::min(forStores, getOutputBytes(tiling)) <
             machine.target->sharedBytes / 2.0 - 1024;
}

std::vector<ConvTiling> Im2colModel::enumerate() const {
  using Values = SmallVector<int64_t>;
  using Tiling = const ConvTiling &;
  std::vector<ConvTiling> tilings = {pinned};
  auto choose = [&](ConvTiling::Parameter member, auto getValues) {
    branchOn(tilings, member, getValues);
  };
  auto getSides = [](bool isRows) {
    Values sides;
    for (int64_t side = isRows ? 64 : 16; side <= 256; side += isRows ? 64 : 16)
      sides.push_back(side);
    return sides;
  };
  // Of equally padded units, the widest needs the fewest requests.
  auto getUnits = [&](int64_t channels) {
    Values units = {line};
    for (int64_t unit : {line / 2, line / 4})
      if (roundUp(channels, unit) < roundUp(channels, 2 * unit))
        units.push_back(unit);
    return units;
  };
  choose(&ConvTiling::halo, [&](Tiling with) {
    return with.cell == 0 && sizes.canSharePixels() ? Values{0, 1} : Values{0};
  });
  choose(&ConvTiling::swap, [](Tiling) { return Values{0, 1}; });
  choose(&ConvTiling::m, [&](Tiling with) {
    Values sides = getSides(!with.swap);
    sides.push_back(512);
    return sides;
  });
  choose(&ConvTiling::n, [&](Tiling with) { return getSides(with.swap); });
  choose(&ConvTiling::unit, [&](Tiling with) {
    return with.k == GemmTiling::kOpen || pass == Pass::Wgrad
               ? getUnits(sizes.getTapChannels(with.cell))
               : Values{std::min(line, with.k)};
  });
  choose(&ConvTiling::k, [&](Tiling with) {
    return pass == Pass::Wgrad ? Values{line, 2 * line}
                               : Values{std::min(with.unit, line)};
  });
  choose(&ConvTiling::warps, [](Tiling) { return Values{4, 8, 12}; });
  // The compiler deepens the rings into the memory that is left.
  choose(&ConvTiling::stages, [](Tiling) { return Values{3}; });
  erase_if(tilings, [&](ConvTiling tiling) {
    settle(tiling.split, 1);
    return !fits(tiling);
  });
  choose(&ConvTiling::split, [&](Tiling with) {
    int64_t steps = getProduct(with).k / with.k;
    double most =
        with.halo > 0 && pass != Pass::Wgrad ? 1 : std::min(steps / 4.0, 256.0);
    return listSplitsFilling({0.5, 1, 2, 3},
                             machine.multiprocessors / countTiles(with), most);
  });
  return tilings;
}

Traffic Im2colModel::getTraffic(const ConvTiling &tiling,
                                bool hasClusters) const {
  GemmRequest product = getProduct(tiling);
  int64_t alongM = getPairGain(std::ceil(1.0 * product.m / tiling.m), tiling.n);
  int64_t alongN = getPairGain(std::ceil(1.0 * product.n / tiling.n), tiling.m);
  Traffic traffic;
  // Repacking stores the zeros that TMA would otherwise fill in.
  auto add = [&](double side, int64_t contiguous, int64_t channels,
                 bool isShared) {
    double elements = side * tiling.k / (hasClusters && isShared ? 2 : 1);
    int64_t panel = std::gcd(contiguous, line);
    double filled =
        channels % panel != 0 ? 1.0 / divideCeilSigned(channels, panel) : 0;
    traffic.requests += elements / panel * (1 + filled * (kFillingCost - 1));
    traffic.bytes += elements * sizes.elementBytes;
  };
  auto unlessRepacked = [&](int64_t channels) {
    return isRepacked(channels) ? 0 : channels;
  };
  Halo halo = getHalo(tiling);
  double rows = std::min(tiling.m, product.m);
  double columns = std::min(tiling.n, product.n);
  if (pass == Pass::Wgrad)
    columns *= 1 + halo.rows / tiling.k;
  else
    rows = (rows + halo.rows) / halo.taps;
  add(rows, pass == Pass::Wgrad ? tiling.m : tiling.k,
      pass != Pass::Fprop ? unlessRepacked(conv.k)
      : tiling.cell > 0   ? sizes.getTapChannels(tiling.cell)
                          : unlessRepacked(conv.c),
      alongN > alongM);
  add(columns, getColumnPanel(tiling),
      tiling.cell > 0 ? 0 : unlessRepacked(conv.c),
      alongM > 0 && alongM >= alongN);
  return traffic;
}

double Im2colModel::estimateSharedCycles(const ConvTiling &tiling) const {
  double reads = 1.0 * tiling.k * sizes.elementBytes * getHalo(tiling).sums *
                 tiling.getRows() / 64 * (64 + tiling.getColumns());
  double cycles =
      (reads + 0.5 * getTraffic(tiling, /*hasClusters=*/false).bytes) /
      kSharedRate;
  // Only more warps hide the loads that transpose wide elements.
  if (pass == Pass::Wgrad && sizes.elementBytes > 2)
    cycles *= 1 + kFragmentCost / tiling.warps;
  return pass != Pass::Fprop && getColumnPanel(tiling) <= line / 4
             ? cycles * kNarrowPanelCost
             : cycles;
}

double Im2colModel::estimateStep(const ConvTiling &tiling, double tiles) const {
  bool hasWaves = tiles > machine.multiprocessors;
  bool isMerged =
      !hasWaves && (getProduct(tiling).n > tiling.n || pass == Pass::Wgrad);
  Traffic traffic = getTraffic(tiling, hasWaves);
  double l2 = traffic.bytes / (isMerged ? kMergedL2Rate : kL2Rate) *
              std::clamp(tiles / machine.multiprocessors, 0.5, 1.0);
  double arithmetic = 1.0 * tiling.k * sizes.elementBytes *
                      getHalo(tiling).sums * tiling.m * tiling.n / 4096;
  int64_t blocks = hasWaves && fitsTwice(tiling) ? 2 : 1;
  double slots =
      blocks *
      std::min<double>(kMostSlots,
                       std::floor(1.0 * general.getStageBudget() / blocks *
                                  tiling.stages / countSharedBytes(tiling)));
  bool isAlone = tiling.warps == 4 && blocks == 1;
  double drain = tiling.halo > 0 && pass != Pass::Wgrad && isAlone
                     ? kHaloLatency / getHalo(tiling).taps
                     : 0;
  return overlap({arithmetic, estimateSharedCycles(tiling), l2,
                  traffic.requests * kRequestCycles,
                  kLoadLatency / std::max(slots - 1, 1.0)},
                 kStepSharpness) +
         kStepLatency + drain;
}

double Im2colModel::estimateEpilogue(const ConvTiling &tiling) const {
  double bytes = getOutputBytes(tiling);
  double cycles =
      kTileLatency + kRegisterCycles * general.getAccumulatorRegisters(tiling) +
      bytes / kStagedStoreRate * (tiling.swap ? kTransposingCost : 1);
  if (gathers(tiling)) {
    const ConvRequest::Axis &width = conv.axes.back();
    double sums = 1.0 * tiling.m * tiling.cell;
    cycles += sums * width.filter * general.accumulatorBytes / kGatherRate;
    bytes = sums * width.stride * general.outputBytes;
  }
  // What TMA cannot store holds up the next tile.
  if (!stagesStores(tiling))
    cycles +=
        bytes / (storesVectors(tiling) ? kVectorStoreRate : kNarrowStoreRate);
  return cycles;
}

static double countBytes(const Operand &operand) {
  return std::accumulate(operand.shape.begin(), operand.shape.end(),
                         1.0 * getElementBytes(operand.type),
                         std::multiplies());
}

double Im2colModel::countDramBytes(const ConvTiling &tiling,
                                   double waves) const {
  auto bytes = map_to_vector(conv.getOperands(), countBytes);
  double once = std::accumulate(bytes.begin(), bytes.end(), 0.0);
  if (pass == Pass::Wgrad || conv.axes.front().filter == 1)
    return once;
  double touched =
      (bytes.front() * getProduct(tiling).batch.value_or(1) / conv.groups +
       bytes.back()) /
      waves;
  return once + bytes.front() * kRereadShare *
                    std::clamp(touched / kL2Bytes - 1, 0.0, 1.0);
}

/// Of those whose presence depends on the tiling.
double Im2colModel::estimateOtherLaunches(const ConvTiling &tiling,
                                          double tiles) const {
  double time =
      pass == Pass::Wgrad && tiling.halo > 0 ? kFurtherLaunchLatency : 0;
  if (tiling.split > 1)
    time += kFurtherLaunchLatency +
            tiles * getOutputBytes(tiling) / kPartialSumRate;
  if (tiling.cell == 0 && !isRepacked(conv.c))
    return time;
  if (pass != Pass::Wgrad)
    time += kFurtherLaunchLatency;
  if (pass == Pass::Dgrad)
    return time;
  int64_t packed = tiling.cell > 0 ? tiling.cell : roundUp(conv.c, tiling.unit);
  return time + kFurtherLaunchLatency +
         countBytes(conv.getOperands().front()) * (1 + 1.0 * packed / conv.c) /
             kPackingRate;
}

double Im2colModel::estimate(const ConvTiling &tiling) const {
  double tiles = countTiles(tiling) * tiling.split;
  double waves = std::ceil(tiles / machine.multiprocessors);
  double steps = std::ceil(std::ceil(1.0 * getProduct(tiling).k / tiling.k) /
                           tiling.split);
  double tile = steps * estimateStep(tiling, tiles) + estimateEpilogue(tiling);
  // The last tile's stores have nothing to hide behind.
  double onChip = waves * tile + getOutputBytes(tiling) / kLastStoreRate;
  double dram = countDramBytes(tiling, waves) / kDramRate;
  double ramp =
      kClusterLatency + kRampShare * tile * std::min(1.0, dram / onChip);
  return kLaunchLatency + (waves > 1 ? ramp : 0) +
         overlap({onChip, dram}, kDramSharpness) +
         estimateOtherLaunches(tiling, tiles);
}

std::vector<ConvTiling> tile::rankIm2colTilings(const ConvSizes &sizes,
                                                const Machine &machine,
                                                ArrayRef<ConvTiling> forms,
                                                size_t count) {
  std::vector<ConvTiling> tilings;
  for (const ConvTiling &form : forms)
    if (Im2colModel model(sizes, machine, form); model.applies())
      append_range(tilings, model.enumerate());
  return takeCheapest(tilings, count, [&](const ConvTiling &tiling) {
    return Im2colModel(sizes, machine, tiling).estimate(tiling);
  });
}
