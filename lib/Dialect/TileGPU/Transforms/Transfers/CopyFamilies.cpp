//===- CopyFamilies.cpp - Which instructions can move a launch's tiles ----===//

#include "Transfers/CopyFamilies.h"

#include "Layouts/TmemLayouts.h"
#include "PassSupport.h"
#include "Transfers/CacheHints.h"
#include "Transfers/StagedStores.h"
#include "Transfers/StaggeredRows.h"
#include "Transfers/TmaLegality.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Dialect/Tile/Analysis/ViewWindow.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

int64_t tile::getStages(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto stages = op->getAttrOfType<IntegerAttr>(kStagesAttr))
      return static_cast<int64_t>(stages.getValue().getZExtValue());
  return 1;
}

int64_t tile::countSlots(AllocOp buffer) {
  int64_t slots = 1;
  for (Operation *user : buffer->getUsers())
    if (BufferFill::match(user))
      slots = std::max(slots, getStages(user));
  return static_cast<int64_t>(buffer.getSlots().value_or(slots));
}

int64_t tile::countSpareBytes(LaunchOp launch, int64_t slots) {
  int64_t spare = getSharedLimit(launch);
  for (AllocOp buffer : collect<AllocOp>(launch))
    spare -=
        std::min(countSlots(buffer), slots) * getBufferBytes(buffer.getType());
  return spare;
}

int64_t tile::getWidestCpAsync(const TileWindow &window,
                               const WindowAnalysis &memory) {
  if (!memory.isContiguous)
    return 1;
  // The instruction can cut a vector short at its end, but not at its start.
  return llvm::is_contained(memory.below, window.dims[memory.dim])
             ? memory.width
             : memory.interiorWidth;
}

bool tile::isTooNarrowToOverlap(const BufferFill &fill, Facts &facts) {
  return WindowAnalysis(fill.source, facts).interiorWidth *
             getElementBytes(fill.source.getType()) <
         kLeastCpAsyncBytes;
}

static void useTma(CopyOp copy, const Panels &panels, Facts &facts) {
  bool isStore = isSharedMemRef(copy.getSource().getType());
  TileWindow global = copy.getSourceWindow();
  TileWindow shared = copy.getTargetWindow();
  if (isStore)
    std::swap(global, shared);
  MemRefType type = shared.getType();
  setBufferLayout(shared.memref,
                  panels.getLayout(type.getShape(), getElementBytes(type)));
  copy.setVia(CopyFamily::Tma);
  std::optional<HostWindow> host = llvm::expectedToOptional(HostWindow::match(
      global, panels.inner, isStore, copy->getParentOfType<LaunchOp>(), facts));
  explainChoice(
      copy, Twine("copy uses TMA") +
                (shared.isWhole() ? "" : ", for a part of its buffer") +
                (host && host->isRagged() ? ", up to the subview's end" : ""));
}

bool tile::hasOverlappingRows(MemRefType type) {
  if (type.getRank() < 2)
    return false;
  int64_t length = type.getShape().back();
  int64_t advance = type.getStridesAndOffset().first[type.getRank() - 2];
  return type.isLastDimUnitStride() && advance > 0 && advance < length;
}

/// True if the source's rows overlap, and are short or do not suit TMA. L1
/// serves that overlap, where TMA asks L2 for each row anew.
static bool prefersL1(const BufferFill &fill, Facts &facts) {
  constexpr int64_t shortBytes = 64;
  MemRefType type = getViewedMemRef(fill.source.memref).getType();
  if (!hasOverlappingRows(type))
    return false;
  auto copy = dyn_cast<CopyOp>(fill.getWrite());
  int64_t bytes = getElementBytes(type);
  return (bytes <= 2 && type.getShape().back() * bytes <= shortBytes) ||
         !copy || llvm::errorToBool(checkTmaCopy(copy, facts).takeError());
}

/// Checks that a launch gains from, and has room for, warps that only load.
static llvm::Error checkProducer(LaunchOp launch, Facts &facts) {
  constexpr int64_t spareRegisters = 40;
  auto warps = static_cast<int64_t>(launch.getWarps());
  SmallVector<GemmOp> gemms = collect<GemmOp>(launch);
  auto isPaired = [](AllocOp buffer) { return pinsPair(buffer.getDatapath()); };
  if (llvm::none_of(gemms, [](GemmOp gemm) { return getStages(gemm) > 1; }) &&
      llvm::none_of(collect<AllocOp>(launch), isPaired))
    return refuse("it pays only beside a product in a pipelined loop");
  // Only more blocks hide the latency of the loads that stay with the
  // consumers.
  auto isNarrow = [&](const BufferFill &fill) {
    return isView(fill.source.getType())
               ? isTooNarrowToOverlap(fill, facts)
               : WindowAnalysis(fill.source, facts).interiorWidth *
                         getElementBytes(fill.source.getType()) <
                     kVectorBytes;
  };
  int64_t narrowBytes = 0;
  int64_t wideBytes = 0;
  bool overlaps = false;
  launch.walk([&](Operation *op) {
    std::optional<BufferFill> fill = BufferFill::match(op);
    if (!fill || getStages(op) <= 1)
      return;
    (isNarrow(*fill) ? narrowBytes : wideBytes) +=
        computeProduct(fill->source.shape) *
        getElementBytes(fill->source.getType());
    overlaps |= prefersL1(*fill, facts);
  });
  if (overlaps && getTarget(launch).hasWgmma())
    return refuse("an operand's rows overlap, which L1 serves better");

  if (narrowBytes >= wideBytes && narrowBytes > 0)
    return refuse("half or more of the loop's bytes need narrow loads, which a "
                  "producer would not hide");
  if (warps % 4 != 0 || warps > 16)
    return refuse("a producer joins only 4, 8, 12 or 16 warps");
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  int64_t threads = blocks * (warps + 4) * kWarpSize;
  // Consumers only ever trade their registers up.
  constexpr int64_t leastRegisters = 64;
  if (getRegisterLimit(threads) < leastRegisters)
    return refuse("{0} blocks on a multiprocessor leave a producer no room",
                  blocks);
  int64_t limit = getTarget(launch).hasSetMaxRegisters()
                      ? getRoleRegisters(warps, blocks)[0]
                      : getRegisterLimit(threads);
  for (GemmOp gemm : gemms)
    if (gemm.getM() * gemm.getN() * getElementBytes(gemm.getType()) / 4 /
                (warps * kWarpSize) +
            spareRegisters >
        limit)
      return refuse("a producer would leave the accumulator too few registers");
  // ptxas must fit each wgmma in the registers that the kernel starts with.
  for (GemmOp gemm : gemms)
    if (gemm.getVia() == GemmFamily::Wgmma &&
        countRegisters(getInstruction(gemm, getTarget(gemm)).c,
                       gemm.getType()) +
                32 >
            getRegisterLimit(threads))
      return refuse("a producer would leave one wgmma too few registers");
  return llvm::Error::success();
}

static llvm::Expected<Panels>
checkProducedCopy(CopyOp copy, const BufferFill &fill, Facts &facts) {
  llvm::Expected<Panels> panels = checkTmaCopy(copy, facts);
  if (!panels)
    return panels;
  if (llvm::Error error =
          checkProducer(copy->getParentOfType<LaunchOp>(), facts))
    return error;
  if (const char *reason = fill.whyNotAhead(copy->getParentOfType<GridOp>()))
    return refuse("a producer cannot issue it: {0}", reason);
  for (const BufferFill &part : fill.getParts()) {
    auto other = dyn_cast<CopyOp>(part.getWrite());
    if (other == copy)
      continue;
    std::optional<Panels> wanted;
    if (other && other.getVia().value_or(CopyFamily::Tma) == CopyFamily::Tma)
      wanted = llvm::expectedToOptional(checkTmaCopy(other, facts));
    if (!wanted || wanted->inner != panels->inner)
      return refuse("another part of its buffer cannot");
    panels->bytes = std::min(panels->bytes, wanted->bytes);
  }
  return panels;
}

/// True if a copy into shared memory is too large to pass through registers in
/// one piece, as it would once layouts are fixed and cp.async is refused.
static bool needsPieces(CopyOp copy, Facts &facts) {
  int64_t threads = getWarps(copy) * kWarpSize;
  if (copy.getVia() || computeProduct(copy.getTileShape()) *
                               getElementBytes(copy.getSource().getType()) <=
                           threads * getRegisterLimit(threads) * 4)
    return false;
  TileWindow target = copy.getTargetWindow();
  MemRefFacts buffer = facts.getMemRef(target.memref);
  for (auto [axis, extent] : llvm::zip_equal(target.dims, target.shape))
    if (extent > buffer.sizes[axis].max)
      return true;
  return !getTarget(copy).hasCpAsync() || !fillsWithZeros(copy, facts) ||
         (isTooNarrowToOverlap(*BufferFill::match(copy), facts) &&
          !isStaggered(copy, facts));
}

static LogicalResult dispatchOtherCopy(CopyOp copy, Facts &facts) {
  MemRefType source = copy.getSource().getType();
  MemRefType target = copy.getTarget().getType();
  const char *reason = nullptr;
  if (!isGlobalMemRef(source) || !isSharedMemRef(target))
    reason = "copies only from global to shared memory";
  else if (source.getElementType() != target.getElementType())
    reason = "cannot convert elements";
  if (reason && copy.getVia() == CopyFamily::CpAsync)
    return copy.emitError() << "cp.async " << reason;
  if (reason || copy.getVia() == CopyFamily::Registers ||
      needsPieces(copy, facts)) {
    explainChoice(copy, "copy goes through registers");
    expandCopy(copy);
  }
  return success();
}

LogicalResult tile::dispatchCopies(LaunchOp launch, Facts &facts) {
  chooseCacheHints(launch, facts);
  SmallVector<CopyOp> copies = collect<CopyOp>(launch);
  for (CopyOp copy : copies) {
    if (copy.getVia() != CopyFamily::Tma)
      continue;
    llvm::Expected<Panels> panels = checkTmaCopy(copy, facts);
    if (!panels)
      return copy.emitError() << "TMA cannot do this copy: "
                              << llvm::toString(panels.takeError());
    useTma(copy, *panels, facts);
  }

  for (CopyOp copy : copies) {
    std::optional<BufferFill> fill = BufferFill::match(copy);
    if (fill && getTarget(launch).hasTma() &&
        copy.getVia().value_or(CopyFamily::Tma) == CopyFamily::Tma) {
      llvm::Expected<Panels> panels = checkProducedCopy(copy, *fill, facts);
      if (panels) {
        launch.setPersistent(true);
        if (!copy.getVia())
          useTma(copy, *panels, facts);
      } else {
        explainRefusal(copy, (copy.getVia() ? "copy does not run ahead: "
                                            : "copy cannot use TMA: ") +
                                 llvm::toString(panels.takeError()));
      }
    }
    if (copy.getVia() != CopyFamily::Tma &&
        failed(dispatchOtherCopy(copy, facts)))
      return failure();
  }

  if (launch.getPersistent())
    chooseStagedStores(launch, facts);
  return success();
}
