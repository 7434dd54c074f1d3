//===- ConvFmaModel.cpp - Estimates the time of a convolution in f32 ------===//
//
// Such a product is limited by issue slots. Unless TMA feeds it, each copy also
// takes some, for its address and its guards: with odd channels, more than the
// gemm's model could know. The constants were fitted on an H100.
//
//===----------------------------------------------------------------------===//

#include "ConvModel.h"

#include "Tunables.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;
using Values = SmallVector<int64_t>;

namespace {

class FmaModel {
public:
  FmaModel(const ConvSizes &sizes, const Machine &machine, int64_t unit)
      : sizes(sizes), machine(machine), pass(sizes.request.pass),
        vectorOfA(sizes.getVector(pass == Pass::Fprop ? sizes.c : sizes.k)),
        vectorOfB(sizes.getVector(sizes.c)),
        general(sizes.getProduct(unit, 0), machine) {}

  std::vector<ConvTiling> list(const ConvTiling &pinned) const;
  /// In cycles. Only the order of two estimates means much.
  double estimate(const ConvTiling &tiling) const;

private:
  bool hasProducer() const {
    return machine.target->hasTma() &&
           std::min(vectorOfA, vectorOfB) * sizes.elementBytes ==
               kVectorBytes &&
           sizes.getTapChannels(0) * sizes.elementBytes % kSectorBytes == 0;
  }
  /// Of one thread in one step: of the first operand, and of the second.
  std::pair<double, double> countCopies(const ConvTiling &tiling) const;
  double estimateRegisters(const ConvTiling &tiling) const;
  bool fits(const ConvTiling &tiling) const;
  int64_t countResidentBlocks(const ConvTiling &tiling) const;
  Values listSplits(const ConvTiling &tiling) const;

  const ConvSizes &sizes;
  const Machine &machine;
  Pass pass;
  /// The elements that one copy moves.
  int64_t vectorOfA, vectorOfB;
  GemmModel general;
};

} // namespace

std::pair<double, double>
FmaModel::countCopies(const ConvTiling &tiling) const {
  double share =
      hasProducer() ? 0 : 1.0 * tiling.k / (kWarpSize * tiling.warps);
  return {share * tiling.m / vectorOfA, share * tiling.n / vectorOfB};
}

/// Each copy keeps its address in registers.
double FmaModel::estimateRegisters(const ConvTiling &tiling) const {
  auto [ofA, ofB] = countCopies(tiling);
  return 64 + 1.8 * (general.getAccumulatorRegisters(tiling) + ofA + ofB);
}

bool FmaModel::fits(const ConvTiling &tiling) const {
  constexpr int64_t leastSums = 8, mostSums = 72, mostRegisters = 232;
  int64_t sums = general.getAccumulatorRegisters(tiling);
  return sums >= leastSums && sums <= mostSums &&
         estimateRegisters(tiling) <= mostRegisters &&
         general.getStageBytes(tiling) * tiling.stages <=
             general.getStageBudget();
}

int64_t FmaModel::countResidentBlocks(const ConvTiling &tiling) const {
  // The compiler gives a producer's multiprocessor two consumers for each
  // scheduler.
  auto warps = static_cast<int64_t>(
      hasProducer() ? 2
                    : 1.0 * Target::kRegistersPerBlock / kSchedulers /
                          kWarpSize / estimateRegisters(tiling));
  return std::max<int64_t>(
      1, std::min(warps * kSchedulers / tiling.warps,
                  machine.chip->sharedBytes /
                      (general.getStageBytes(tiling) * tiling.stages)));
}

Values FmaModel::listSplits(const ConvTiling &tiling) const {
  double room = 1.0 * machine.multiprocessors * countResidentBlocks(tiling) /
                general.countTiles(tiling);
  double most = std::min(general.k / tiling.k / 4, 256.0);
  return listSplitsFilling({0.5, 1, 2}, room, most);
}

std::vector<ConvTiling> FmaModel::list(const ConvTiling &pinned) const {
  std::vector<ConvTiling> tilings = {pinned};
  // Only along channels is there a tail worth an uneven tile.
  Values pixels = {32, 64, 128, 256};
  Values channels = {16, 32, 48, 64, 80, 96, 128, 144};
  branchAmong(tilings, &ConvTiling::m, pass == Pass::Wgrad ? channels : pixels);
  branchAmong(tilings, &ConvTiling::n, pass == Pass::Wgrad ? pixels : channels);
  branchAmong(tilings, &ConvTiling::k, {32, 16});
  branchAmong(tilings, &ConvTiling::warps,
              hasProducer() ? Values{8, 4} : Values{8, 4, 2});
  branchAmong(tilings, &ConvTiling::stages, {3});
  branchAmong(tilings, &ConvTiling::swap, {0});
  erase_if(tilings, [&](const ConvTiling &tiling) { return !fits(tiling); });
  branchOn<ConvTiling>(tilings, &ConvTiling::split,
                       std::bind_front(&FmaModel::listSplits, this));
  return tilings;
}

double FmaModel::estimate(const ConvTiling &tiling) const {
  /// In multiply-adds: for the root of a thread's sums in each term, for a
  /// step, and for storing a sum.
  constexpr double loadCost = 4, stepCost = 88, storeCost = 11;
  /// For a copy, and for one that must find its pixel anew in each step.
  constexpr double copyCost = 21, pixelCopyCost = 30;
  /// The idle slots of a scheduler, as a number of further warps.
  constexpr double stallingWarps = 0.4;
  constexpr double cyclesPerCost = 0.66;
  double sums = general.getAccumulatorRegisters(tiling);
  auto [ofA, ofB] = countCopies(tiling);
  double step =
      tiling.k * (sums + loadCost * std::sqrt(sums)) + copyCost * ofA +
      (pass == Pass::Wgrad ? pixelCopyCost : copyCost) * ofB + stepCost;
  double steps = std::ceil(std::ceil(general.k / tiling.k) / tiling.split);
  double tile = (steps * step + storeCost * sums) * cyclesPerCost;
  auto estimateWave = [&](double blocks) {
    return tile *
           (std::max(blocks * tiling.warps / kSchedulers, 1.0) + stallingWarps);
  };

  double tiles = general.countTiles(tiling) * tiling.split;
  double blocks = std::ceil(tiles / machine.multiprocessors);
  double resident = countResidentBlocks(tiling);
  double fullWaves = std::ceil(blocks / resident) - 1;
  // Persistent blocks do not spread out their last tiles.
  double last =
      hasProducer() && fullWaves > 0 ? resident : blocks - fullWaves * resident;
  double time = fullWaves * estimateWave(resident) + estimateWave(last);
  if (tiling.split == 1)
    return time;
  return time + kFurtherLaunchLatency +
         tiles * tiling.m * tiling.n * general.accumulatorBytes /
             kPartialSumRate;
}

std::vector<ConvTiling> tile::rankFmaTilings(const ConvSizes &sizes,
                                             const Machine &machine,
                                             ConvTiling pinned, size_t count) {
  if (!sizes.multipliesWordsByFma() || !machine.target->hasCpAsync() ||
      pinned.cell > 0 || pinned.halo > 0 ||
      getElementBytes(sizes.given.getAccumulatorType()) > 4)
    return {};
  settle(pinned.unit,
         std::gcd(kVectorBytes / sizes.elementBytes, sizes.getTapChannels(0)));
  FmaModel model(sizes, machine, pinned.unit);
  return takeCheapest(model.list(pinned), count,
                      std::bind_front(&FmaModel::estimate, &model));
}
