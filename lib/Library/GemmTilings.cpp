//===- GemmTilings.cpp - The tilings that a gemm can have -----------------===//

#include "GemmModel.h"

#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace llvm;
using namespace tile;

namespace {

constexpr Tunable<GemmTiling> kFields[] = {
    {"BM", &GemmTiling::m, 1, 4096},
    {"BN", &GemmTiling::n, 1, 4096},
    {"BK", &GemmTiling::k, 1, 4096},
    {"WARPS", &GemmTiling::warps, 1, 32},
    {"STAGES", &GemmTiling::stages, 1, 32},
    {"SPLIT", &GemmTiling::split, 1, 256},
    {"SWAP", &GemmTiling::swap, 0, 1}};
constexpr Tunables<GemmTiling> kTunables(kFields);

using Values = SmallVector<int64_t>;

/// Lists the values that are worth trying for each parameter, given those that
/// are chosen before it.
class TilingSpace {
public:
  explicit TilingSpace(const GemmModel &model) : model(model) {}

  std::vector<GemmTiling> enumerate(const GemmTiling &pinned) const;

private:
  Values getSwaps(const GemmTiling &) const;
  Values getSides(bool isRows, bool isContiguous) const;
  Values getMs(const GemmTiling &tiling) const {
    return getSides(!tiling.swap, model.isContiguousAlongM);
  }
  Values getNs(const GemmTiling &tiling) const {
    return getSides(tiling.swap, model.isContiguousAlongN);
  }
  Values getKs(const GemmTiling &) const;
  Values getWarps(const GemmTiling &) const { return {4, 8}; }
  Values getStages(const GemmTiling &tiling) const;
  Values getSplits(const GemmTiling &tiling) const;

  const GemmModel &model;
};

} // namespace

Result<GemmTiling> GemmTiling::parse(const ParameterValues &values) {
  return kTunables.parse("gemm", values);
}

ParameterValues GemmTiling::getParameters() const {
  return kTunables.format(*this);
}

Values TilingSpace::getSwaps(const GemmTiling &) const {
  // Volta's tensor cores take no transposed first operand.
  bool helps = model.engine != GemmEngine::Fma && model.m <= 128 &&
               model.m < model.n && model.machine.target->hasLdmatrix();
  return helps ? Values{0, 1} : Values{0};
}

Values TilingSpace::getSides(bool isRows, bool isContiguous) const {
  if (!model.isAsynchronous())
    return {16, 32, 64, 128, 256};
  if (isRows)
    return {64, 128, 256};
  // Rows in shared memory are best made of whole periods of one swizzle.
  if (isContiguous)
    return {16, 32, 64, 128, 192, 256};
  Values sides;
  for (int64_t side = 16; side <= 256; side += 16)
    sides.push_back(side);
  return sides;
}

Values TilingSpace::getKs(const GemmTiling &) const {
  if (model.engine == GemmEngine::Fma)
    return {16, 32};
  // A row of 128 bytes is one period of the widest swizzle.
  int64_t row = 128 / model.inputBytes;
  if (model.isAsynchronous())
    return {row, 2 * row};
  return {row / 2, row, 2 * row};
}

Values TilingSpace::getStages(const GemmTiling &tiling) const {
  // Without cp.async the pipeline goes through registers, in two stages.
  if (!model.machine.target->hasCpAsync() ||
      3 * model.getStageBytes(tiling) > model.getStageBudget())
    return {2};
  int64_t deepest = model.isAsynchronous()            ? 8
                    : model.engine == GemmEngine::Mma ? 5
                                                      : 3;
  deepest =
      std::min(deepest, model.getStageBudget() / model.getStageBytes(tiling));
  if (model.countNarrowElements(tiling) > 0)
    return model.staggers ? Values{3, std::min<int64_t>(deepest, 4)}
                          : Values{2};
  // A shallower pipeline pays only by letting more blocks be resident.
  if (model.isAsynchronous())
    return {deepest};
  return to_vector(seq_inclusive<int64_t>(3, deepest));
}

Values TilingSpace::getSplits(const GemmTiling &tiling) const {
  double perWave = model.machine.multiprocessors / model.countTiles(tiling);
  double most = std::min(model.k / tiling.k / 4, 64.0);
  // Only the splits that just fill some waves, and smaller ones for a long sum.
  return listSplitsFilling({0.25, 0.5, 1, 2, 3, 4}, perWave, most);
}

std::vector<GemmTiling> TilingSpace::enumerate(const GemmTiling &pinned) const {
  std::vector<GemmTiling> tilings = {pinned};
  auto choose = [&](int64_t GemmTiling::*member, auto getValues) {
    if (pinned.*member != GemmTiling::kOpen)
      return;
    std::vector<GemmTiling> extended;
    for (const GemmTiling &tiling : tilings)
      for (int64_t value : (this->*getValues)(tiling))
        extended.emplace_back(tiling).*member = value;
    tilings = std::move(extended);
  };
  choose(&GemmTiling::swap, &TilingSpace::getSwaps);
  choose(&GemmTiling::m, &TilingSpace::getMs);
  choose(&GemmTiling::n, &TilingSpace::getNs);
  choose(&GemmTiling::k, &TilingSpace::getKs);
  choose(&GemmTiling::warps, &TilingSpace::getWarps);
  choose(&GemmTiling::stages, &TilingSpace::getStages);
  choose(&GemmTiling::split, &TilingSpace::getSplits);
  return tilings;
}

/// The most registers that the accumulator can have without spills.
static int64_t getAccumulatorLimit(const GemmModel &model,
                                   const GemmTiling &tiling) {
  // FMA is fastest with 8 x 8 sums in a thread. It holds narrow operands twice,
  // before and after it widens them.
  if (model.engine == GemmEngine::Fma)
    return model.inputBytes == 1 ? 32 : 64;
  // With strides known only at run time, each copy holds an address of its own.
  int64_t copies = model.getStageBytes(tiling) / (tiling.warps * 32 * 16);
  if (model.engine == GemmEngine::Mma && model.hasDynamicRows && copies > 8)
    return 64;
  if (model.machine.target->hasCpAsync())
    return 128 - model.countNarrowElements(tiling) / (tiling.warps * 32);
  // The next stage waits in registers.
  int64_t staged = model.getStageBytes(tiling) / (tiling.warps * 32 * 4);
  return std::min<int64_t>(128,
                           (model.accumulatorBytes == 8 ? 128 : 160) - staged);
}

/// How many of the limits of the target and the instruction a tiling breaks.
static int countFaults(const GemmModel &model, const GemmTiling &tiling) {
  int64_t registers = model.getAccumulatorRegisters(tiling);
  bool fillsWarps = model.engine == GemmEngine::Wgmma
                        ? tiling.getRows() % (16 * tiling.warps) == 0 &&
                              tiling.getColumns() % 8 == 0
                        : registers >= 8;
  if (model.engine == GemmEngine::Tcgen05)
    fillsWarps = model.getSchedule(tiling).isLegal(tiling.warps);
  // Wide elements leave Layout F for shared memory with bank conflicts.
  bool conflicts = model.engine == GemmEngine::Tcgen05 &&
                   tiling.getRows() % 128 != 0 &&
                   (model.outputBytes >= 4 || tiling.split > 1);
  return !fillsWarps + conflicts +
         (registers > getAccumulatorLimit(model, tiling)) +
         (model.getStageBytes(tiling) * tiling.stages > model.getStageBudget());
}

std::vector<GemmTiling> tile::rankTilings(const GemmRequest &request,
                                          const Machine &machine,
                                          const GemmTiling &pinned,
                                          size_t count) {
  struct Ranked {
    int faults;
    double time;
    /// Settles ties.
    size_t order;
    GemmTiling tiling;
  };
  GemmModel model(request, machine);
  std::vector<Ranked> ranked;
  for (const GemmTiling &tiling : TilingSpace(model).enumerate(pinned))
    ranked.push_back({countFaults(model, tiling), model.estimate(tiling),
                      ranked.size(), tiling});
  llvm::sort(ranked, [](const Ranked &left, const Ranked &right) {
    return std::tie(left.faults, left.time, left.order) <
           std::tie(right.faults, right.time, right.order);
  });

  // The model may misjudge a tile's shape, so no one shape fills the list.
  constexpr int64_t mostOfOneShape = 4;
  std::vector<GemmTiling> best;
  for (const Ranked &next : ranked) {
    if (best.size() >= std::max<size_t>(count, 1) ||
        next.faults > ranked.front().faults)
      break;
    auto hasSameShape = [&](const GemmTiling &other) {
      return other.m == next.tiling.m && other.n == next.tiling.n;
    };
    if (hasSameShape(pinned) || count_if(best, hasSameShape) < mostOfOneShape)
      best.push_back(next.tiling);
  }
  return best;
}
