//===- PredicateTails.cpp - Settles instruction, width and guards ---------===//

#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/LocateViews.h"
#include "Transfers/StaggeredRows.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/Rotation.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PREDICATETAILSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// The elements that one `cp.async` can move, or why it cannot be used.
static llvm::Expected<int64_t>
getCpAsyncWidth(CopyOp copy, const WindowAnalysis &source, Facts &facts) {
  const Target &target = getTarget(copy);
  if (!target.hasCpAsync())
    return llvm::createStringError("cp.async needs sm_80 or later, not " +
                                   target.name);
  if (!fillsWithZeros(copy, facts))
    return llvm::createStringError("cp.async can fill only with zeros");
  WindowAnalysis buffer(copy.getTargetWindow(), facts);
  if (buffer.isGuarded())
    return llvm::createStringError(
        "cp.async needs a tile that is sure to lie inside its buffer");

  TileWindow window = copy.getSourceWindow();
  int64_t width = buffer.dim == source.dim
                      ? std::gcd(buffer.width, getWidestCpAsync(window, source))
                      : 1;
  int64_t bytes = width * getElementBytes(window.getType());
  if (bytes < kLeastCpAsyncBytes)
    return llvm::createStringError(
        "cp.async copies 4, 8 or 16 bytes, but this copy allows only " +
        Twine(bytes));
  return width;
}

static LogicalResult planCopy(CopyOp copy, Facts &facts) {
  MLIRContext *context = copy.getContext();
  TileWindow window = copy.getSourceWindow();
  WindowAnalysis source(window, facts);
  int64_t elementBytes = getElementBytes(window.getType());
  bool staggered = isStaggered(copy, facts);
  llvm::Expected<int64_t> width = staggered
                                      ? kVectorBytes / elementBytes
                                      : getCpAsyncWidth(copy, source, facts);
  if (!width) {
    std::string reason = llvm::toString(width.takeError());
    if (copy.getVia() == CopyFamily::CpAsync)
      return copy.emitError(reason);
    explainRefusal(copy, "copy goes through registers: " + reason);
    expandCopy(copy,
               LayoutAttr::get(context, getCoalescedLayout(window, source,
                                                           getWarps(copy))));
    return success();
  }
  // It takes one more vector to cover a row that starts inside one.
  Coordinates moved = window.shape;
  if (staggered)
    moved[source.dim] += *width;
  copy.setVia(CopyFamily::CpAsync);
  copy.setLayoutAttr(LayoutAttr::get(
      context, getCoalescedLayout(moved, source.dim, *width, elementBytes,
                                  getWarps(copy))));
  copy.setAccessAttr(AccessAttr::get(
      context, source.dim, std::gcd(source.width, *width), *width,
      /*matrix=*/0, source.below, source.above, /*realigned=*/false));
  explainChoice(copy, "copy uses cp.async, " + Twine(*width * elementBytes) +
                          " bytes at a time");
  return success();
}

static AccessAttr plan(Operation *op, const TileWindow &window, Value tile,
                       Facts &facts) {
  AccessAttr access =
      planAccess(window, WindowAnalysis(window, facts), getLayout(tile),
                 isa<StoreOp>(op), getTarget(op));
  if (op->hasAttr(kRotatedAttr)) {
    int64_t width = kVectorBytes / getElementBytes(window.getType());
    access = AccessAttr::get(op->getContext(), access.getDim(), width, width,
                             /*matrix=*/0, access.getBelow(), access.getAbove(),
                             /*realigned=*/false);
  }
  if (isGlobalMemRef(window.getType()))
    explainChoice(
        op,
        llvm::formatv(
            "{0} moves {1} bytes at a time, {2}{3}",
            op->getName().stripDialect(),
            access.getInteriorWidth() * getElementBytes(window.getType()),
            access.isGuarded() ? "with guards at the edges" : "without guards",
            access.getRealigned() ? ", in aligned pieces of its rows" : ""));
  return access;
}

static LogicalResult predicateTails(LaunchOp launch) {
  Facts facts;
  for (CopyOp copy : collect<CopyOp>(launch))
    if (copy.getVia() != CopyFamily::Tma && failed(planCopy(copy, facts)))
      return failure();
  launch.walk([&](Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      load.setAccessAttr(plan(op, load.getWindow(), load, facts));
    else if (auto store = dyn_cast<StoreOp>(op))
      store.setAccessAttr(plan(op, store.getWindow(), store.getValue(), facts));
  });
  for (const WindowUse &use : WindowUse::collectViews(launch))
    if (cast<AccessOpInterface>(use.op).getAccessAttr())
      locateView(use, facts);
  return success();
}

namespace {
struct PredicateTailsPass
    : tile::impl::PredicateTailsPassBase<PredicateTailsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, predicateTails);
  }
};
} // namespace
