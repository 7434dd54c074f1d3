//===- ConvGroups.cpp - Tilings for convolutions in small groups ----------===//

#include "ConvModel.h"
#include "Tunables.h"

#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

static ConvTiling completeDirect(ConvTiling tiling, const ConvSizes &sizes,
                                 const Machine &machine) {
  constexpr int64_t blocksPerMultiprocessor = 6;
  constexpr int64_t mostTerms = 9;
  constexpr int64_t mostSumBytes = 32;
  int64_t vector = kVectorBytes / sizes.elementBytes;
  bool hasFewGroups = sizes.request.groups < 8;
  int64_t groups =
      hasFewGroups ? static_cast<int64_t>(PowerOf2Ceil(sizes.request.groups))
                   : roundUp(sizes.request.groups, 2 * vector);
  settle(tiling.unit, 1);
  settle(tiling.warps, 4);
  settle(tiling.n, sizes.request.pass == Pass::Wgrad
                       ? std::gcd(8 * vector, groups)
                       : std::min(8 * vector, groups));
  // A thread's sums for one term: a vector of inputs, as far as registers
  // allow.
  int64_t sums = std::min(
      vector, mostSumBytes /
                  std::max<int64_t>(
                      4, getElementBytes(sizes.request.getAccumulatorType())));
  int64_t rows =
      std::max<int64_t>(1, kWarpSize * tiling.warps * sums / tiling.n);
  if (sizes.request.pass == Pass::Wgrad) {
    GemmRequest product = sizes.getProduct(tiling.unit, 0);
    settle(tiling.m, rows);
    settle(tiling.k,
           divideCeilSigned(product.n, divideCeilSigned(product.n, mostTerms)));
    int64_t tiles = product.m * divideCeilSigned(product.n, tiling.k) *
                    divideCeilSigned(sizes.request.groups, tiling.n);
    settle(tiling.split,
           std::clamp<int64_t>(std::min(blocksPerMultiprocessor *
                                            machine.multiprocessors / tiles,
                                        product.k / tiling.m / 4),
                               1, 256));
  }
  settle(tiling.m, hasFewGroups ? rows : 4 * rows);
  for (int64_t *parameter : {&tiling.k, &tiling.stages, &tiling.split})
    settle(*parameter, 1);
  settle(tiling.swap, 0);
  return tiling;
}

/// Such a group's product would fill a small corner of one instruction. One
/// group has forms that fill it better, unless there is only one channel.
static bool doesElementwisePay(const ConvSizes &sizes) {
  return sizes.c * sizes.k <= (sizes.request.groups > 1 ? 4 : 1);
}

/// A strip must have neighbours in memory: channels, or else pixels.
static bool doStripsPay(const ConvSizes &sizes, bool isPlanar) {
  constexpr int64_t mostChannels = 32;
  constexpr int64_t leastTapBytes = 50;
  /// Each block of wgrad writes a sum for every weight of its groups.
  constexpr int64_t mostDenseWeights = 10000;
  const ConvRequest &conv = sizes.given;
  if (!sizes.canSlide())
    return false;
  int64_t taps = sizes.countTaps();
  if (isPlanar && sizes.hasShortPixels())
    return sizes.hasTinyGroups();
  if (isPlanar) {
    // The narrower a strip's stores, the more taps it takes to make up for
    // them.
    bool storesTooOften = conv.pass != Pass::Wgrad &&
                          doesElementwisePay(sizes) &&
                          taps * sizes.getResultRowAlignment() < leastTapBytes;
    return sizes.hasTinyGroups() && !storesTooOften;
  }
  if (conv.groups == 1 &&
      (taps == 1 || std::gcd(sizes.c, sizes.k) % 8 != 0 ||
       (conv.pass == Pass::Wgrad && taps * conv.c * conv.k > mostDenseWeights)))
    return false;
  return std::max(sizes.c, sizes.k) <= mostChannels;
}

std::vector<ConvTiling> tile::planSmallGroups(const ConvSizes &sizes,
                                              const Machine &machine,
                                              ConvTiling pinned, size_t count) {
  bool hasOtherForm =
      pinned.hasFormBesides({&ConvTiling::slide, &ConvTiling::direct});
  // Tile sizes mean something else in strips, so pinning them rules those out.
  bool hasPinnedTile = pinned.m > 0 || pinned.n > 0 || pinned.k > 0;
  ConvTiling strips = pinned;
  settle(strips.planar, sizes.given.layout == ConvRequest::Layout::NCHW ||
                            (sizes.hasShortPixels() && pinned.direct != 0));
  if (pinned.slide > 0 ||
      (pinned.slide != 0 && !hasOtherForm && !hasPinnedTile &&
       doStripsPay(sizes, strips.planar))) {
    std::vector<ConvTiling> tilings = rankStrips(sizes, machine, strips, count);
    if (!tilings.empty() || pinned.slide > 0)
      return tilings;
  }
  settle(pinned.direct, doesElementwisePay(sizes) && !hasOtherForm);
  if (!pinned.direct)
    return {};
  return {completeDirect(pinned, sizes, machine)};
}
