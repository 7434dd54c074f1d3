//===- AccumulatorLayout.cpp - How threads share a product ----------------===//

#include "Layouts/AccumulatorLayout.h"

#include "tile/Layout/Tiling.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// What one warp's threads might compute together with FMA. A thread takes
/// neighbouring rows or columns only where one load then fetches them all.
static SmallVector<Layout, 0> getFmaFragments(GemmOp gemm) {
  constexpr int64_t vector = 4;
  SmallVector<Layout, 0> fragments;
  for (int64_t longest : {vector, int64_t{1}})
    for (int64_t columnLanes : {8, 4, 16, 2, 32, 1}) {
      int64_t rowLanes = kWarpSize / columnLanes;
      int64_t rows = gemm.getTransposeA() ? std::gcd(longest, gemm.getM()) : 1;
      int64_t columns =
          gemm.getTransposeB() ? 1 : std::gcd(longest, gemm.getN());
      fragments.push_back(Layout({rows * rowLanes, columns * columnLanes})
                              .extend(Axis::Register, 1, columns)
                              .extend(Axis::Register, 0, rows)
                              .extend(Axis::Lane, 1, columnLanes)
                              .extend(Axis::Lane, 0, rowLanes));
    }
  return fragments;
}

Layout tile::chooseAccumulatorLayout(GemmOp gemm,
                                     const MatrixInstruction &instruction,
                                     int64_t warps, bool wholeRows) {
  SmallVector<Layout, 0> fragments = {instruction.c};
  if (gemm.getVia() == GemmFamily::Fma)
    fragments = getFmaFragments(gemm);
  // Warpgroups that split columns each read all of A, and their B is narrower.
  wholeRows |= gemm.getVia() == GemmFamily::Wgmma;

  Layout best = instruction.c;
  std::array<int64_t, 3> leastCost = {std::numeric_limits<int64_t>::max()};
  for (const Layout &fragment : fragments) {
    int64_t units = warps / fragment.getSize(Axis::Warp);
    Coordinates counts = {
        llvm::divideCeilSigned(gemm.getM(), fragment.getExtent(0)),
        llvm::divideCeilSigned(gemm.getN(), fragment.getExtent(1))};
    for (int64_t across = 1; across <= units; ++across) {
      if (units % across != 0)
        continue;
      int64_t down = units / across;
      // Taking turns lets a warpgroup's tile leave in chunks. A lone warp keeps
      // its fragments together, so that one load fetches several.
      Layout arrangement(counts);
      if (gemm.getVia() != GemmFamily::Wgmma)
        arrangement
            .extend(Axis::Register, 1,
                    llvm::divideCeilSigned(counts[1], across))
            .extend(Axis::Register, 0, llvm::divideCeilSigned(counts[0], down));
      arrangement.extend(Axis::Warp, 1, across)
          .extend(Axis::Warp, 0, down)
          .cover(Axis::Register, 1)
          .cover(Axis::Register, 0);
      Layout layout =
          multiply(fragment, arrangement, gemm.getType().getShape());
      auto countLoads = [&](unsigned operand) {
        return instruction.getOperandLayout(operand, layout, instruction.getK())
            .getSize(Axis::Register);
      };
      std::array<int64_t, 3> cost = {layout.getSize(Axis::Register),
                                     wholeRows ? across : 0,
                                     countLoads(0) + countLoads(1)};
      if (cost < leastCost) {
        leastCost = cost;
        best = layout;
      }
    }
  }
  return best;
}
