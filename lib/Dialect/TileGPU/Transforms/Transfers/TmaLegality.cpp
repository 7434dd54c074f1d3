//===- TmaLegality.cpp - Where TMA is legal and exact ---------------------===//

#include "Transfers/TmaLegality.h"

#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/Im2col.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static constexpr int64_t kMaxMapRank = 5;
static constexpr int64_t kMaxBoxSide = 256;

llvm::Error tile::checkMappable(Value memref, int64_t inner, Operation *launch,
                                Facts &facts) {
  if (!isKnownToHost(memref, launch))
    return refuse(
        "the host must describe the memref, but it is made in the grid");
  MemRefFacts known = facts.getMemRef(memref);
  int64_t unit = kVectorBytes / getElementBytes(memref.getType());
  if (known.strides[inner].getValue() != 1)
    return refuse("the tile's rows are not contiguous in memory");
  if (facts.getAlignment(memref) < kVectorBytes)
    return refuse("the memref's base is not known to be aligned to 16 bytes");
  for (int64_t axis : llvm::seq(std::ssize(known.sizes))) {
    const Fact &stride = known.strides[axis];
    if (axis != inner && known.sizes[axis].max > 1 &&
        (!stride.isMultipleOf(unit) || stride.max < 1))
      return refuse("the stride of axis {0} is not known to be a positive "
                    "multiple of 16 bytes",
                    axis);
    if (!known.sizes[axis].fitsIn32Bits())
      return refuse("the size of axis {0} is not known to fit in 32 bits",
                    axis);
  }
  return llvm::Error::success();
}

Value tile::getLoadedMemRef(Value memref) {
  if (auto collapse = memref.getDefiningOp<memref::CollapseShapeOp>()) {
    Value padded = getLoadedMemRef(collapse.getSrc());
    if (padded == collapse.getSrc() ||
        collapse.getReassociationIndices().back().size() > 1)
      return memref;
    OpBuilder builder(collapse);
    return memref::CollapseShapeOp::create(builder, collapse.getLoc(), padded,
                                           collapse.getReassociationIndices());
  }
  auto view = memref.getDefiningOp<memref::SubViewOp>();
  return view && view->hasAttr(kZeroPaddedAttr) ? view.getSource() : memref;
}

/// Returns the tile's contiguous coordinate.
static llvm::Expected<int> checkRows(const TileWindow &window, LaunchOp launch,
                                     Facts &facts) {
  const Target &target = getTarget(launch);
  if (!target.hasTma())
    return refuse("it needs sm_90 or later, not {0}", target.name);
  if (window.shape.size() != 2 || window.getType().getRank() > kMaxMapRank)
    return refuse("it takes tiles of rank 2, from memrefs of rank up to {0}",
                  kMaxMapRank);
  WindowAnalysis memory(window, facts);
  if (!memory.isContiguous)
    return refuse("the tile's rows are not contiguous in memory");
  return memory.dim;
}

llvm::Expected<int> tile::checkTensorMap(const TileWindow &window, bool isStore,
                                         LaunchOp launch, Facts &facts) {
  if (llvm::Error error = checkRows(window, launch, facts).takeError())
    return error;
  if (isView(window.getType()))
    return refuse("the tile of the view is not a plain window");
  WindowAnalysis memory(window, facts);
  llvm::Expected<HostWindow> host =
      HostWindow::match(window, memory.dim, isStore, launch, facts);
  if (!host)
    return host.takeError();
  MemRefFacts root = facts.getMemRef(host->getRoot());
  int64_t unit = kVectorBytes / getElementBytes(window.getType());
  int64_t inner = host->getAxis(memory.dim);
  if (llvm::Error error = checkMappable(host->getRoot(), inner, launch, facts))
    return error;
  if (host->getRank() > kMaxMapRank)
    return refuse("the subview's parent needs a tensor map of rank {0}, but "
                  "the limit is {1}",
                  host->getRank(), kMaxMapRank);
  if (!host->getIndexFact(inner).isMultipleOf(unit))
    return refuse(
        "the tile is not known to start on a multiple of 16 bytes in its row");
  if (isStore && llvm::is_contained(memory.above, window.dims[memory.dim]) &&
      !root.sizes[inner].isMultipleOf(unit))
    return refuse("a store would overrun the row's end, which is not known to "
                  "be a multiple of 16 bytes");
  return memory.dim;
}

/// What divides a buffer's size along `dim`, and the place and size of its
/// part.
static int64_t getPartUnit(const TileWindow &part, int dim) {
  return std::gcd(std::gcd(part.getType().getDimSize(dim), part.shape[dim]),
                  getConstantStart(part).value()[dim]);
}

llvm::Expected<Panels> tile::checkTmaCopy(CopyOp copy, Facts &facts) {
  bool isStore = isSharedMemRef(copy.getSource().getType());
  TileWindow global = isStore ? copy.getTargetWindow() : copy.getSourceWindow();
  TileWindow buffer = isStore ? copy.getSourceWindow() : copy.getTargetWindow();
  if (!isGlobalMemRef(global.getType()) || !isSharedMemRef(buffer.getType()))
    return refuse("it copies only between global and shared memory");
  if (global.getType().getElementType() != buffer.getType().getElementType())
    return refuse("it cannot convert elements");
  auto launch = copy->getParentOfType<LaunchOp>();
  bool isIm2col = !isStore && isView(global.getType());
  llvm::Expected<int> inner =
      isIm2col ? checkRows(global, launch, facts)
               : checkTensorMap(global, isStore, launch, facts);
  if (!inner)
    return inner.takeError();
  if (!buffer.memref.getDefiningOp<AllocOp>() || !getConstantStart(buffer) ||
      buffer.getType().getRank() != 2 || buffer.getDimsAttr())
    return refuse("the tile must be a buffer, or a part at a constant place");
  if ((isStore || isIm2col) && !buffer.isWhole())
    return refuse("the tile must be a whole buffer");
  if (!isStore && !fillsWithZeros(copy, facts))
    return refuse("it can fill only with zeros");

  int64_t elementBytes = getElementBytes(buffer.getType());
  int64_t rowBytes = getPartUnit(buffer, *inner) * elementBytes;
  if (rowBytes % kVectorBytes != 0 ||
      getPartUnit(buffer, 1 - *inner) % kSwizzleRows != 0)
    return refuse(
        "the tile needs a multiple of 8 rows of a multiple of 16 bytes{0}",
        buffer.isWhole() ? "" : ", as do its place and its buffer");
  if (LayoutAttr fixed = getLayoutAttr(buffer.getType())) {
    std::optional<Panels> panels =
        Panels::match(fixed.getValue(), elementBytes);
    if (!panels || panels->inner != *inner || rowBytes % panels->bytes != 0)
      return refuse(
          "the buffer's layout is not one that it can write; the tile "
          "may need to be transposed");
    if (panels->hasWideAtoms && !getTarget(copy).hasTensorMemory())
      return refuse("a swizzle with atoms of 32 bytes needs sm_100");
    if (isIm2col)
      if (llvm::Error error =
              Im2colCopy::match(copy, *panels, facts).takeError())
        return error;
    return *panels;
  }
  if (isIm2col)
    return Im2colCopy::findPanels(copy, *inner, facts);
  return Panels{*inner, 1 - *inner, std::gcd(rowBytes, kPanelWidths.front())};
}

int64_t tile::getBoxRows(int64_t rows) {
  int64_t side = std::min(rows, kMaxBoxSide);
  while (rows % side != 0)
    side -= kSwizzleRows;
  return side;
}

static HostWindow matchLegal(const TileWindow &window, int inner, bool isStore,
                             LaunchOp launch) {
  Facts facts;
  return llvm::cantFail(
      HostWindow::match(window, inner, isStore, launch, facts));
}

MappedWindow::MappedWindow(const TileWindow &window, const Panels &panels,
                           ArrayRef<int64_t> box, bool isStore, LaunchOp launch)
    : host(matchLegal(window, panels.inner, isStore, launch)),
      axes{host.getAxis(panels.inner), host.getAxis(panels.rows)} {
  Coordinates sides = {box[panels.inner], box[panels.rows]};
  for (int64_t axis : llvm::reverse(llvm::seq(host.getRank())))
    if (!llvm::is_contained(axes, axis)) {
      axes.push_back(axis);
      sides.push_back(1);
    }
  OpBuilder builder(launch);
  Value memref = host.createMemRef(
      builder, isStore ? host.getRoot() : getLoadedMemRef(host.getRoot()));
  map = TensorMapOp::create(
      builder, launch.getLoc(), builder.getType<TensorMapType>(), memref, axes,
      sides, panels.bytes == kVectorBytes ? 0 : panels.bytes, isStore,
      panels.hasWideAtoms);
}

SmallVector<Value>
MappedWindow::getCoordinates(OpBuilder &builder, const TileWindow &window,
                             ArrayRef<int64_t> offsets) const {
  Location loc = map.getLoc();
  SmallVector<Value> indices = host.createIndices(builder, window);
  for (auto [dim, offset] : llvm::enumerate(offsets)) {
    Value &index = indices[host.getAxis(static_cast<int>(dim))];
    index = builder.createOrFold<arith::AddIOp>(
        loc, index, arith::ConstantIndexOp::create(builder, loc, offset));
  }
  return llvm::map_to_vector(axes, [&](int64_t axis) { return indices[axis]; });
}

std::array<int64_t, 2> tile::getRoleRegisters(int64_t warps, int64_t blocks) {
  constexpr int64_t producerWarps = 4;
  // Three groups of consumers gain eight registers each by the smaller figure.
  int64_t producerRegisters = warps > 8 ? 32 : 40;
  int64_t pool = (warps + producerWarps) *
                 getRegisterLimit((warps + producerWarps) * kWarpSize * blocks);
  return {std::min(Target::kRegistersPerThread,
                   (pool - producerWarps * producerRegisters) / warps) /
              8 * 8,
          producerRegisters};
}
