//===- ConvPointwise.cpp - Tilings for filters of one tap -----------------===//
//
// Such a convolution is a plain product, whose time goes into memory. If its
// rows are odd or run along the pixels, the general forms would pass over the
// data twice more to repack it.
//
//===----------------------------------------------------------------------===//

#include "ConvModel.h"
#include "Tunables.h"
#include "llvm/ADT/STLExtras.h"

#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

/// The rows of one warpgroup's product, and the most columns.
constexpr int64_t kGroupRows = 64;
constexpr int64_t kMostColumns = 256;

namespace {

class PointwisePlanner {
public:
  PointwisePlanner(const ConvSizes &sizes, const Machine &machine);

  bool pays() const;
  std::vector<ConvTiling> plan(ConvTiling pinned, size_t count) const;

private:
  /// What rows of that many elements start on, in bytes, up to a vector.
  int64_t getAlignment(int64_t length) const {
    return std::gcd(length * sizes.elementBytes, kVectorBytes);
  }
  /// The same for an image with that many channels.
  int64_t getImageAlignment(int64_t channels) const {
    return getAlignment(isPlanar ? plane : channels);
  }
  bool isAligned() const {
    return std::min(getImageAlignment(sizes.c), getImageAlignment(sizes.k)) ==
           kVectorBytes;
  }
  /// True if one or two tiles span dw, so that no image is read often enough to
  /// be repacked.
  bool hasNarrowFilter() const {
    return std::min(sizes.c, sizes.k) <= kMostColumns &&
           std::max(sizes.c, sizes.k) <= 2 * kMostColumns;
  }
  std::optional<ConvTiling> planResident(ConvTiling tiling) const;
  ConvTiling planOddWgrad(ConvTiling tiling) const;
  GemmRequest getProduct() const;

  const ConvSizes &sizes;
  const Machine &machine;
  Pass pass;
  bool isPlanar;
  /// The pixels of one image of y.
  int64_t plane = 1;
  /// The channels that fprop or dgrad reads and writes.
  int64_t inputs, outputs;
};

} // namespace

PointwisePlanner::PointwisePlanner(const ConvSizes &sizes,
                                   const Machine &machine)
    : sizes(sizes), machine(machine), pass(sizes.request.pass),
      isPlanar(sizes.request.layout == ConvRequest::Layout::NCHW),
      inputs(pass == Pass::Dgrad ? sizes.k : sizes.c),
      outputs(pass == Pass::Dgrad ? sizes.c : sizes.k) {
  for (const ConvRequest::Axis &axis : sizes.request.axes) {
    // Beyond this, no size changes the choice.
    plane = std::min(plane * axis.getOutput(), int64_t{1} << 30);
  }
}

bool PointwisePlanner::pays() const {
  const ConvRequest &conv = sizes.given;
  // Strips serve these.
  if (sizes.hasShortPixels() && sizes.hasTinyGroups())
    return false;
  if (isPlanar) {
    // Each image takes whole tiles.
    if (3 * plane < 2 * roundUp(plane, kGroupRows))
      return false;
    if (isAligned())
      return true;
    // Odd rows that are read several times get repacked anyway, and the whole
    // batch then makes fuller tiles.
    bool isLarge = plane >= 2 * kGroupRows;
    if (pass != Pass::Wgrad)
      return isLarge && outputs <= kMostColumns;
    return isLarge && std::min(sizes.c, sizes.k) <= kMostColumns / 2;
  }
  // Only dense rows of a known length can be copied as they lie.
  if (isAligned() || !machine.target->hasCpAsync() || conv.c == kDynamicSize ||
      conv.k == kDynamicSize ||
      !all_of(conv.strides, [](const auto &given) { return given.empty(); }) ||
      GemmModel(getProduct(), machine).engine == GemmEngine::Fma)
    return false;
  if (pass == Pass::Wgrad)
    return hasNarrowFilter() && sizes.elementBytes > 1;
  return outputs <= 2 * kMostColumns || planResident({});
}

/// Nothing if the filter is too large for a few blocks to keep, unless `tiling`
/// asks for it.
std::optional<ConvTiling>
PointwisePlanner::planResident(ConvTiling tiling) const {
  int64_t longestRowBytes = 256 * std::max<int64_t>(sizes.elementBytes, 2);
  constexpr int64_t mostFilterBytes = int64_t{72} * 1024;
  constexpr int64_t mostColumnTiles = 4;
  constexpr int64_t blocksPerMultiprocessor = 2;
  /// A staggered row's padding, and the scratch of a block's stores.
  constexpr int64_t paddingBytes = 3 * kVectorBytes;
  constexpr int64_t scratchBytes = int64_t{16} * 1024;
  settle(tiling.k, roundUp(inputs, 2 * kVectorBytes / sizes.elementBytes));
  int64_t rowBytes = tiling.k * sizes.elementBytes;
  int64_t sharedBytes = machine.target->sharedBytes;
  int64_t widest = std::clamp<int64_t>(
      std::min(mostFilterBytes, sharedBytes / 3) / rowBytes / 16 * 16, 16,
      sizes.getMostColumns());
  settle(tiling.n, shareOut(outputs, widest, 16));
  int64_t columnTiles = divideCeilSigned(outputs, tiling.n);
  bool isAsked = tiling.resident != kOpenParameter;
  bool isDynamic =
      (pass == Pass::Dgrad ? sizes.given.k : sizes.given.c) == kDynamicSize;
  if (!isAsked && (isPlanar || isDynamic || rowBytes > longestRowBytes ||
                   columnTiles > mostColumnTiles || tiling.k < inputs))
    return std::nullopt;

  settle(tiling.m, kGroupRows);
  settle(tiling.warps, 4);
  settle(tiling.stages, 3);
  int64_t blockBytes = tiling.n * rowBytes + scratchBytes +
                       tiling.stages * tiling.m * (rowBytes + paddingBytes);
  int64_t blocks =
      std::clamp<int64_t>(sharedBytes / blockBytes, 1, blocksPerMultiprocessor);
  // Nothing hides a lone block's stores, which only odd inputs make up for.
  if (!isAsked &&
      (blockBytes > sharedBytes || (blocks == 1 && tiling.n > kGroupRows &&
                                    getAlignment(inputs) == kVectorBytes)))
    return std::nullopt;
  // A batch that is smaller than assumed must still fill the chip.
  int64_t mostTiles = sizes.given.n == kDynamicSize ? 8 : 4096;
  int64_t tiles = divideCeilSigned(sizes.getProduct(1, 0).m, tiling.m);
  int64_t shares =
      std::max<int64_t>(blocks * machine.multiprocessors / columnTiles, 1);
  settle(tiling.resident, std::min(divideCeilSigned(tiles, shares), mostTiles));
  return tiling;
}

/// Takes as much of dw in one tile as fits, and gives each multiprocessor a
/// share of the pixels.
ConvTiling PointwisePlanner::planOddWgrad(ConvTiling tiling) const {
  constexpr int64_t leastSteps = 4;
  // Larger tiles would add more partial sums than they save loads.
  constexpr int64_t mostColumns = 160;
  // Odd rows reach the tensor cores as A from registers, but as B only through
  // a second buffer, which a narrow operand can afford.
  auto getCostAsB = [&](int64_t channels) {
    return channels *
           (getImageAlignment(channels) < 4 && channels > kGroupRows ? 4 : 1);
  };
  settle(tiling.swap, getCostAsB(sizes.k) < getCostAsB(sizes.c) &&
                          machine.target->hasLdmatrix());
  int64_t &rows = tiling.swap ? tiling.n : tiling.m;
  int64_t &columns = tiling.swap ? tiling.m : tiling.n;

  settle(columns, shareOut(tiling.swap ? sizes.k : sizes.c, mostColumns, 16));
  settle(rows,
         shareOut(tiling.swap ? sizes.c : sizes.k,
                  kGroupRows *
                      (columns > 128 || !machine.target->hasWgmma() ? 2 : 3),
                  kGroupRows));
  // Odd rows keep each warpgroup busy with its own loads.
  bool isLight =
      getImageAlignment(tiling.swap ? sizes.c : sizes.k) == kVectorBytes &&
      rows * columns <= 2 * kGroupRows * kGroupRows;
  settle(tiling.warps, isLight ? 4 : 4 * divideCeilSigned(rows, kGroupRows));
  settle(tiling.k, kCacheLineBytes / sizes.elementBytes);
  settle(tiling.stages, 4);
  int64_t tiles =
      divideCeilSigned(sizes.k, tiling.m) * divideCeilSigned(sizes.c, tiling.n);
  settle(tiling.split,
         std::clamp<int64_t>(
             std::min(machine.multiprocessors / tiles,
                      sizes.getProduct(1, 0).k / tiling.k / leastSteps),
             1, 256));
  return tiling;
}

GemmRequest PointwisePlanner::getProduct() const {
  GemmRequest product = sizes.getProduct(1, 0);
  product.batch = 1;
  if (!isPlanar)
    return product;
  product.transposeA = pass != Pass::Wgrad;
  product.transposeB = pass != Pass::Dgrad;
  if (pass == Pass::Wgrad) {
    product.k = product.k / plane *
                roundUp(plane, kCacheLineBytes / sizes.elementBytes);
  } else {
    product.batch = sizes.request.n;
    product.m = plane;
    product.k = inputs;
  }
  return product;
}

std::vector<ConvTiling> PointwisePlanner::plan(ConvTiling pinned,
                                               size_t count) const {
  pinned.pointwise = 1;
  std::optional<ConvTiling> single;
  if (pass != Pass::Wgrad && pinned.resident != 0)
    single = planResident(pinned);
  else if (pass == Pass::Wgrad && !isAligned() && hasNarrowFilter())
    single = planOddWgrad(pinned);

  std::vector<ConvTiling> tilings;
  if (single) {
    tilings = {*single};
  } else {
    if (isPlanar && pass == Pass::Wgrad)
      settle(pinned.k, kCacheLineBytes / sizes.elementBytes);
    // A 16-bit result then leaves the accumulator as it lies in memory.
    else if (isPlanar && getAlignment(plane) == kVectorBytes &&
             sizes.elementBytes == 2)
      settle(pinned.swap, 1);
    // One warpgroup reads each row once, and a second block hides its stores.
    else if (!isPlanar && pass != Pass::Wgrad && outputs > kMostColumns / 2 &&
             machine.target->hasWgmma() && pinned.m == kOpenParameter &&
             pinned.swap < 1) {
      pinned.m = kGroupRows;
      settle(pinned.n, shareOut(outputs, sizes.getMostColumns(), 16));
      settle(pinned.k, kCacheLineBytes / sizes.elementBytes);
      settle(pinned.stages, 3);
    }
    for (const GemmTiling &tiling :
         rankTilings(getProduct(), machine, pinned, count))
      static_cast<GemmTiling &>(tilings.emplace_back(pinned)) = tiling;
  }
  return tilings;
}

Result<std::vector<ConvTiling>> tile::planPointwise(const ConvSizes &sizes,
                                                    const Machine &machine,
                                                    ConvTiling pinned,
                                                    size_t count) {
  const ConvRequest &conv = sizes.given;
  bool isLegal =
      conv.groups == 1 &&
      all_of(conv.axes,
             [](const ConvRequest::Axis &axis) {
               return axis.filter == 1 && axis.stride == 1 && axis.pad == 0 &&
                      axis.getPadAfter() == 0;
             }) &&
      !pinned.hasFormBesides({&ConvTiling::pointwise, &ConvTiling::resident});
  bool isAsked = pinned.pointwise > 0;
  if (isAsked && !isLegal)
    return tile::Error{"parameter 'POINTWISE' needs one group, a filter of one "
                       "tap, stride 1 and no padding"};
  PointwisePlanner planner(sizes, machine);
  if (!isAsked && (!isLegal || pinned.pointwise == 0 ||
                   pinned.unit != kOpenParameter || !planner.pays()))
    return std::vector<ConvTiling>();
  return planner.plan(pinned, count);
}
