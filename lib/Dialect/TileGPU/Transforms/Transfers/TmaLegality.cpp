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
static constexpr const char *kTooFar =
    "the size and index of axis {0} are not known to fit in 32 bits";
static constexpr int64_t kMaxBoxSide = 256;
static constexpr int64_t kSwizzleRows = 8;
static constexpr std::array<int64_t, 3> kPanelWidths = {128, 64, 32};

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
      return refuse(kTooFar, axis);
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
  MemRefFacts memref = facts.getMemRef(window.memref);
  int64_t unit = kVectorBytes / getElementBytes(window.getType());
  int64_t inner = window.dims[memory.dim];
  if (llvm::Error error = checkMappable(window.memref, inner, launch, facts))
    return error;
  for (int64_t axis : llvm::seq(window.getType().getRank()))
    if (!(facts.get(window.getIndex(axis)) + Fact{0, window.getExtent(axis)})
             .fitsIn32Bits())
      return refuse(kTooFar, axis);
  if (!facts.get(window.getIndex(inner)).isMultipleOf(unit))
    return refuse(
        "the tile is not known to start on a multiple of 16 bytes in its row");
  if (isStore && !memory.below.empty())
    return refuse("a store cannot start at a negative index");
  if (isStore && llvm::is_contained(memory.above, inner) &&
      !memref.sizes[inner].isMultipleOf(unit))
    return refuse("a store would overrun the row's end, which is not known to "
                  "be a multiple of 16 bytes");
  return memory.dim;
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
  if (!buffer.memref.getDefiningOp<AllocOp>() || !buffer.isWhole() ||
      buffer.getType().getRank() != 2 || buffer.getDimsAttr())
    return refuse("the tile must be a whole buffer");
  if (!isStore && !fillsWithZeros(copy, facts))
    return refuse("it can fill only with zeros");

  int64_t elementBytes = getElementBytes(buffer.getType());
  int64_t rowBytes = buffer.shape[*inner] * elementBytes;
  if (rowBytes % kVectorBytes != 0 ||
      buffer.shape[1 - *inner] % kSwizzleRows != 0)
    return refuse(
        "the tile needs a multiple of 8 rows of a multiple of 16 bytes");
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

MappedWindow::MappedWindow(const TileWindow &window, const Panels &panels,
                           ArrayRef<int64_t> box, bool isStore, LaunchOp launch)
    : axes{window.dims[panels.inner], window.dims[panels.rows]} {
  Coordinates sides = {box[panels.inner], box[panels.rows]};
  for (int64_t axis : llvm::reverse(llvm::seq(window.getType().getRank())))
    if (!llvm::is_contained(axes, axis)) {
      axes.push_back(axis);
      sides.push_back(1);
    }
  OpBuilder builder(launch);
  map = TensorMapOp::create(
      builder, launch.getLoc(), builder.getType<TensorMapType>(),
      isStore ? Value(window.memref) : getLoadedMemRef(window.memref), axes,
      sides, panels.bytes == kVectorBytes ? 0 : panels.bytes, isStore,
      panels.hasWideAtoms);
}

SmallVector<Value>
MappedWindow::getCoordinates(OpBuilder &builder, const TileWindow &window,
                             ArrayRef<int64_t> offsets) const {
  Location loc = map.getLoc();
  SmallVector<Value> indices = window.indices;
  if (indices.empty())
    indices.assign(axes.size(),
                   arith::ConstantIndexOp::create(builder, loc, 0));
  for (auto [axis, offset] : llvm::zip(window.dims, offsets))
    indices[axis] = builder.createOrFold<arith::AddIOp>(
        loc, indices[axis],
        arith::ConstantIndexOp::create(builder, loc, offset));
  return llvm::map_to_vector(axes, [&](int64_t axis) { return indices[axis]; });
}

int64_t tile::getStagingBudget(LaunchOp launch) {
  constexpr int64_t barrierBytes = 1024;
  constexpr int64_t bytesPerWarp = 4096;
  int64_t spare = countSpareBytes(launch) - barrierBytes;
  int64_t stores = llvm::count_if(collect<StoreOp>(launch), [](StoreOp store) {
    return store.getStaged();
  });
  return std::min(spare,
                  bytesPerWarp *
                      std::min<int64_t>(launch.getWarpsAttr().getInt(), 8)) /
         std::max<int64_t>(stores, 1);
}

std::optional<StoreChunks> StoreChunks::plan(const Layout &registers, int inner,
                                             int64_t elementBytes,
                                             int64_t budget) {
  // Along each coordinate: how far one warp's elements run on, and the least
  // part in which every thread has some.
  Coordinates owned(registers.getShape());
  Coordinates least(2, 1);
  for (const Digit &digit : registers.getDigits()) {
    if (digit.isReplicated() || registers.isPadded(digit.dim))
      return std::nullopt;
    if (digit.axis == Axis::Warp)
      owned[digit.dim] = std::min(owned[digit.dim], digit.stride);
    if (digit.axis != Axis::Register)
      least[digit.dim] = std::max(least[digit.dim], digit.stride * digit.size);
  }
  int rows = 1 - inner;
  int64_t columns = registers.getShape()[inner];
  bool warpsShareRows = owned[inner] < columns;
  Chunk chunk{Coordinates(2), Coordinates(2), Coordinates(2)};
  chunk.shape[rows] =
      owned[rows] < registers.getShape()[rows] ? least[rows] : owned[rows];
  if (owned[rows] % kSwizzleRows != 0)
    return std::nullopt;
  chunk.box[rows] = getBoxRows(owned[rows]);
  // A box holds whole groups of lanes, or it would not be found by its corner.
  auto splitsLanes = [&](int dim) {
    return llvm::any_of(registers.getDigitsOfDim(dim), [&](const Digit &digit) {
      return digit.axis == Axis::Lane &&
             chunk.box[dim] % (digit.stride * digit.size) != 0;
    });
  };

  StoreChunks result;
  for (int64_t column = 0; column < columns; column += chunk.shape[inner]) {
    const auto *bytes = llvm::find_if(kPanelWidths, [&](int64_t width) {
      return warpsShareRows ? owned[inner] * elementBytes % width == 0
                            : (columns - column) * elementBytes >= width;
    });
    if (bytes == kPanelWidths.end())
      return std::nullopt;
    chunk.box[inner] = *bytes / elementBytes;
    chunk.shape[inner] = warpsShareRows ? least[inner] : chunk.box[inner];
    if (result.chunks.empty() || result.chunks.back().shape != chunk.shape)
      result.leastBytes += computeProduct(chunk.shape) * elementBytes;
    if (splitsLanes(inner) || splitsLanes(rows) || result.leastBytes > budget)
      return std::nullopt;
    chunk.offsets[inner] = column;
    for (chunk.offsets[rows] = 0;
         chunk.offsets[rows] < registers.getShape()[rows];
         chunk.offsets[rows] += chunk.shape[rows])
      result.chunks.push_back(chunk);
  }
  return result;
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
