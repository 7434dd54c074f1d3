//===- RepackOperands.cpp - Copies awkward operands once ------------------===//

#include "Dispatch/RepackOperands.h"

#include "Dispatch/AlignmentTest.h"
#include "Dispatch/CopyLaunch.h"
#include "Dispatch/Rereading.h"
#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_REPACKOPERANDSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Repacking reads and writes an operand once, at the speed of memory. It pays
/// if the grid would read it the slow way at least this often.
static constexpr int64_t kLeastReuse = 3;
/// The launch costs more than it saves, unless the operand has this many
/// elements or the grid reads this many of it.
static constexpr int64_t kLeastElements = int64_t{1} << 16;
static constexpr int64_t kLeastElementsRead = int64_t{1} << 17;

namespace {
/// How an operand is to lie in workspace.
struct Packing {
  /// The memref's axes, with the contiguous one last.
  Coordinates order;
  /// That one is not contiguous now.
  bool transposes;
  /// A tile takes no longer pieces of a row.
  int64_t pieceBytes;
};
} // namespace

/// Where products read the buffer that a copy fills, or a part of it.
static SmallVector<OpOperand *> getProductUses(CopyOp copy) {
  SmallVector<OpOperand *> uses;
  for (Value alias : getAliases(copy.getTarget()))
    for (OpOperand &use : alias.getUses())
      if (isa<GemmOp>(use.getOwner()))
        uses.push_back(&use);
  return uses;
}

/// The tile's coordinate along which a product wants the copy's rows to run, if
/// the copy feeds one on tensor cores.
static std::optional<int> getWantedDim(CopyOp copy, int given) {
  for (OpOperand *use : getProductUses(copy)) {
    auto gemm = cast<GemmOp>(use->getOwner());
    int64_t bytes = getElementBytes(copy.getTarget().getType());
    if (bytes > 2 && !gemm.getTf32())
      continue;
    // Tensor cores transpose 16-bit elements, and tcgen05 whole lines of any.
    bool transposes =
        bytes == 2 ||
        (getTarget(copy).hasTensorMemory() &&
         copy.getTileShape()[given] * bytes % kCacheLineBytes == 0);
    return transposes ? given : gemm.getKDim(use->getOperandNumber());
  }
  return std::nullopt;
}

/// True if a loop multiplies the copy's tile many times. Narrow loads of it
/// would hold up all of that.
static bool feedsLoop(CopyOp copy) {
  return llvm::any_of(getProductUses(copy), [&](OpOperand *use) {
    return getLoopDepth(use->getOwner()) > getLoopDepth(copy);
  });
}

static bool isWorthRepacking(CopyOp copy, GridOp grid, Facts &facts) {
  std::optional<double> reads = estimateReads(copy, grid, facts);
  if (!reads || getStages(copy) == 1)
    return false;
  double elements = countElements(getViewedMemRef(copy.getSource()), facts);
  return (feedsLoop(copy) || *reads >= kLeastReuse * elements) &&
         (elements >= kLeastElements || *reads >= kLeastElementsRead);
}

/// True if an operand is odd only in a launch that gives it an odd address, and
/// is the lesser part of what the grid reads. Repacking it then costs little,
/// and lets one kernel serve whichever operand is odd.
static bool isRepackedForOthers(CopyOp copy, GridOp grid, Facts &facts) {
  TypedValue<MemRefType> memref = getViewedMemRef(copy.getSource());
  std::optional<double> reads = estimateReads(copy, grid, facts);
  if (!reads || getRowAlignment(memref, getInnerAxis(memref.getType()),
                                facts) != RowAlignment::UpToAddress)
    return false;
  double others = 0;
  for (CopyOp other : collect<CopyOp>(grid))
    if (other != copy && BufferFill::match(other))
      others += estimateReads(other, grid, facts).value_or(INFINITY);
  return *reads <= others;
}

namespace {
/// Lets a launch take an operand as it is if its rows are aligned after all. A
/// variant is then taken for another argument's sake.
class Bypass {
public:
  Bypass(OpBuilder &outer, Location loc, Value memref, ArrayRef<int64_t> order)
      : builder(loc, outer), test(builder, memref, order.back()), order(order) {
  }

  Value choose(OpFoldResult ifAligned, OpFoldResult otherwise);
  /// The source or `workspace`, whose sizes are `padded` if it is used.
  Value chooseMemRef(Value workspace, ArrayRef<OpFoldResult> padded);
  /// The same for a dense source that lies in workspace just as it is.
  Value chooseAddress(Value workspace);

private:
  Value get(OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
  }
  Value chooseBase(Value workspace) {
    return choose(test.source.getBaseBuffer(),
                  memref::ExtractStridedMetadataOp::create(builder, workspace)
                      .getBaseBuffer());
  }

  ImplicitLocOpBuilder builder;
  AlignmentTest test;
  ArrayRef<int64_t> order;
};
} // namespace

Value Bypass::choose(OpFoldResult ifAligned, OpFoldResult otherwise) {
  Value first = get(ifAligned);
  return builder.createOrFold<arith::SelectOp>(test.isAligned, first,
                                               get(otherwise));
}

Value Bypass::chooseMemRef(Value workspace, ArrayRef<OpFoldResult> padded) {
  SmallVector<OpFoldResult> sizes(padded);
  sizes.back() = getAsOpFoldResult(
      choose(memref::getMixedSize(builder, builder.getLoc(),
                                  test.source.getSource(), order.back()),
             padded.back()));
  SmallVector<OpFoldResult> chosen(sizes.size());
  Value dense = get(builder.getIndexAttr(1));
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    chosen[axis] = getAsOpFoldResult(choose(test.strides[order[axis]], dense));
    dense = builder.createOrFold<arith::MulIOp>(dense, get(padded[axis]));
  }
  chosen.back() = builder.getIndexAttr(1);
  Value base = chooseBase(workspace);
  Value offset = choose(test.source.getOffset(), builder.getIndexAttr(0));
  return memref::AssumeAlignmentOp::create(
      builder,
      memref::ReinterpretCastOp::create(builder, base, OpFoldResult(offset),
                                        sizes, chosen)
          .getResult(),
      kVectorBytes);
}

Value Bypass::chooseAddress(Value workspace) {
  Value source = test.source.getSource();
  Value base = chooseBase(workspace);
  Value view = memref::ReinterpretCastOp::create(
      builder, cast<MemRefType>(source.getType()), base,
      builder.getIndexAttr(0),
      memref::getMixedSizes(builder, builder.getLoc(), source),
      test.source.getConstifiedMixedStrides());
  return memref::AssumeAlignmentOp::create(builder, view, kVectorBytes);
}

/// Has `launch` copy `source` into workspace, in which every row is aligned
/// and padded with zeros. Returns a view of it like `source`, with its axes
/// reordered.
static Value repack(OpBuilder &builder, Location loc, Value source,
                    const Packing &packing, CopyLaunch &launch, Facts &facts) {
  const auto &[order, transposes, pieceBytes] = packing;
  auto type = cast<MemRefType>(source.getType());
  int64_t elementBytes = getElementBytes(type);
  SmallVector<OpFoldResult> sizes =
      applyPermutation(memref::getMixedSizes(builder, loc, source), order);

  // If only its address is odd, an operand keeps its type. The kernel may then
  // be that of the aligned variant.
  RowAlignment alignment = getRowAlignment(source, order.back(), facts);
  bool keepsType = alignment == RowAlignment::UpToAddress && !transposes &&
                   type.getLayout().isIdentity() && llvm::is_sorted(order);

  // No piece straddles a cache line.
  int64_t rowBytes = std::clamp<int64_t>(facts.get(sizes.back()).max,
                                         kVectorBytes / elementBytes,
                                         pieceBytes / elementBytes) *
                     elementBytes;
  Value unit = arith::ConstantIndexOp::create(
      builder, loc,
      static_cast<int64_t>(llvm::PowerOf2Ceil(rowBytes)) / elementBytes);
  SmallVector<OpFoldResult> padded = sizes;
  if (!keepsType)
    padded.back() = getAsOpFoldResult(builder.createOrFold<arith::MulIOp>(
        loc,
        builder.createOrFold<arith::CeilDivUIOp>(
            loc, getValueOrCreateConstantIndexOp(builder, loc, sizes.back()),
            unit),
        unit));
  std::optional<Bypass> bypass;
  SmallVector<OpFoldResult> allocated = padded;
  if (alignment != RowAlignment::Never && !transposes) {
    bypass.emplace(builder, loc, source, order);
    // An empty workspace takes no memory, and its copy no tiles.
    allocated.front() = bypass->choose(builder.getIndexAttr(0), padded.front());
  }
  Value workspace =
      memref::AllocOp::create(builder, loc, allocated, type.getElementType());
  launch.add(builder, loc, source, workspace, order, transposes, facts);
  if (keepsType)
    return bypass->chooseAddress(workspace);
  if (bypass)
    workspace = bypass->chooseMemRef(workspace, padded);

  Value view = createCorner(builder, loc, workspace, sizes);
  view.getDefiningOp()->setDiscardableAttr(kZeroPaddedAttr,
                                           builder.getUnitAttr());
  return view;
}

/// How the memref behind a window suits a product, if it lacks such rows.
static std::optional<Packing> findPacking(CopyOp copy, Facts &facts) {
  TileWindow window = copy.getSourceWindow();
  TypedValue<MemRefType> memref = getViewedMemRef(window.memref);
  bool isRemapped = memref != window.memref;
  int given = WindowAnalysis(window, facts).dim;

  auto findAxis = [&](int dim) {
    return getVectorOfView(
               window, dim,
               std::gcd(window.shape[dim],
                        kVectorBytes / getElementBytes(memref.getType())),
               facts)
        .findAxisOf(dim);
  };
  std::optional<int> wanted = getWantedDim(copy, given);
  if (!wanted)
    return std::nullopt;
  // A view's rows are the pixels of an image more often than not, and no order
  // of the image makes those contiguous.
  if (isRemapped && findAxis(1))
    wanted = 1;
  std::optional<int64_t> inner =
      isRemapped ? findAxis(*wanted) : window.dims[*wanted];
  if (!inner ||
      getRowAlignment(memref, *inner, facts) == RowAlignment::Always ||
      memref.getType().getRank() < 2)
    return std::nullopt;

  // A window that may start anywhere along the new rows would gain nothing.
  if (!isRemapped && *wanted != given &&
      !facts.get(window.getIndex(*inner))
           .isMultipleOf(kVectorBytes / getElementBytes(memref.getType())))
    return std::nullopt;

  Coordinates order;
  for (int64_t axis : llvm::seq(memref.getType().getRank()))
    if (axis != inner && (isRemapped || !llvm::is_contained(window.dims, axis)))
      order.push_back(axis);
  if (!isRemapped)
    order.push_back(window.dims[1 - *wanted]);
  order.push_back(*inner);
  if (!isRemapped)
    return Packing{order, *wanted != given, kCacheLineBytes};
  // A pixel's channels may be few, so they are padded no further than needed.
  return Packing{
      order, *inner != memref.getType().getRank() - 1,
      std::max(kVectorBytes, std::gcd(window.shape[*wanted] *
                                          getElementBytes(memref.getType()),
                                      kCacheLineBytes))};
}

/// The window of `packed`, whose axes are in `order`, that holds the same.
static TileWindow getRepacked(OpBuilder &builder, const TileWindow &window,
                              Value packed, ArrayRef<int64_t> order) {
  if (!isView(window.getType())) {
    SmallVector<int64_t> places = invertPermutationVector(order);
    return {packed, applyPermutation(ArrayRef(window.indices), order),
            window.shape,
            Coordinates{places[window.dims[0]], places[window.dims[1]]}};
  }
  SmallVector<ViewOp> steps;
  for (auto step = window.memref.getDefiningOp<ViewOp>(); step;
       step = step.getSource().getDefiningOp<ViewOp>())
    steps.push_back(step);
  Value view = packed;
  for (ViewOp step : llvm::reverse(steps)) {
    AffineMap map = step.getMap();
    if (view == packed)
      map = AffineMap::get(map.getNumDims(), map.getNumSymbols(),
                           applyPermutation(map.getResults(), order),
                           map.getContext());
    view = ViewOp::create(builder, step.getLoc(), step.getType(), view,
                          step.getSizes(), step.getSymbols(), map);
  }
  return {view, window.indices, window.shape, ArrayRef(window.dims)};
}

static bool canRepack(CopyOp copy, GridOp grid) {
  TileWindow window = copy.getSourceWindow();
  Value memref = getViewedMemRef(window.memref);
  // A copy of overlapping rows would be many times their size.
  return !copy.getVia() && BufferFill::match(copy) &&
         !hasOverlappingRows(cast<MemRefType>(memref.getType())) &&
         (getStages(copy) != 1 || feedsLoop(copy)) &&
         window.shape.size() == 2 && !window.indices.empty() &&
         !copy.getTargetWindow().getDimsAttr() &&
         copy.getTarget().getType().getRank() == 2 &&
         window.getType().getElementType() ==
             getElementTypeOrSelf(copy.getTarget()) &&
         isKnownToHost(memref, grid) && !isWrittenIn(memref, grid);
}

bool tile::isRepackedIfOdd(CopyOp copy, Facts &facts) {
  auto grid = copy->getParentOfType<GridOp>();
  return getTarget(copy).hasCpAsync() && canRepack(copy, grid) &&
         getWantedDim(copy, /*given=*/1) &&
         (isWorthRepacking(copy, grid, facts) ||
          isRepackedForOthers(copy, grid, facts));
}

/// False of a program that is compiled for the arguments of one launch.
static bool hasOtherVariants(func::FuncOp function) {
  Attribute program = function->getAttr(kVariantOfAttr);
  return program &&
         llvm::any_of(function->getBlock()->getOps<func::FuncOp>(),
                      [&](func::FuncOp other) {
                        return other != function &&
                               other->getAttr(kVariantOfAttr) == program;
                      });
}

static void repackOperands(GridOp grid) {
  Facts facts;
  std::map<std::pair<void *, Coordinates>, Value> repacked;
  // A repacked operand could look like less of what the grid reads.
  DenseSet<Operation *> forOthers;
  if (hasOtherVariants(grid->getParentOfType<func::FuncOp>()))
    for (CopyOp copy : collect<CopyOp>(grid))
      if (canRepack(copy, grid) && isRepackedForOthers(copy, grid, facts))
        forOthers.insert(copy);
  CopyLaunch launch;
  for (CopyOp copy : collect<CopyOp>(grid)) {
    TileWindow window = copy.getSourceWindow();
    Value memref = getViewedMemRef(window.memref);
    auto found =
        canRepack(copy, grid) ? findPacking(copy, facts) : std::nullopt;
    if (!found)
      continue;
    if (!forOthers.erase(copy) && !isWorthRepacking(copy, grid, facts)) {
      explainRefusal(
          copy, "operand is not repacked: it is small, or read too few times");
      continue;
    }
    explainChoice(copy, "operand is repacked once into aligned rows");

    const Coordinates &order = found->order;
    OpBuilder builder(grid);
    Value &packed = repacked[{memref.getAsOpaquePointer(), order}];
    if (!packed)
      packed = repack(builder, copy.getLoc(), memref, *found, launch, facts);

    builder.setInsertionPoint(copy);
    inheritCacheHint(CopyOp::create(builder, copy.getLoc(),
                                    getRepacked(builder, window, packed, order),
                                    copy.getTargetWindow(), copy.getFill()),
                     copy);
    copy.erase();
  }
  OpBuilder builder(grid);
  launch.build(builder);
}

namespace {
struct RepackOperandsPass
    : tile::impl::RepackOperandsPassBase<RepackOperandsPass> {
  LogicalResult run(ModuleOp module) override {
    if (getTarget(module).hasCpAsync())
      llvm::for_each(collect<GridOp>(module), repackOperands);
    return success();
  }
};
} // namespace
