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
  int64_t vector = kVectorBytes / sizes.elementBytes;
  int64_t groups = roundUp(sizes.request.groups, 2 * vector);
  settle(tiling.unit, 1);
  settle(tiling.warps, 4);
  settle(tiling.n, sizes.request.pass == Pass::Wgrad
                       ? std::gcd(8 * vector, groups)
                       : std::min(8 * vector, groups));
  int64_t rows = std::max<int64_t>(
      1, 32 * tiling.warps * std::min<int64_t>(vector, 8) / tiling.n);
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
  settle(tiling.m, 4 * rows);
  for (int64_t *parameter : {&tiling.k, &tiling.stages, &tiling.split})
    settle(*parameter, 1);
  settle(tiling.swap, 0);
  return tiling;
}

std::vector<ConvTiling> tile::planSmallGroups(const ConvSizes &sizes,
                                              const Machine &machine,
                                              ConvTiling pinned) {
  // Such a group's product would fill a small corner of one instruction.
  settle(pinned.direct, sizes.request.groups >= 8 && sizes.c * sizes.k <= 4 &&
                            pinned.cell < 1 && pinned.halo < 1);
  if (!pinned.direct)
    return {};
  return {completeDirect(pinned, sizes, machine)};
}
