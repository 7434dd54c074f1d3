//===- Footprint.cpp - The registers and shared memory of a block ---------===//

#include "Footprint.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/SwapProducts.h"

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

/// What addresses and guards take while sums leave tensor memory.
constexpr int64_t kEpilogueRegisters = 80;

static int64_t countResident(const Target &target, int64_t threads,
                             int64_t registers, int64_t sharedBytes) {
  constexpr int64_t mostBlocks = 32;
  constexpr int64_t granule = 8;
  return std::clamp<int64_t>(
      std::min(
          {getResidentThreads(target) / threads,
           Target::kRegistersPerBlock /
               (threads * llvm::divideCeilSigned(registers, granule) * granule),
           (target.sharedBytes + Target::kReservedSharedBytes) /
               (sharedBytes + Target::kReservedSharedBytes)}),
      1, mostBlocks);
}

bool tuning::willBeSwapped(GemmOp gemm) {
  std::optional<ProductTypes> types = getProductTypes(gemm);
  // Products that feed each other keep their shapes.
  bool areApart =
      llvm::all_of(gemm->getBlock()->getOps<GemmOp>(), [&](GemmOp other) {
        return other == gemm || (isa<BlockArgument>(other.getC()) &&
                                 isa<BlockArgument>(gemm.getC()));
      });
  return types && areApart &&
         isBetterSwapped(getTarget(gemm), *types, gemm.getM(), gemm.getN(),
                         gemm.getK(), /*warps=*/4);
}

static int64_t countBytes(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type && type.hasStaticShape()
             ? type.getNumElements() * getElementBytes(type)
             : 0;
}

bool tuning::feedsProduct(Value tile) {
  return llvm::all_of(tile.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<ProductOpInterface>(user))
      return use.getOperandNumber() < 2;
    return user->getNumResults() == 1 && user->getNumOperands() == 1 &&
           feedsProduct(user->getResult(0));
  });
}

/// The product in the same block that `gemm`'s A is computed from. Its sums lie
/// in one run of registers, which ptxas does not reuse piecemeal for A.
static GemmOp findSourceOfA(GemmOp gemm) {
  Value a = gemm.getA();
  if (!isa<TensorType>(a.getType()) || a.getParentBlock() != gemm->getBlock() ||
      a.getDefiningOp<LoadOp>())
    return {};
  // A schedule may pass A through the loop's arguments, so shapes must tell.
  for (GemmOp other : gemm->getBlock()->getOps<GemmOp>())
    if (other != gemm && other->getNumResults() == 1 &&
        other.getM() == gemm.getM() && other.getN() == gemm.getK())
      return other;
  return {};
}

/// What ptxas copies of wide sums while it masks them, in the unit of `sums`.
static int64_t countCopies(GemmOp gemm, int64_t sums) {
  constexpr int64_t widest = 128;
  constexpr int64_t copies = 3;
  return copies * sums * std::max<int64_t>(gemm.getN() - widest, 0) /
         gemm.getN();
}

namespace {
/// What a grid holds at once, in bytes.
struct Holdings {
  explicit Holdings(GridOp grid);
  SmallVector<int64_t, 4> listSuitableWarps() const;

  int64_t inRegisters = 0;
  int64_t shared = 0;
  /// The operands of one trip.
  int64_t streamed = 0;
  /// The fewest rows of any product, or zero.
  int64_t rows = 0;
};
} // namespace

Holdings::Holdings(GridOp grid) {
  grid.walk([&](Operation *op) {
    if (auto gemm = dyn_cast<GemmOp>(op)) {
      int64_t own = willBeSwapped(gemm) ? gemm.getN() : gemm.getM();
      rows = rows == 0 ? own : std::min(rows, own);
    }
    if (auto buffer = dyn_cast<AllocOp>(op))
      shared += isSharedMemRef(buffer.getType()) ? countBytes(buffer) : 0;
    if (op->getNumResults() == 0 || !isa<TensorType>(op->getResultTypes()[0]) ||
        op->getNumRegions() > 0)
      return;
    Value tile = op->getResult(0);
    if (isa<LoadOp, GatherOp>(op) && feedsProduct(tile))
      (op->getParentOfType<scf::ForOp>() ? streamed : shared) +=
          countBytes(tile);
    if (!isa<GemmOp>(op) && (!isa<LoadOp, GatherOp>(op) || feedsProduct(tile)))
      return;
    // What the loop around it carries is live too, unless it is that.
    // Arithmetic widens what is loaded.
    int64_t bytes =
        std::max(countBytes(tile),
                 4 * cast<ShapedType>(tile.getType()).getNumElements());
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp())) {
      if (llvm::is_contained(loop.getYieldedValues(), tile))
        bytes = 0;
      for (Value carried : loop.getResults())
        bytes += countBytes(carried);
    }
    if (auto gemm = dyn_cast<GemmOp>(op))
      if (GemmOp source = findSourceOfA(gemm)) {
        int64_t run = countBytes(source->getResult(0));
        bytes += countBytes(gemm.getA()) + run + countCopies(source, run);
      }
    inRegisters = std::max(inRegisters, bytes);
  });
}

SmallVector<int64_t, 4> Holdings::listSuitableWarps() const {
  auto getShare = [&](int64_t warps) {
    return inRegisters / (4 * kWarpSize * warps);
  };
  SmallVector<int64_t, 4> suitable;
  if (rows == 0) {
    // Each thread should have enough loads in flight, and leave room for
    // others.
    constexpr int64_t registers = 32;
    int64_t likeliest = 1;
    while (likeliest < kMaxWarps && getShare(likeliest) > registers * 5 / 4)
      likeliest *= 2;
    likeliest = std::max<int64_t>(likeliest, getShare(4) >= 4 ? 4 : 1);
    for (int64_t warps :
         {likeliest, 2 * likeliest, likeliest / 2, 4 * likeliest})
      if (warps > 0 && warps <= kMaxWarps && getShare(warps / 2 + 1) > 0)
        suitable.push_back(warps);
    return suitable.empty() ? decltype(suitable){1} : suitable;
  }
  // Warps share the rows out evenly, or else the columns too.
  constexpr int64_t warpRows = 16;
  constexpr int64_t working = 56;
  for (bool isEven : {true, false})
    for (int64_t warps : {4, 8, 12, 16, 2})
      if (getShare(warps) + working <= getRegisterLimit(warps * kWarpSize) +
                                           (warps > 8 ? working / 2 : 0) &&
          isEven == (rows % (warps * warpRows) == 0) &&
          (isEven || warps <= 8) && (warps > 2 || rows <= warps * warpRows))
        suitable.push_back(warps);
  return suitable.empty() ? decltype(suitable){8, 16} : suitable;
}

std::optional<Footprint> Footprint::getLeast(GridOp grid) {
  const Target &target = getTarget(grid);
  Holdings holdings(grid);
  // Tensor memory is as large as the register file.
  if (holdings.shared + holdings.streamed > target.sharedBytes ||
      holdings.inRegisters > 4 * Target::kRegistersPerBlock * 13 / 16 *
                                 (target.hasTensorMemory() ? 2 : 1))
    return std::nullopt;
  // Larger sums spill in the epilogue, whatever the warps.
  constexpr int64_t mostSums = Target::kRegistersPerBlock / 2;
  for (GemmOp gemm : collect<GemmOp>(grid))
    if (target.hasTensorMemory() && gemm.getM() * gemm.getN() > mostSums)
      return std::nullopt;
  SmallVector<int64_t, 4> suitable = holdings.listSuitableWarps();
  auto warps = static_cast<int64_t>(grid.getWarps().value_or(suitable.front()));
  int64_t threads = warps * kWarpSize;
  int64_t registers = holdings.inRegisters / 4 / threads + 2 * kScalarRegisters;
  return Footprint{warps,
                   countResident(target, threads, registers,
                                 holdings.shared + 3 * holdings.streamed),
                   (target.hasTensorMemory() ? 0 : registers) -
                       getRegisterLimit(threads),
                   (target.sharedBytes - holdings.shared) /
                       std::max<int64_t>(holdings.streamed, 1),
                   suitable};
}

Footprint Footprint::get(LaunchOp launch, GridOp grid) {
  int64_t needed = estimateRegisters(grid.getBody());
  for (GemmOp gemm : collect<GemmOp>(grid))
    if (GemmOp source = findSourceOfA(gemm);
        source && gemm.getVia() == GemmFamily::Wgmma &&
        gemm->getNumResults() == 1) {
      int64_t run = countRegisters(source->getResult(0));
      needed = std::max(needed, run + countCopies(source, run) +
                                    countRegisters(gemm.getA()) +
                                    countRegisters(gemm->getResult(0)) +
                                    2 * kScalarRegisters);
    }
  // An epilogue whose output is odd may hold all sums of tensor memory.
  for (GemmOp gemm : collect<GemmOp>(grid))
    if (gemm.getVia() == GemmFamily::Tcgen05)
      needed = std::max(
          needed, gemm.getM() * gemm.getN() /
                          static_cast<int64_t>(launch.getWarps() * kWarpSize) +
                      kEpilogueRegisters);
  // Partial sums wait beside those that they are promoted to.
  for (GemmOp gemm : collect<GemmOp>(grid))
    if (gemm.getVia() == GemmFamily::Wgmma && needsPromotion(gemm))
      needed += gemm.getInstruction().value()[1] / 2 *
                llvm::divideCeilSigned(gemm.getK(), kPromotionInterval);
  int64_t budget = getRegisterBudget(grid);
  return {static_cast<int64_t>(launch.getWarps()),
          launch.getPersistent()
              ? static_cast<int64_t>(launch.getBlocksPerSm())
              : countResident(getTarget(launch), launch.getThreads(),
                              std::min(getComfortableRegisters(needed), budget),
                              static_cast<int64_t>(launch.getSharedBytes())),
          needed - budget};
}
