//===- PlanEmitter.cpp - Turns host functions into launch plans -----------===//

#include "PlanEmitter.h"

#include "HostViews.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "tile/Compiler/Facts.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Compiler/HostArithmetic.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;
using plan::Operator;
using plan::Slot;

namespace {

using Slots = SmallVector<Slot>;

class VariantEmitter {
public:
  explicit VariantEmitter(plan::Variant &variant) : variant(variant) {}

  LogicalResult emitFunction(func::FuncOp function, const plan::Entry &entry);

private:
  LogicalResult emitBlock(Block &block);
  /// Emits a block, then assigns what it yields to `targets`.
  LogicalResult emitBlock(Block &block, ArrayRef<Slot> targets);
  LogicalResult emitOp(Operation *op);
  LogicalResult emitIf(scf::IfOp op);
  LogicalResult emitFor(scf::ForOp op);
  LogicalResult emitWhile(scf::WhileOp op);
  void emitSelect(arith::SelectOp op);
  void emitAlloc(memref::AllocOp op);
  void emitDealloc(memref::DeallocOp op);
  void emitDim(memref::DimOp op);
  void emitAssert(cf::AssertOp op);
  template <typename MapOp>
  plan::EncodeMap startMap(MapOp op);
  void emitTensorMap(TensorMapOp op);
  void emitIm2colMap(Im2colMapOp op);
  void emitLaunch(CallKernelOp op);
  void emitShare(ShareLoopOp op);
  /// The result of an op that makes one view of another.
  std::optional<HostView> emitView(Operation *op);

  Slot getScalar(Value value) { return slots.at(value).front(); }
  HostView getView(Value value) { return HostView::unpack(slots.at(value)); }
  /// The view of a memref that a kernel is about to access.
  HostView getLiveView(Value value);
  Slots getScalars(ArrayRef<OpFoldResult> values);
  /// The slots of all the values, one after another.
  Slots flatten(ValueRange values);
  void define(ValueRange values, ArrayRef<Slot> flat);
  Slots createSlots(TypeRange types);

  plan::Variant &variant;
  StepBuilder builder{variant};
  ViewBuilder views{builder};
  /// One slot for a scalar, and a packed `HostView` for a memref.
  DenseMap<Value, Slots> slots;
  DenseMap<Value, uint32_t> tensorMaps;
  /// For the address of each workspace, whether it has not been released yet.
  DenseMap<Slot, Slot> isLive;
};

} // namespace

static size_t getNumSlots(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? 2 + (2 * memref.getRank()) : 1;
}

static bool hasMemRef(TypeRange types) {
  return llvm::any_of(types, llvm::IsaPred<MemRefType>);
}

Slots VariantEmitter::getScalars(ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector(values, [&](OpFoldResult value) {
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return builder.getConstant(*constant);
    return getScalar(cast<Value>(value));
  });
}

Slots VariantEmitter::flatten(ValueRange values) {
  Slots flat;
  for (Value value : values)
    llvm::append_range(flat, slots.at(value));
  return flat;
}

void VariantEmitter::define(ValueRange values, ArrayRef<Slot> flat) {
  for (Value value : values) {
    Slots own(flat.take_front(getNumSlots(value.getType())));
    flat = flat.drop_front(own.size());
    if (auto type = dyn_cast<MemRefType>(value.getType()))
      own = views.adopt(HostView::unpack(own), type).pack();
    slots[value] = own;
  }
}

Slots VariantEmitter::createSlots(TypeRange types) {
  Slots created;
  for (Type type : types)
    std::generate_n(std::back_inserter(created), getNumSlots(type),
                    [&] { return builder.createSlot(); });
  return created;
}

LogicalResult VariantEmitter::emitFunction(func::FuncOp function,
                                           const plan::Entry &entry) {
  variant.name = function.getName();
  variant.facts = getRequiredFacts(function);
  variant.numSlots = entry.getFirstSlot(entry.arguments.size());
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    auto own = llvm::to_vector(
        llvm::seq(entry.getFirstSlot(index), entry.getFirstSlot(index + 1)));
    auto type = dyn_cast<MemRefType>(argument.getType());
    slots[argument] = type ? views.getArgument(type, own).pack() : own;
  }
  if (!function.getBody().hasOneBlock())
    return function.emitError("a program has one block, and branches with scf");
  return emitBlock(function.front());
}

LogicalResult VariantEmitter::emitBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    if (failed(emitOp(&op)))
      return failure();
  return success();
}

LogicalResult VariantEmitter::emitBlock(Block &block, ArrayRef<Slot> targets) {
  if (failed(emitBlock(block)))
    return failure();
  builder.assign(targets, flatten(block.getTerminator()->getOperands()));
  return success();
}

LogicalResult VariantEmitter::emitIf(scf::IfOp op) {
  plan::If step{getScalar(op.getCondition())};
  Slots results = createSlots(op.getResultTypes());
  for (auto [region, steps] : {std::pair(&op.getThenRegion(), &step.then),
                               std::pair(&op.getElseRegion(), &step.otherwise)})
    if (!region->empty() &&
        failed(builder.buildInto(*steps, [&, region = region] {
          return emitBlock(region->front(), results);
        })))
      return failure();
  builder.setLocation({});
  builder.append(std::move(step));
  define(op.getResults(), results);
  return success();
}

LogicalResult VariantEmitter::emitFor(scf::ForOp op) {
  ElementType type = *getRuntimeType(op.getInductionVar().getType());
  Operator less = op.getUnsignedCmp() ? Operator::LessU : Operator::Less;
  Slot lower = getScalar(op.getLowerBound());
  Slot upper = getScalar(op.getUpperBound());
  Slot stride = getScalar(op.getStep());
  builder.check(builder.compute(less, {builder.getConstant(0), stride}, type),
                "a loop's step must be positive, but it is {}", {stride});

  plan::Loop step{.condition = builder.createSlot(),
                  .carriesBuffers = hasMemRef(op.getResultTypes())};
  Slot index = builder.createSlot();
  Slots carried = createSlots(op.getResultTypes());
  builder.assign({step.condition, index},
                 {builder.compute(less, {lower, upper}, type), lower});
  builder.assign(carried, flatten(op.getInitArgs()));
  define(op.getInductionVar(), index);
  define(op.getRegionIterArgs(), carried);
  define(op.getResults(), carried);
  if (failed(builder.buildInto(step.body, [&] {
        if (failed(emitBlock(*op.getBody(), carried)))
          return failure();
        // Comparing the next index with the bound would miss an overflow.
        Slot left = builder.compute(Operator::Sub, {upper, index}, type);
        builder.assign({step.condition, index},
                       {builder.compute(Operator::LessU, {stride, left}, type),
                        builder.compute(Operator::Add, {index, stride}, type)});
        return success();
      })))
    return failure();
  builder.setLocation({});
  builder.append(std::move(step));
  return success();
}

LogicalResult VariantEmitter::emitWhile(scf::WhileOp op) {
  plan::Loop step{.carriesBuffers = hasMemRef(op.getInits().getTypes())};
  Slots carried = createSlots(op.getInits().getTypes());
  builder.assign(carried, flatten(op.getInits()));
  define(op.getBeforeArguments(), carried);
  if (failed(builder.buildInto(step.test,
                               [&] { return emitBlock(*op.getBeforeBody()); })))
    return failure();

  step.condition = getScalar(op.getConditionOp().getCondition());
  Slots passed = flatten(op.getConditionOp().getArgs());
  define(op.getAfterArguments(), passed);
  define(op.getResults(), passed);
  if (failed(builder.buildInto(
          step.body, [&] { return emitBlock(*op.getAfterBody(), carried); })))
    return failure();
  builder.setLocation({});
  builder.append(std::move(step));
  return success();
}

void VariantEmitter::emitSelect(arith::SelectOp op) {
  Slots chosen;
  for (auto [a, b] : llvm::zip_equal(slots.at(op.getTrueValue()),
                                     slots.at(op.getFalseValue())))
    chosen.push_back(builder.select(getScalar(op.getCondition()), a, b));
  define(op.getResult(), chosen);
}

void VariantEmitter::emitAlloc(memref::AllocOp op) {
  Slots sizes = getScalars(op.getMixedSizes());
  Slot address = builder.createSlot();
  builder.append(plan::Allocate{
      address, static_cast<uint32_t>(getElementBytes(op.getType())),
      ArrayRef(sizes).vec()});
  define(op.getResult(), views.getDense(address, sizes).pack());
  isLive[address] = builder.createSlot();
  builder.assign(isLive[address], builder.getConstant(-1));
}

void VariantEmitter::emitDealloc(memref::DeallocOp op) {
  Slot address = getView(op.getMemref()).base;
  builder.append(plan::Release{address});
  if (isLive.contains(address))
    builder.assign(isLive[address], builder.getConstant(0));
}

HostView VariantEmitter::getLiveView(Value value) {
  HostView view = getView(value);
  if (isLive.contains(view.base))
    builder.check(isLive[view.base], "this uses workspace that is released");
  return view;
}

void VariantEmitter::emitDim(memref::DimOp op) {
  Slots sizes = getView(op.getSource()).sizes;
  Slot axis = getScalar(op.getIndex());
  builder.check(builder.compute(Operator::LessU,
                                {axis, builder.getConstant(std::ssize(sizes))}),
                "the memref has no axis {}", {axis});
  Slot size = builder.getConstant(0);
  for (int64_t candidate = 0; candidate < std::ssize(sizes); ++candidate)
    size = builder.select(builder.equal(axis, builder.getConstant(candidate)),
                          sizes[candidate], size);
  define(op.getResult(), size);
}

void VariantEmitter::emitAssert(cf::AssertOp op) {
  auto comparison = op.getArg().getDefiningOp<arith::CmpIOp>();
  if (comparison && op->hasAttr(kNamesValuesAttr))
    builder.check(getScalar(op.getArg()), op.getMsg(),
                  flatten(comparison.getOperands()));
  else
    builder.check(getScalar(op.getArg()), "assertion failed: " + op.getMsg());
}

template <typename MapOp>
plan::EncodeMap VariantEmitter::startMap(MapOp op) {
  HostView view = getLiveView(op.getMemref());
  MemRefType type = op.getMemref().getType();
  plan::EncodeMap step{.result = variant.numTensorMaps++,
                       .address = views.getAddress(view, type),
                       .elementBytes =
                           static_cast<uint32_t>(getElementBytes(type)),
                       .swizzleBytes = static_cast<uint32_t>(op.getSwizzle())};
  for (int64_t axis : op.getAxes())
    step.sizes.push_back(view.sizes[axis]);
  for (int64_t axis : op.getAxes().drop_front())
    step.strides.push_back(view.strides[axis]);
  tensorMaps[op.getResult()] = step.result;
  return step;
}

void VariantEmitter::emitTensorMap(TensorMapOp op) {
  plan::EncodeMap step = startMap(op);
  step.box.assign(op.getBox().begin(), op.getBox().end());
  step.isWritten = op.getWritten();
  step.hasWideAtoms = op.getWideAtoms();
  if (op.getAdds())
    step.sumType = getRuntimeType(op.getMemref().getType().getElementType());
  builder.append(std::move(step));
}

void VariantEmitter::emitIm2colMap(Im2colMapOp op) {
  plan::EncodeMap step = startMap(op);
  Im2colWindow<Slot> window{
      .channelsPerPixel = static_cast<uint32_t>(op.getBox()[0]),
      .pixelsPerColumn = static_cast<uint32_t>(op.getBox()[1])};
  step.traversalStrides.assign(step.sizes.size(), 1);
  for (auto [axis, lower, upper, stride] :
       llvm::enumerate(op.getLower(), op.getUpper(), op.getSteps())) {
    window.lower.push_back(builder.getConstant(lower));
    window.upper.push_back(getScalar(upper));
    step.traversalStrides[axis + 1] = stride;
  }
  step.im2col = window;
  builder.append(std::move(step));
}

void VariantEmitter::emitLaunch(CallKernelOp op) {
  plan::Launch step{.kernel = op.getKernel().getLeafReference().str(),
                    .blocks = getScalar(op.getBlocks()),
                    .block = {static_cast<uint32_t>(op.getThreads()),
                              static_cast<uint32_t>(op.getSharedBytes()),
                              static_cast<uint32_t>(op.getClusterSize())},
                    .isPersistent = op.getPersistent(),
                    .startsEarly = op.getStartsEarly()};
  auto passDynamic = [&](ArrayRef<Slot> values, ArrayRef<int64_t> inType) {
    for (auto [slot, value] : llvm::zip_equal(values, inType))
      if (ShapedType::isDynamic(value))
        step.parameters.push_back({slot});
  };
  for (Value argument : op.getArguments()) {
    Type type = argument.getType();
    if (isa<TensorMapType>(type)) {
      step.parameters.push_back({tensorMaps.at(argument), sizeof(TensorMap)});
    } else if (auto memref = dyn_cast<MemRefType>(type)) {
      HostView view = getLiveView(argument);
      step.parameters.push_back({views.getAddress(view, memref)});
      passDynamic(view.sizes, memref.getShape());
      passDynamic(view.strides, memref.getStridesAndOffset().first);
    } else {
      Slot slot = getScalar(argument);
      if (type.isInteger(1))
        slot = builder.compute(Operator::ConvertU, slot, ElementType::I1);
      step.parameters.push_back(
          {slot, static_cast<uint32_t>(getElementBytes(type))});
    }
  }
  builder.append(std::move(step));
}

void VariantEmitter::emitShare(ShareLoopOp op) {
  plan::Share step{.tiles = getScalar(op.getTiles()),
                   .trips = getScalar(op.getTrips()),
                   .residentBlocks = getScalar(op.getResidentBlocks()),
                   .scope = static_cast<SharingScope>(op.getScope()),
                   .sharedTiles = builder.createSlot(),
                   .ranges = builder.createSlot(),
                   .time = builder.createSlot()};
  for (auto [slot, cost] : llvm::zip_equal(step.costs, op.getCosts()))
    slot = builder.getConstant(cost);
  Slot unused = builder.getConstant(0);
  define(op.getResults(), {step.sharedTiles, step.ranges, unused, unused});
  builder.append(step);
}

std::optional<HostView> VariantEmitter::emitView(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<HostView>>(op)
      .Case([&](memref::SubViewOp op) {
        return views.slice(
            getView(op.getSource()), getScalars(op.getMixedOffsets()),
            getScalars(op.getMixedSizes()), getScalars(op.getMixedStrides()),
            op.getDroppedDims());
      })
      .Case(
          [&](memref::AssumeAlignmentOp op) { return getView(op.getMemref()); })
      .Case([&](BytesOp op) {
        return views.getBytes(getView(op.getSource()), op.getAxis());
      })
      .Case([&](memref::CastOp op) {
        HostView view = getView(op.getSource());
        views.checkCast(view, cast<MemRefType>(op.getType()));
        return view;
      })
      .Case([&](memref::ReinterpretCastOp op) {
        HostView view{getView(op.getSource()).base,
                      getScalars(op.getMixedOffsets()).front(),
                      getScalars(op.getMixedSizes()),
                      getScalars(op.getMixedStrides())};
        for (Slot size : view.sizes)
          builder.check(builder.less(builder.getConstant(-1), size),
                        "a view cannot have the size {}", {size});
        return view;
      })
      .Case([&](memref::CollapseShapeOp op) {
        return views.collapse(getView(op.getSrc()),
                              op.getReassociationIndices());
      })
      .Case([&](memref::ExpandShapeOp op) {
        return views.expand(getView(op.getSrc()), op.getReassociationIndices(),
                            getScalars(op.getMixedOutputShape()));
      })
      .Case([&](memref::TransposeOp op) {
        HostView view = getView(op.getIn());
        view.sizes = applyPermutationMap<Slot>(op.getPermutation(), view.sizes);
        view.strides =
            applyPermutationMap<Slot>(op.getPermutation(), view.strides);
        return view;
      })
      .Default(std::nullopt);
}

static bool isHostType(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (memref && !(isGlobalMemRef(type) && memref.isStrided()))
    return false;
  return getRuntimeType(memref ? memref.getElementType() : type).has_value();
}

/// Every value but a tensor map has slots, once its op has passed this check.
static LogicalResult checkTypes(Operation *op) {
  if (isa<TensorMapOp, Im2colMapOp, CallKernelOp>(op))
    return success();
  for (TypeRange types :
       {TypeRange(op->getOperands()), TypeRange(op->getResults())})
    for (Type type : types)
      if (!isHostType(type))
        return op->emitError()
               << "a value of type " << type << " cannot exist outside a grid";
  auto alloc = dyn_cast<memref::AllocOp>(op);
  if (alloc && (!alloc.getType().getLayout().isIdentity() ||
                alloc.getAlignment() > plan::kWorkspaceAlignment))
    return op->emitError() << "workspace is dense, row-major and aligned to "
                           << plan::kWorkspaceAlignment << " bytes";
  return success();
}

LogicalResult VariantEmitter::emitOp(Operation *op) {
  if (failed(checkTypes(op)))
    return failure();
  builder.setLocation(formatLocation(op->getLoc()));
  if (std::optional<HostView> view = emitView(op)) {
    define(op->getResults(), view->pack());
    return success();
  }

  LogicalResult result = success();
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](scf::IfOp op) { result = emitIf(op); })
      .Case([&](scf::ForOp op) { result = emitFor(op); })
      .Case([&](scf::WhileOp op) { result = emitWhile(op); })
      .Case([&](arith::SelectOp op) { emitSelect(op); })
      .Case([&](memref::AllocOp op) { emitAlloc(op); })
      .Case([&](memref::DimOp op) { emitDim(op); })
      .Case([&](TensorMapOp op) { emitTensorMap(op); })
      .Case([&](Im2colMapOp op) { emitIm2colMap(op); })
      .Case([&](CallKernelOp op) { emitLaunch(op); })
      .Case([&](ShareLoopOp op) { emitShare(op); })
      .Case([&](MultiprocessorsOp op) {
        define(op.getResult(), builder.createSlot());
        builder.append(plan::CountMultiprocessors{getScalar(op)});
      })
      .Case([&](cf::AssertOp op) { emitAssert(op); })
      .Case([&](memref::DeallocOp op) { emitDealloc(op); })
      .Case([&](memref::ExtractAlignedPointerAsIndexOp op) {
        define(op.getResult(), getView(op.getSource()).base);
      })
      .Case([&](memref::ExtractStridedMetadataOp op) {
        // A view of rank 0 comes first, then the offset, sizes and strides.
        Slots flat = slots.at(op.getSource());
        flat.insert(flat.begin() + 1, builder.getConstant(0));
        define(op.getResults(), flat);
      })
      .Case([&](ub::PoisonOp op) {
        define(op.getResult(),
               Slots(getNumSlots(op.getType()), builder.getConstant(0)));
      })
      .Default([&](Operation *op) {
        FailureOr<Slots> results =
            buildArithmetic(builder, op, flatten(op->getOperands()));
        if (succeeded(results))
          define(op->getResults(), *results);
        else
          result = op->emitError()
                   << "'" << op->getName() << "' cannot run outside a grid";
      });
  return result;
}

LogicalResult tile::emitVariants(ModuleOp module, plan::Entry &entry) {
  for (auto function : module.getOps<func::FuncOp>()) {
    auto program = function->getAttrOfType<StringAttr>(kVariantOfAttr);
    if (program && program.getValue() == entry.name &&
        failed(VariantEmitter(entry.variants.emplace_back())
                   .emitFunction(function, entry)))
      return failure();
  }
  if (entry.variants.empty())
    return module.emitError() << "no variant of '" << entry.name << "' is left";
  return success();
}
