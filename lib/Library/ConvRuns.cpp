//===- ConvRuns.cpp - Chooses among the forms for few channels ------------===//

#include "ConvModel.h"
#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

/// In elements of 16 bits. A tile of such runs' sums fits Hopper's shared
/// memory.
constexpr int64_t kNarrowRun = 96;
constexpr int64_t kWidestRun = 192;
/// With fewer, a pixel of 16-bit elements is less than a vector.
constexpr int64_t kFewChannels = 8;
constexpr int64_t kMostResidentFilters = 128;

/// The least cell with which every run starts on a multiple of `bytes`.
static int64_t getLeastCell(const ConvRequest &conv, int64_t bytes) {
  int64_t unit = std::max<int64_t>(1, bytes / getElementBytes(conv.dtype));
  return roundUp(conv.c, unit / std::gcd(unit, conv.axes.back().stride));
}

/// The cell for loads through L1. Wider loads are worth a channel of zeros
/// behind an odd number, but not twice the terms.
static int64_t getCachedCell(const ConvSizes &sizes) {
  if (sizes.elementBytes >= kWordBytes)
    return sizes.c;
  return sizes.c == 1 ? getLeastCell(sizes.given, kWordBytes)
                      : roundUp(sizes.c, 2);
}

/// In elements, up to 8. Without runs, 1.
static int64_t getRunAlignment(const ConvSizes &sizes, int64_t cell) {
  return cell > 0 ? std::gcd<int64_t>(8, cell * sizes.given.axes.back().stride)
                  : 1;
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

bool tile::doDgradRunsPayOnHopper(const ConvRequest &conv) {
  return doDgradRunsPay(conv, kNarrowRun, kWidestRun);
}

static void planDgradRuns(ConvTiling &tiling, const ConvSizes &sizes,
                          const Machine &machine) {
  const Target &target = *machine.target;
  int64_t run = sizes.request.axes.back().filter * sizes.c;
  settle(
      tiling.cell,
      doDgradRunsPay(
          sizes.given,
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

/// True if each pixel of x is made of whole words.
static bool hasWordsOfChannels(const ConvSizes &sizes) {
  return sizes.elementBytes >= kWordBytes ||
         (sizes.c * sizes.elementBytes % kWordBytes == 0 &&
          sizes.given.layout == ConvRequest::Layout::NHWC);
}

/// True if a block that keeps the filter should read x as it lies, and not a
/// copy in runs.
static bool readsImageInPlace(const ConvSizes &sizes) {
  const ConvRequest &conv = sizes.given;
  int64_t terms = sizes.getProduct(1, 0).k;
  if (hasWordsOfChannels(sizes)) {
    // Unless the image is static, each word's offset takes a register too.
    constexpr int64_t mostBytes = 640;
    bool isStatic = none_of(conv.axes, [](const ConvRequest::Axis &axis) {
      return axis.input == kDynamicSize;
    });
    return terms * sizes.elementBytes <= (isStatic ? mostBytes : mostBytes / 2);
  }
  /// Terms that are loaded one element at a time.
  constexpr int64_t mostOfOneChannel = 16, mostOfSeveral = 64,
                    mostWithoutRuns = 160;
  if (!sizes.canHaveRuns())
    return terms <= mostWithoutRuns;
  if (conv.axes.back().filter == 1)
    return terms <= mostOfSeveral;
  // Runs take fewer loads, and the guards of a third axis cost more than
  // copying x does.
  return conv.axes.size() < 3 &&
         terms <= (sizes.c == 1 ? mostOfOneChannel : mostOfSeveral);
}

/// TMA is slow on short pixels, and on those that fill only part of a panel.
static bool doesResidentFilterPay(const ConvTiling &tiling,
                                  const ConvSizes &sizes) {
  constexpr int64_t mostBytesOfRuns = 512;
  constexpr int64_t mostWeightsBesideHalo = 16384;
  bool fits = tiling.cell > 0 ? tiling.k * sizes.elementBytes <= mostBytesOfRuns
                              : readsImageInPlace(sizes);
  if (!fits || (!sizes.hasHalves() && !sizes.hasTf32()))
    return false;
  if (sizes.c < kFewChannels)
    return true;
  if (tiling.cell > 0 || !hasWordsOfChannels(sizes))
    return false;
  // A halo serves longer pixels better, unless the filter is small.
  bool prefersHalo = sizes.c > 2 * kFewChannels && sizes.canSharePixels() &&
                     tiling.k * sizes.k > mostWeightsBesideHalo;
  // Each tile of filters would read x again.
  return sizes.k <= kMostResidentFilters && sizes.countTaps() > 1 &&
         sizes.c * sizes.elementBytes % kSectorBytes != 0 && !prefersHalo;
}

/// If all of a row's terms fit in registers, takes them straight from memory.
static void planResidentFilter(ConvTiling &tiling, const ConvSizes &sizes,
                               const Machine &machine) {
  constexpr int64_t mostTiles = 6;
  constexpr int64_t weightsPerTile = 512;
  constexpr int64_t blocksPerMultiprocessor = 4;
  const ConvRequest &conv = sizes.given;
  auto isDynamic = [](const ConvRequest::Axis &axis) {
    return axis.filter == kDynamicSize;
  };
  if (tiling.resident == 0 || conv.groups > 1 || conv.c < 1 ||
      any_of(conv.axes, isDynamic))
    return;
  ConvTiling planned = tiling;
  settle(planned.cell, readsImageInPlace(sizes) || !sizes.canHaveRuns()
                           ? 0
                           : getCachedCell(sizes));
  settle(planned.unit, getRunAlignment(sizes, planned.cell));
  GemmRequest product = sizes.getProduct(planned.unit, planned.cell);
  settle(planned.k, roundUp(product.k, 16));
  settle(planned.m, 64);
  settle(planned.n, std::min(roundUp(sizes.k, 16), kMostResidentFilters));
  // Without wgmma, the columns may pass through shared memory too. A quarter of
  // it is left for the stores.
  const Target &target = *machine.target;
  int64_t rows = planned.n + (target.hasWgmma() ? 0 : planned.m);
  bool fits =
      product.k <= planned.k &&
      planned.k <= target.sharedBytes * 3 / 4 / rows / sizes.elementBytes;
  if (tiling.resident == kOpenParameter &&
      !(target.hasCpAsync() && fits && tiling.cached < 1 &&
        doesResidentFilterPay(planned, sizes)))
    return;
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
/// L1 serves the overlap, and needs only words.
static bool doesCachingPay(const ConvSizes &sizes, int64_t cell,
                           int64_t terms) {
  constexpr int64_t fewTerms = 64;
  constexpr int64_t fewFilters = 64;
  const ConvRequest &conv = sizes.given;
  const ConvRequest::Axis &width = conv.axes.back();
  if (sizes.c >= kFewChannels || width.filter <= width.stride ||
      cell * width.stride * sizes.elementBytes % kWordBytes != 0)
    return false;
  int64_t tmaCell = getLeastCell(conv, kVectorBytes);
  bool halvesTerms = tmaCell >= 2 * cell;
  if (!sizes.hasHalves())
    return sizes.hasTf32() && conv.pass == Pass::Wgrad && halvesTerms &&
           sizes.k <= fewFilters;
  // At an odd stride, TMA needs a whole vector for each pixel.
  if (width.stride % 2 != 0 && terms > fewTerms && sizes.k <= 2 * fewFilters)
    return true;
  if (conv.pass == Pass::Wgrad)
    return sizes.k <= fewFilters &&
           (halvesTerms || terms <= sizes.getMostColumns());
  bool hasShortRuns =
      2 * width.filter * tmaCell * sizes.elementBytes <= kCacheLineBytes;
  return sizes.k <= 2 * fewFilters && terms > fewTerms &&
         (halvesTerms || hasShortRuns);
}

static void planCachedWgrad(ConvTiling &tiling, const ConvSizes &sizes,
                            const GemmRequest &product) {
  // Wide instructions read the least from shared memory, if the filters fill
  // their rows. Wider elements are transposed only as the first operand.
  settle(tiling.swap, sizes.k <= 32 || product.n <= 64 || !sizes.hasHalves());
  settle(tiling.m, std::min<int64_t>(roundUp(sizes.k, 32), 64));
  int64_t tiles = divideCeilSigned(product.n, sizes.getMostColumns());
  settle(tiling.n,
         shareOut(product.n, sizes.getMostColumns(), tiling.swap ? 64 : 32));
  settle(tiling.k, tiling.n > 192 ? 32 : 64);
  settle(tiling.split,
         std::max<int64_t>(std::min(product.k / tiling.k / 8, 256 / tiles), 1));
}

/// Runs pay while a pixel is much shorter than a cache line.
static void planImageRuns(ConvTiling &tiling, const ConvSizes &sizes,
                          const Machine &machine) {
  constexpr int64_t longestPixelBytes = 32;
  const ConvRequest &conv = sizes.given;
  const ConvRequest::Axis &width = conv.axes.back();
  if (tiling.cell == 0 || !sizes.canHaveRuns() ||
      (tiling.cell == kOpenParameter &&
       (width.filter == 1 || sizes.multipliesWordsByFma() ||
        getLeastCell(conv, kVectorBytes) * sizes.elementBytes >
            longestPixelBytes)))
    return;
  bool isWgrad = conv.pass == Pass::Wgrad;
  int64_t cell = tiling.cell > 0 ? tiling.cell : getCachedCell(sizes);
  int64_t unit = isWgrad ? getRunAlignment(sizes, cell) : 8;
  GemmRequest product = sizes.getProduct(unit, cell);
  settle(tiling.cached,
         machine.target->hasWgmma() &&
             doesCachingPay(sizes, cell, isWgrad ? product.n : product.k));
  settle(tiling.cell, tiling.cached ? cell : getLeastCell(conv, kVectorBytes));
  if (!tiling.cached)
    return;
  settle(tiling.unit, unit);
  settle(tiling.warps, 4);
  if (isWgrad)
    return planCachedWgrad(tiling, sizes, product);
  settle(tiling.swap, 0);
  settle(tiling.m, 128);
  settle(tiling.n, std::min(roundUp(sizes.k, 16), sizes.getMostColumns() / 2));
  settle(tiling.k, product.k > 256 ? 64 : 32);
}

void tile::planFewChannels(ConvTiling &tiling, const ConvSizes &sizes,
                           const Machine &machine) {
  if (sizes.given.pass == Pass::Dgrad)
    return planDgradRuns(tiling, sizes, machine);
  if (sizes.given.pass == Pass::Fprop)
    planResidentFilter(tiling, sizes, machine);
  if (tiling.resident < 1)
    planImageRuns(tiling, sizes, machine);
}
