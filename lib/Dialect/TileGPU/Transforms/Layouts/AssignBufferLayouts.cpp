//===- AssignBufferLayouts.cpp - Lays out shared buffers ------------------===//

#include "Layouts/LayoutCosts.h"
#include "PassSupport.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ASSIGNBUFFERLAYOUTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// The layouts worth trying, with the likeliest first.
static std::vector<Layout> getCandidates(MemRefType type, bool mayPad) {
  ArrayRef<int64_t> shape = type.getShape();
  auto rank = static_cast<int>(shape.size());
  if (rank < 2)
    return {rank == 0 ? Layout(shape) : getPitchedLayout(shape, 0, shape[0])};
  int64_t elementBytes = getElementBytes(type);
  std::vector<Layout> candidates;
  for (auto [inner, rows] :
       {std::pair(rank - 1, rank - 2), std::pair(rank - 2, rank - 1)}) {
    for (int64_t bytes : {128, 64, 32})
      if (shape[inner] * elementBytes % bytes == 0)
        candidates.push_back(
            Panels{inner, rows, bytes}.getLayout(shape, elementBytes));
    candidates.push_back(getPitchedLayout(shape, inner, shape[inner]));
    // A pitch that is an odd number of accesses spreads a column over all
    // banks.
    for (int64_t bytes : {kVectorBytes, int64_t{4}}) {
      int64_t unit = std::max<int64_t>(1, bytes / elementBytes);
      int64_t pitch = (llvm::divideCeilSigned(shape[inner], unit) | 1) * unit;
      if (mayPad && pitch < 2 * shape[inner])
        candidates.push_back(getPitchedLayout(shape, inner, pitch));
    }
  }
  return candidates;
}

/// Instructions and bank cycles in one warp, if the buffer had that layout.
static int64_t getAccessCost(const TileWindow &window, const Layout &registers,
                             bool isStore, const Layout &buffer, Facts &facts,
                             const Target &target) {
  constexpr int64_t matrixRows = 8;
  AccessAttr access = planAccess(window, WindowAnalysis(window, facts, &buffer),
                                 registers, isStore, target);
  auto form = static_cast<MatrixForm>(access.getMatrix());
  int64_t elementBytes = getElementBytes(window.getType());
  SharedView view(window.getType(), buffer.getShape());

  // One instruction stands for all, and one matrix for an instruction's four.
  SmallVector<int64_t> addresses;
  for (int64_t lane :
       llvm::seq(form == MatrixForm::None ? kWarpSize : matrixRows)) {
    Position position;
    position[Axis::Lane] = form == MatrixForm::Plain ? 4 * lane : lane;
    if (form == MatrixForm::Transposed) {
      position[Axis::Lane] = lane / 2;
      position[Axis::Register] = lane % 2;
    }
    Coordinates inBuffer(buffer.getRank(), 0);
    for (auto [axis, offset] :
         llvm::zip_equal(window.dims, registers.getCoordinates(position)))
      inBuffer[view.dims[axis]] += offset * view.steps[axis];
    addresses.push_back(buffer.getByteOffset(inBuffer, elementBytes));
  }
  if (form != MatrixForm::None) {
    int64_t matrices = countRegisters(registers, window.getType());
    return llvm::divideCeilSigned(matrices, 4) +
           matrices * countWavefronts(addresses, kVectorBytes);
  }
  return registers.getSize(Axis::Register) / access.getWidth() *
         (1 + countWavefronts(addresses, access.getWidth() * elementBytes));
}

static int64_t getUseCost(Operation *op, const Layout &buffer, Facts &facts) {
  const Target &target = getTarget(op);
  if (auto load = dyn_cast<LoadOp>(op))
    return getAccessCost(load.getWindow(), getLayout(load), /*isStore=*/false,
                         buffer, facts, target);
  if (auto store = dyn_cast<StoreOp>(op))
    return getAccessCost(store.getWindow(), getLayout(store.getValue()),
                         /*isStore=*/true, buffer, facts, target);
  auto copy = dyn_cast<CopyOp>(op);
  if (!copy)
    return 0;
  WindowAnalysis source(copy.getSourceWindow(), facts);
  WindowAnalysis destination(copy.getTargetWindow(), facts, &buffer);
  Layout threads =
      getCoalescedLayout(copy.getSourceWindow(), source, getWarps(op));
  int64_t cost = getAccessCost(copy.getTargetWindow(), threads,
                               /*isStore=*/true, buffer, facts, target);
  // Narrowing a copy also costs global instructions, or its pinned instruction.
  bool narrows =
      source.interiorWidth > 1 && (destination.dim != source.dim ||
                                   destination.width < source.interiorWidth);
  if (!narrows)
    return cost;
  // Less than a word passes through registers, and cannot run far ahead.
  int64_t bytes = getElementBytes(copy.getSourceWindow().getType());
  int64_t width = destination.dim == source.dim ? destination.width : 1;
  bool losesWords = getTarget(op).hasCpAsync() && width * bytes < kWordBytes &&
                    source.interiorWidth * bytes >= kWordBytes;
  return cost * (copy.getVia() ? 1024 : losesWords ? 8 : 2);
}

static LogicalResult assignBufferLayouts(LaunchOp launch) {
  SmallVector<AllocOp> allocs = collect<AllocOp>(launch);
  int64_t denseBytes = 0;
  for (AllocOp alloc : allocs)
    denseBytes += getBufferBytes(alloc.getType());
  // Padding must not be what makes a program too large.
  bool mayPad = 2 * denseBytes <= getTarget(launch).sharedBytes;

  Facts facts;
  for (AllocOp alloc : allocs) {
    if (getLayoutAttr(alloc.getType()))
      continue;
    llvm::SetVector<Operation *> users;
    for (Value alias : getAliases(alloc))
      users.insert_range(alias.getUsers());
    std::vector<Layout> candidates = getCandidates(alloc.getType(), mayPad);
    auto costs = llvm::map_to_vector(candidates, [&](const Layout &candidate) {
      int64_t cost = 0;
      for (Operation *user : users)
        cost += getUseCost(user, candidate, facts) * estimateFrequency(user);
      return cost;
    });
    setBufferLayout(alloc,
                    candidates[llvm::min_element(costs) - costs.begin()]);
  }
  return success();
}

namespace {
struct AssignBufferLayoutsPass
    : tile::impl::AssignBufferLayoutsPassBase<AssignBufferLayoutsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, assignBufferLayouts);
  }
};
} // namespace
