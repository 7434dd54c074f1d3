//===- CheckProgram.cpp - Refuses what cannot be compiled -----------------===//

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/Transforms/ExpandIndexOps.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_CHECKPROGRAMPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

static bool isSupportedScalar(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 4U, 8U, 16U, 32U, 64U},
                              type.getIntOrFloatBitWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type,
             Float8E4M3FNType, Float8E5M2Type>(type);
}

static LogicalResult checkTileShape(Operation *op, ArrayRef<int64_t> shape) {
  std::optional<int64_t> elements = 1;
  for (int64_t size : shape) {
    if (size < 1)
      return op->emitError("a tile needs static, positive sizes");
    elements = elements ? llvm::checkedMul(*elements, size) : elements;
  }
  if (!elements || *elements > kMaxTileElements ||
      std::ssize(shape) > kMaxTileRank)
    return op->emitError() << "a tile has at most " << kMaxTileElements
                           << " elements, and rank at most " << kMaxTileRank;
  return success();
}

static LogicalResult checkType(Operation *op, Type type) {
  if (isa<TokenType>(type))
    return success();
  if (!isSupportedScalar(getElementTypeOrSelf(type)) ||
      (isa<ShapedType>(type) && !isa<RankedTensorType, MemRefType>(type)))
    return op->emitError() << "tile programs have no type " << type;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return checkTileShape(op, tensor.getShape());
  auto memref = dyn_cast<MemRefType>(type);
  if (memref &&
      (!memref.isStrided() || memref.getElementType().isIndex() ||
       !(isGlobalMemRef(type) || isSharedMemRef(type) || isTmemRef(type))))
    return op->emitError() << "a memref must be strided, global or shared, and "
                              "of integers or floats, unlike "
                           << type;
  if (isSharedMemRef(type) &&
      llvm::any_of(memref.getStridesAndOffset().first,
                   [](int64_t stride) { return stride < 1; }))
    return op->emitError("a view of shared memory needs constant, positive "
                         "steps");
  return success();
}

/// A shared memref must come from buffers that are still in scope, and that
/// agree on the coordinates which its strides refer to.
static LogicalResult checkBuffers(Operation *op, Value memref) {
  SmallVector<Value> roots = getRoots(memref);
  for (Value root : roots) {
    if (!root.getDefiningOp<AllocOp>())
      return op->emitError("shared memory comes only from tile.alloc");
    if (!root.getParentRegion()->isAncestor(memref.getParentRegion()) ||
        op->isProperAncestor(root.getDefiningOp()))
      return op->emitError("a shared buffer cannot leave the region that "
                           "allocates it");
    if (root.getType() != roots.front().getType())
      return op->emitError()
             << "chooses between buffers of different types, " << root.getType()
             << " and " << roots.front().getType();
  }
  return success();
}

static LogicalResult checkTensorMemory(Operation *op) {
  const Target &target = getTarget(op);
  if (!target.hasTensorMemory())
    return op->emitError() << "tensor memory needs sm_100, not " << target.name;
  if (!isa<AllocOp, memref::SubViewOp>(op))
    return op->emitError(
        "tensor memory comes only from tile.alloc and memref.subview: to "
        "choose a buffer, compute a subview's offset");
  return success();
}

/// The compiler must see all of a view's maps where it is used.
static LogicalResult checkViews(Operation *op) {
  if (auto view = dyn_cast<ViewOp>(op);
      view && view.getType().getElementType().isInteger(4))
    return op->emitOpError("cannot remap i4, whose elements share bytes");
  if (isa<ViewOp, CopyOp, LoadOp, StoreOp, memref::LoadOp, memref::StoreOp,
          memref::DimOp>(op) ||
      llvm::none_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                    [](Value value) {
                      return isView(value.getType()) ||
                             getLocatedAttr(value.getType());
                    }))
    return success();
  return op->emitOpError(
      "cannot take or make a view: one comes from tile.view, "
      "and is copied, loaded, stored or viewed again");
}

/// True if converting a constant to `type` changes it by no more than a
/// rounding.
static bool canHold(Type type, Attribute constant) {
  auto integer = dyn_cast<IntegerAttr>(constant);
  unsigned bits = type.getIntOrFloatBitWidth();
  if (integer && type.isInteger())
    return integer.getValue().isSignedIntN(bits) ||
           integer.getValue().isIntN(bits);
  APFloat value = integer ? APFloat(integer.getValue().signedRoundToDouble())
                          : cast<FloatAttr>(constant).getValue();
  bool isInexact = false;
  if (type.isInteger()) {
    llvm::APSInt converted(bits, /*isUnsigned=*/false);
    return value.convertToInteger(converted, APFloat::rmTowardZero,
                                  &isInexact) != APFloat::opInvalidOp;
  }
  APFloat::fltCategory category = value.getCategory();
  value.convert(cast<FloatType>(type).getFloatSemantics(),
                APFloat::rmNearestTiesToEven, &isInexact);
  return value.isFinite() || value.getCategory() == category;
}

/// A constant that pads a tile must survive the conversion that makes it a
/// fill, and an infinite one also that of a copy.
static LogicalResult checkFill(Operation *op) {
  Value fill = llvm::TypeSwitch<Operation *, Value>(op)
                   .Case<LoadOp, CopyOp, GatherOp, GatherCopyOp>(
                       [](auto read) { return read.getFill(); })
                   .Default(Value());
  if (!fill)
    return success();
  Type type = fill.getType();
  Operation *conversion = fill.getDefiningOp();
  auto copy = dyn_cast<CopyOp>(op);
  if (isa_and_present<arith::TruncFOp, arith::TruncIOp, arith::SIToFPOp,
                      arith::FPToSIOp>(conversion))
    fill = conversion->getOperand(0);
  else if (copy &&
           isa<Float8E4M3FNType>(copy.getTarget().getType().getElementType()) &&
           (matchPattern(fill, m_PosInfFloat()) ||
            matchPattern(fill, m_NegInfFloat())))
    type = copy.getTarget().getType().getElementType();
  Attribute constant;
  if (!matchPattern(fill, m_Constant(&constant)) || canHold(type, constant))
    return success();
  InFlightDiagnostic error = op->emitError()
                             << type << " cannot hold the fill value ";
  if (auto real = dyn_cast<FloatAttr>(constant))
    return error << llvm::formatv("{0:e}", real.getValueAsDouble()).str();
  return error << cast<IntegerAttr>(constant).getInt();
}

/// Each thread runs a combiner on its own elements.
static bool canStandInCombiner(Operation *op) {
  return isa<YieldOp>(op) ||
         (isa_and_present<arith::ArithDialect, math::MathDialect>(
              op->getDialect()) &&
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>));
}

static LogicalResult checkInnerGrid(GridOp inner) {
  if (!isa<GridOp>(inner->getParentOp()) || inner->getNextNode())
    return inner.emitOpError(
        "can stand inside another grid only as its last op");
  if (inner.getWarps() || inner->hasAttr(kOccupancyAttr) ||
      inner->hasAttr(kClusterAttr))
    return inner.emitOpError(
        "takes its warps, occupancy and cluster from the outermost grid");
  for (Operation &op : llvm::drop_end(*inner->getBlock()))
    if (!mayPrecedeInnerGrid(op))
      return op.emitOpError(
          "cannot stand before an inner grid, where memory is only read");
  return success();
}

static LogicalResult checkPlace(Operation *op) {
  bool inGrid = op->getParentOfType<GridOp>() != nullptr;
  if (isa<func::CallOp>(op))
    return op->emitError("cannot inline this call: a helper needs a body, and "
                         "must not be recursive");
  if (auto inner = dyn_cast<GridOp>(op); inner && inGrid)
    return checkInnerGrid(inner);
  if (inGrid ? isHostOp(op) : isDeviceOp(op))
    return op->emitOpError() << "must stand " << (inGrid ? "outside" : "inside")
                             << " a tile.grid";
  if (isa<CombineOp, AssociativeScanOp>(op->getParentOp()) &&
      !canStandInCombiner(op))
    return op->emitOpError("cannot stand in a combiner, which holds only arith "
                           "and math ops on scalars");
  return checkHints(op);
}

static LogicalResult checkOp(Operation *op) {
  bool inGrid = op->getParentOfType<GridOp>() != nullptr;
  if (failed(checkViews(op)) || failed(checkFill(op)))
    return failure();

  for (Value result : op->getResults()) {
    if (failed(checkType(op, result.getType())) ||
        (isTmemRef(result.getType()) && failed(checkTensorMemory(op))) ||
        (isSharedMemRef(result.getType()) && failed(checkBuffers(op, result))))
      return failure();
    if (!inGrid && op->getNumRegions() > 0 && isa<TensorType>(result.getType()))
      return op->emitError("control flow outside a grid cannot carry tiles");
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && isa<TensorType>(constant.getType()) &&
      !isa<DenseElementsAttr>(constant.getValue()))
    return op->emitOpError("must give a tile's elements as dense<...>");
  if (isa<arith::ArithDialect>(op->getDialect()) && !isa<arith::SelectOp>(op) &&
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<MemRefType>))
    return op->emitOpError("cannot make a memref");
  if (auto alloc = dyn_cast<AllocOp>(op))
    return checkTileShape(op, alloc.getType().getShape());
  if (auto loop = dyn_cast<scf::ForOp>(op))
    if (std::optional<APInt> step = loop.getConstantStep();
        step &&
        (step->isZero() || (step->isNegative() && !loop.getUnsignedCmp())))
      return op->emitOpError("needs a positive step");
  if (auto copy = dyn_cast<CopyOp>(op))
    return checkTileShape(op, copy.getTileShape());
  if (isa<GemmOp, GemmAsyncOp>(op) &&
      llvm::product_of(
          cast<ShapedType>(op->getOperandTypes()[0]).getShape().drop_back(2)) >
          kMaxBatch)
    return op->emitOpError() << "multiplies at most " << kMaxBatch
                             << " matrices at once: use a loop for more";
  if (auto extract = dyn_cast<tensor::ExtractOp>(op);
      extract && !extract.getIndices().empty())
    return op->emitOpError("takes only a tile of rank 0: reduce it first");
  if (auto dim = dyn_cast<memref::DimOp>(op);
      dim && (inGrid || isView(dim.getSource().getType())) &&
      static_cast<uint64_t>(dim.getConstantIndex().value_or(-1)) >=
          static_cast<uint64_t>(
              cast<ShapedType>(dim.getSource().getType()).getRank()))
    return op->emitOpError("needs a constant that names an axis");
  return success();
}

static LogicalResult checkFunction(func::FuncOp function) {
  if (function.isExternal() || !function.getBody().hasOneBlock() ||
      function.getNumResults() != 0)
    return function.emitError("a program is one block that returns nothing");
  for (Type type : function.getArgumentTypes()) {
    if (!type.isIntOrIndexOrFloat() &&
        (!isGlobalMemRef(type) || cast<MemRefType>(type).getMemorySpace()))
      return function.emitError()
             << "arguments are global memrefs and scalars, not " << type;
    if (failed(checkType(function, type)))
      return failure();
  }
  // Outer ops come first: the text may not hold their terminators.
  if (function.getBody()
          .walk<WalkOrder::PreOrder>(
              [](Operation *op) -> WalkResult { return checkPlace(op); })
          .wasInterrupted())
    return failure();
  // Types that flow through a region op are checked where they are defined.
  return failure(
      function.getBody()
          .walk([](Operation *op) -> WalkResult { return checkOp(op); })
          .wasInterrupted());
}

namespace {
struct CheckProgramPass : tile::impl::CheckProgramPassBase<CheckProgramPass> {
  using Base::Base;

  LogicalResult run(ModuleOp module) override {
    llvm::Expected<const Target &> target = Target::lookup(arch);
    if (!target)
      return emitError(module.getLoc()) << llvm::toString(target.takeError());
    auto name = StringAttr::get(&getContext(), target->name);
    // The pass may run again on its own output.
    if (module->getAttr(kArchAttr) == name)
      module->removeAttr(kArchAttr);
    // The canonicaliser never runs: it merges roundings, which changes results.
    OpPassManager inliner(ModuleOp::getOperationName());
    inliner.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    if (failed(checkSource(module, /*maySpecialize=*/true)))
      return failure();
    expandIndexOps(module);
    if (failed(runPipeline(inliner, module)))
      return failure();
    module->setAttr(kArchAttr, name);
    // What is left of a helper is refused where it is called.
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic() && failed(checkFunction(function)))
        return failure();
    return success();
  }
};
} // namespace
