//===- ConvProducts.cpp - Tilings for convolutions as matrix products -----===//

#include "ConvMirror.h"
#include "ConvModel.h"
#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

/// In elements of 16 bits. A tile of such runs' sums fits Hopper's shared
/// memory.
constexpr int64_t kNarrowRun = 96;
constexpr int64_t kWidestRun = 192;

/// The least cell with which every run starts on a multiple of `bytes`.
static int64_t getLeastCell(const ConvRequest &conv, int64_t bytes) {
  int64_t unit = std::max<int64_t>(1, bytes / getElementBytes(conv.dtype));
  return roundUp(conv.c, unit / std::gcd(unit, conv.axes.back().stride));
}

/// A row of the product is then as wide as a run, and dy is read once for all
/// the taps of that. Wide runs pay only if the sum is long beside the
/// gathering.
static bool doDgradRunsPay(const ConvRequest &conv, int64_t narrowRun,
                           int64_t widestRun) {
  constexpr int64_t longestOverhang = 16;
  ConvSizes sizes(conv);
  const ConvRequest::Axis &width = sizes.request.axes.back();
  if (!sizes.canHaveRuns() || width.filter == 1 || sizes.c > kWidestRun ||
      width.stride > width.filter ||
      (width.filter - 1) / width.stride > longestOverhang)
    return false;
  int64_t run = width.filter * sizes.c;
  return run * std::max<int64_t>(sizes.elementBytes / 2, 1) <= narrowRun ||
         (run <= widestRun && sizes.elementBytes == 2 &&
          sizes.getProduct(64, sizes.c).k >= 3 * run);
}

static bool doesMirrorPay(const ConvRequest &conv, const ConvRequest &mirror) {
  constexpr int64_t fewFilters = 8;
  constexpr int64_t fewWgradFilters = 32;
  if (conv.pass == Pass::Fprop)
    return doDgradRunsPay(mirror, kNarrowRun, kWidestRun);
  if (conv.pass == Pass::Dgrad)
    return conv.k < fewFilters;
  // The narrow dy is then read for each tap, and the wide x only once. But only
  // 16-bit elements of x could stay as they lie.
  return getElementBytes(conv.dtype) == 2 && conv.k <= fewWgradFilters &&
         conv.c >= 2 * conv.k &&
         any_of(conv.axes,
                [](const ConvRequest::Axis &axis) { return axis.filter > 1; });
}

std::optional<ConvRequest> tile::findMirror(const ConvRequest &conv) {
  ConvRequest mirror = conv;
  for (ConvRequest::Axis &axis : mirror.axes) {
    if (axis.stride > 1 || axis.getOutput() == kDynamicSize)
      return std::nullopt;
    int64_t reach = (axis.filter - 1) * axis.dilation;
    axis = {axis.getOutput(), axis.filter,   1,
            reach - axis.pad, axis.dilation, reach - axis.getPadAfter()};
    if (std::min(axis.pad, axis.getPadAfter()) < 0 || reach > INT32_MAX)
      return std::nullopt;
  }
  std::swap(mirror.c, mirror.k);
  mirror.strides = {};
  if (conv.groups > 1 || conv.getOperandTypes()[1] != conv.dtype ||
      conv.k < 1 || conv.c <= conv.k || !mirror.verify())
    return std::nullopt;
  if (conv.pass != Pass::Wgrad)
    mirror.pass = conv.pass == Pass::Fprop ? Pass::Dgrad : Pass::Fprop;
  return doesMirrorPay(conv, mirror) ? std::optional(mirror) : std::nullopt;
}

static void planDgradRuns(ConvTiling &tiling, const ConvRequest &conv,
                          const ConvSizes &sizes, const Machine &machine) {
  const Target &target = *machine.target;
  int64_t run = sizes.request.axes.back().filter * sizes.c;
  settle(
      tiling.cell,
      doDgradRunsPay(
          conv,
          kNarrowRun / (target.hasWgmma() || target.hasTensorMemory() ? 1 : 2),
          target.hasWgmma() ? kWidestRun : 0)
          ? sizes.c
          : 0);
  if (tiling.cell == 0)
    return;
  settle(tiling.n, roundUp(run, 32));
  settle(tiling.swap, 0);
  settle(tiling.split, 1);
  settle(tiling.stages, target.hasCpAsync() ? 3 : 2);
}

/// If all of a row's terms fit in registers, takes them straight from memory:
/// a few from x as it is, and more from runs.
static void planResidentFilter(ConvTiling &tiling, const ConvRequest &conv,
                               const ConvSizes &sizes, const Machine &machine) {
  constexpr int64_t fewTerms = 64;
  constexpr int64_t mostTerms = 256;
  constexpr int64_t mostTiles = 6;
  constexpr int64_t weightsPerTile = 512;
  constexpr int64_t blocksPerMultiprocessor = 4;
  auto isDynamic = [](const ConvRequest::Axis &axis) {
    return axis.filter == kDynamicSize;
  };
  if (tiling.resident == 0 || conv.groups > 1 || conv.c < 1 ||
      any_of(conv.axes, isDynamic))
    return;
  ConvTiling planned = tiling;
  // The guards of a third axis cost more than copying x does.
  bool hasFewTerms = sizes.getProduct(1, 0).k <= fewTerms &&
                     (conv.axes.size() < 3 || conv.axes.back().filter == 1);
  settle(planned.cell,
         hasFewTerms || !sizes.canHaveRuns() ? 0 : roundUp(conv.c, 2));
  settle(planned.unit, planned.cell > 0 ? 8 : 1);
  GemmRequest product = sizes.getProduct(planned.unit, planned.cell);
  settle(planned.k, roundUp(product.k, 16));
  bool pays = machine.target->hasCpAsync() && sizes.hasHalves() &&
              sizes.c < 8 && (hasFewTerms || planned.cell > 0) &&
              product.k <= planned.k && planned.k <= mostTerms;
  if (!pays && tiling.resident == kOpenParameter)
    return;
  settle(planned.m, 64);
  settle(planned.n, std::min<int64_t>(roundUp(sizes.k, 16), 128));
  settle(planned.warps, 4);
  // Short blocks even out the last wave, but each loads the filter anew.
  int64_t tiles = std::min(planned.k * planned.n / weightsPerTile,
                           product.m / planned.m / blocksPerMultiprocessor /
                               machine.multiprocessors);
  settle(planned.resident, std::clamp<int64_t>(tiles, 1, mostTiles));
  for (int64_t *parameter : {&planned.stages, &planned.split})
    settle(*parameter, 1);
  for (int64_t *parameter : {&planned.swap, &planned.cached})
    settle(*parameter, 0);
  tiling = planned;
}

/// Runs that overlap cost TMA a request to L2 each, and must start on vectors.
/// L1 serves the overlap, and needs only even cells.
static bool doesCachingPay(const ConvSizes &sizes, int64_t evenCell,
                           int64_t terms) {
  constexpr int64_t fewTerms = 64;
  constexpr int64_t fewFilters = 64;
  const ConvRequest &conv = sizes.given;
  const ConvRequest::Axis &width = conv.axes.back();
  if (!sizes.hasHalves() || sizes.c >= 8 || width.filter <= width.stride ||
      evenCell * width.stride % 2 != 0)
    return false;
  // At an odd stride, TMA needs a whole vector for each pixel.
  if (width.stride % 2 != 0 && terms > fewTerms && sizes.k <= 2 * fewFilters)
    return true;
  return conv.pass == Pass::Wgrad && sizes.k <= fewFilters &&
         (terms <= sizes.getMostColumns() ||
          getLeastCell(conv, kVectorBytes) >= 2 * evenCell);
}

static void planCachedWgrad(ConvTiling &tiling, const ConvSizes &sizes,
                            const GemmRequest &product) {
  // Wide instructions read the least from shared memory, if the filters fill
  // their rows.
  settle(tiling.swap, sizes.k <= 32 || product.n <= 64);
  settle(tiling.m, std::min<int64_t>(roundUp(sizes.k, 32), 64));
  int64_t tiles = divideCeilSigned(product.n, sizes.getMostColumns());
  settle(tiling.n,
         shareOut(product.n, sizes.getMostColumns(), tiling.swap ? 64 : 32));
  settle(tiling.k, tiling.n > 192 ? 32 : 64);
  settle(tiling.split,
         std::max<int64_t>(std::min(product.k / tiling.k / 8, 256 / tiles), 1));
}

/// Runs pay while a pixel is much shorter than a cache line.
static void planImageRuns(ConvTiling &tiling, const ConvRequest &conv,
                          const ConvSizes &sizes, const Machine &machine) {
  constexpr int64_t longestPixelBytes = 32;
  const ConvRequest::Axis &width = conv.axes.back();
  if (tiling.cell == 0 || !sizes.canHaveRuns() ||
      (tiling.cell == kOpenParameter &&
       (width.filter == 1 ||
        getLeastCell(conv, kVectorBytes) * sizes.elementBytes >
            longestPixelBytes)))
    return;
  bool isWgrad = conv.pass == Pass::Wgrad;
  int64_t evenCell = tiling.cell > 0 ? tiling.cell : roundUp(conv.c, 2);
  int64_t unit = isWgrad ? std::gcd<int64_t>(8, evenCell * width.stride) : 8;
  GemmRequest product = sizes.getProduct(unit, evenCell);
  settle(tiling.cached,
         machine.target->hasWgmma() &&
             doesCachingPay(sizes, evenCell, isWgrad ? product.n : product.k));
  settle(tiling.cell,
         tiling.cached ? evenCell : getLeastCell(conv, kVectorBytes));
  if (!tiling.cached)
    return;
  settle(tiling.unit, unit);
  settle(tiling.warps, 4);
  if (isWgrad)
    return planCachedWgrad(tiling, sizes, product);
  settle(tiling.swap, 0);
  settle(tiling.m, 128);
  settle(tiling.n, std::min(roundUp(sizes.k, 16), sizes.getMostColumns() / 2));
  settle(tiling.k, 32);
}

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

/// TMA is slow to fill in the rest of a short pixel, and at a stride no halo
/// spreads that over the taps.
static bool hasHalfPanels(const ConvSizes &sizes, const Machine &machine) {
  const ConvRequest &conv = sizes.given;
  return machine.target->hasWgmma() && conv.pass == Pass::Wgrad &&
         conv.groups == 1 && conv.layout == ConvRequest::Layout::NHWC &&
         sizes.hasHalves() && sizes.c < 64 && sizes.c % 16 == 8 &&
         conv.axes.back().stride > 1 && sizes.request.axes.back().filter > 1;
}

/// Each phase of dgrad reads all of dy. So they take turns on bands of it that
/// stay in L2. A band's phase is about a wave or more, or blocks would keep to
/// the long or to the short phases.
static void planBands(ConvTiling &tiling, const ConvSizes &sizes,
                      const Machine &machine) {
  constexpr double bandBytes = 8 << 20;
  GemmRequest product = sizes.getProduct(tiling.unit, tiling.cell);
  if (product.batch == sizes.request.groups)
    return;
  double rows = std::ceil(1.0 * product.m / tiling.m);
  double bands = std::min(
      std::floor(1.0 * product.m * sizes.k * sizes.elementBytes / bandBytes),
      std::round(rows * std::ceil(1.0 * product.n / tiling.n) /
                 machine.multiprocessors));
  if (bands > 1)
    settle(tiling.band,
           static_cast<int64_t>(std::clamp(rows / bands, 1.0, 4096.0)));
}

std::vector<ConvTiling> tile::planProduct(const ConvSizes &sizes,
                                          const Machine &machine,
                                          ConvTiling pinned, size_t count) {
  const ConvRequest &conv = sizes.given;
  if (pinned.halo > 0 || pinned.stack > 0)
    for (int64_t *form : {&pinned.cell, &pinned.cached, &pinned.resident})
      settle(*form, 0);
  if (conv.pass == Pass::Fprop)
    planResidentFilter(pinned, conv, sizes, machine);
  ConvTiling runs = pinned;
  if (pinned.resident < 1)
    (conv.pass == Pass::Dgrad ? planDgradRuns : planImageRuns)(runs, conv,
                                                               sizes, machine);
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
    tilings = rankAsProduct(runs, sizes, machine, count);
  for (ConvTiling &tiling : tilings)
    planBands(tiling, sizes, machine);
  return tilings;
}
