//===- ConvProducts.cpp - Tilings for convolutions as matrix products -----===//

#include "ConvModel.h"
#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

/// Ranks tilings as for the plain product of the same sizes.
static std::vector<ConvTiling> rankAsProduct(ConvTiling pinned,
                                             const ConvSizes &sizes,
                                             const Machine &machine,
                                             size_t count) {
  const Target &target = *machine.target;
  if (sizes.request.pass == Pass::Dgrad && pinned.cell > 0) {
    // The gemm's model knows nothing of the runs' sums in shared memory.
    settle(pinned.m, pinned.n <= 32 && sizes.elementBytes <= 2 ? 256 : 128);
    settle(pinned.warps, 8);
  }
  int64_t channels = sizes.getTapChannels(pinned.cell);
  int64_t line = kCacheLineBytes / sizes.elementBytes;
  // TMA needs whole panels, and `cp.async` whole vectors.
  int64_t unit = kVectorBytes / sizes.elementBytes;
  if (sizes.request.groups > 1 || (!target.hasCpAsync() && pinned.cell == 0))
    unit = std::gcd(unit, channels);
  else if (target.hasTma() && !pinned.cached)
    unit = std::clamp(static_cast<int64_t>(PowerOf2Ceil(channels)), line / 4,
                      line);
  settle(pinned.unit, unit);
  GemmRequest product = sizes.getProduct(pinned.unit, pinned.cell);
  if (sizes.request.pass != Pass::Wgrad) {
    if (pinned.unit >= line / 4 && target.hasTma())
      settle(pinned.k, std::min(pinned.unit, line));
    // A split sum is finished by the elementwise rest of the grid.
    settle(pinned.split, 1);
  }
  // Without a producer, more blocks hide more than more stages do.
  if (target.hasTma() && (pinned.cached || pinned.unit < line / 4))
    settle(pinned.stages, 3);
  // The model would take short or odd rows to be loaded one element at a time.
  product.k = roundUp(product.k, line);
  for (auto [side, isContiguous] : {std::pair(&product.m, product.transposeA),
                                    {&product.n, !product.transposeB}})
    if (isContiguous)
      *side = roundUp(*side, line / 8);

  std::vector<ConvTiling> tilings;
  for (const GemmTiling &tiling : rankTilings(product, machine, pinned, count))
    static_cast<GemmTiling &>(tilings.emplace_back(pinned)) = tiling;
  return tilings;
}

/// TMA is slow to fill in the rest of a short pixel, unless a halo spreads that
/// over the taps.
static bool hasHalfPanels(const ConvSizes &sizes, const Machine &machine) {
  const ConvRequest &conv = sizes.given;
  return machine.target->hasWgmma() && conv.pass != Pass::Dgrad &&
         conv.groups == 1 && conv.layout == ConvRequest::Layout::NHWC &&
         sizes.hasHalves() && sizes.c < 64 && sizes.c % 16 == 8 &&
         sizes.countTaps() > 1 && !sizes.canSharePixels();
}

/// One phase would fill only a few of a product's columns. Phases without taps
/// would fill the packed filter with zeros.
static bool doesMergingPay(const ConvSizes &sizes) {
  constexpr int64_t mostChannels = 32;
  const ConvRequest::Axis &width = sizes.request.axes.back();
  return sizes.canMergePhases() && sizes.c <= mostChannels &&
         width.stride <= width.filter &&
         (width.stride > 2 || width.filter % 2 == 0);
}

/// Plans the dgrad that kernels/conv/merged.tile puts in this one's place.
static std::vector<ConvTiling> planMergedPhases(const ConvSizes &sizes,
                                                const Machine &machine,
                                                ConvTiling pinned,
                                                size_t count) {
  constexpr int64_t mostChannels = int64_t{1} << 31;
  ConvRequest merged = sizes.request;
  ConvRequest::Axis &width = merged.axes.back();
  int64_t longerPhases = width.filter % width.stride;
  int64_t period = longerPhases > 0 ? 2 : 1;
  merged.c = roundUp(std::min(merged.c, mostChannels) *
                         std::max(longerPhases, width.stride - longerPhases),
                     16);
  width = {.input = divideCeilSigned(width.input, width.stride) * period,
           .filter = width.filter / width.stride * period + period - 1,
           .stride = period};
  pinned.cell = pinned.halo = pinned.merged = 0;
  std::vector<ConvTiling> tilings =
      planProduct(ConvSizes(merged), machine, pinned, count);
  for (ConvTiling &tiling : tilings)
    tiling.merged = 1;
  return tilings;
}

std::vector<ConvTiling> tile::planProduct(const ConvSizes &sizes,
                                          const Machine &machine,
                                          ConvTiling pinned, size_t count) {
  if (pinned.halo > 0 || pinned.merged > 0)
    for (int64_t *form : {&pinned.cell, &pinned.cached, &pinned.resident})
      settle(*form, 0);
  ConvTiling runs = pinned;
  planFewChannels(runs, sizes, machine);
  settle(runs.merged, runs.cell < 1 && doesMergingPay(sizes));
  if (runs.merged)
    return planMergedPhases(sizes, machine, pinned, count);
  if (runs.cell < 1 && hasHalfPanels(sizes, machine))
    settle(runs.cached, 1);
  for (int64_t *form : {&runs.cell, &runs.cached, &runs.resident})
    settle(*form, 0);
  if (runs.cached || runs.resident > 0)
    return rankAsProduct(runs, sizes, machine, count);

  // Where there is a model, runs must beat the plain pixels.
  SmallVector<ConvTiling, 2> forms = {runs};
  if (runs.cell > 0 && pinned.cell == kOpenParameter) {
    pinned.cell = pinned.cached = pinned.resident = 0;
    forms.push_back(pinned);
  }
  std::vector<ConvTiling> tilings =
      rankIm2colTilings(sizes, machine, forms, count);
  if (tilings.empty())
    tilings = rankFmaTilings(sizes, machine, runs, count);
  if (tilings.empty())
    tilings = rankAsProduct(runs, sizes, machine, count);
  return tilings;
}
