//===- AllocateTmem.cpp - Places buffers in tensor memory -----------------===//

#include "Layouts/TmemLayouts.h"
#include "Memory/TmemAccumulators.h"
#include "PassSupport.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ALLOCATETMEMPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {

/// Replaces the uses of tensor memory by ops on addresses.
class Addresser {
public:
  Addresser(LaunchOp launch, const TmemLayouts &layouts,
            const Instructions &instructions)
      : builder(launch), layouts(layouts), instructions(instructions) {}

  void place(AllocOp buffer, Value address) { addresses[buffer] = address; }
  /// Takes the ops in order, after their buffers have been placed.
  LogicalResult replace(Operation *op);

private:
  LayoutAttr getBufferLayout(Value view) const {
    return layouts.lookup(getTmemBuffer(view));
  }
  /// The address of a part of `view`, if the datapath allows that part.
  FailureOr<Value> locate(Operation *op, Value view,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<int64_t> sizes);
  LogicalResult replaceAccess(Operation *op, const TileWindow &window);
  LogicalResult replaceProduct(GemmAsyncOp gemm);

  OpBuilder builder;
  const TmemLayouts &layouts;
  const Instructions &instructions;
  DenseMap<Value, Value> addresses;
};

} // namespace

FailureOr<Value> Addresser::locate(Operation *op, Value view,
                                   ArrayRef<OpFoldResult> offsets,
                                   ArrayRef<int64_t> sizes) {
  Location loc = op->getLoc();
  Type i32 = builder.getI32Type();
  const Layout &layout = getBufferLayout(view).getValue();
  Value address = addresses.at(view);
  Facts facts;
  for (auto [dim, unit] : llvm::enumerate(
           std::array{tmem::getRows(layout), tmem::getColumnStep(layout)})) {
    Fact offset = facts.get(offsets[dim]);
    int64_t limit = cast<MemRefType>(view.getType()).getShape()[dim];
    StringRef what = dim == 0 ? " rows" : " columns";
    if (sizes[dim] < 1 || sizes[dim] % unit != 0 || !offset.isMultipleOf(unit))
      return op->emitError() << "this slice breaks the layout: in datapath "
                             << tmem::getDatapathName(layout)
                             << " it must have a static size, and start and "
                                "end on multiples of "
                             << unit << what;
    if (offset.min < 0 || offset.max > limit - sizes[dim])
      return op->emitError()
             << "this slice of tensor memory is not known to lie inside its "
             << limit << what;
    Value start = offset.getValue()
                      ? createInteger(builder, loc, i32, offset.min)
                      : arith::IndexCastOp::create(builder, loc, i32,
                                                   cast<Value>(offsets[dim]));
    Value steps = builder.createOrFold<arith::DivUIOp>(
        loc, start, createInteger(builder, loc, i32, unit));
    Coordinates step(2, 0);
    step[dim] = unit;
    int64_t columns = layout.locate(step)[Axis::Offset];
    address = builder.createOrFold<arith::AddIOp>(
        loc, address,
        builder.createOrFold<arith::MulIOp>(
            loc, steps, createInteger(builder, loc, i32, columns)));
  }
  return address;
}

LogicalResult Addresser::replaceAccess(Operation *op,
                                       const TileWindow &window) {
  if (window.dims != Coordinates{0, 1})
    return op->emitError(
        "a tile of tensor memory is a matrix, with its rows first");
  SmallVector<OpFoldResult> offsets(2, builder.getIndexAttr(0));
  llvm::copy(window.indices, offsets.begin());
  Value start =
      locate(op, window.memref, offsets, window.shape).value_or(Value());
  if (!start)
    return failure();
  LayoutAttr layout = getBufferLayout(window.memref);
  llvm::Expected<Layout> registers =
      tmem::getRegisterLayout(window.shape, layout.getValue(), getWarps(op));
  if (!registers)
    return op->emitError() << "cannot reach tensor memory: "
                           << llvm::toString(registers.takeError());

  Location loc = op->getLoc();
  if (auto store = dyn_cast<StoreOp>(op)) {
    TmemStoreOp::create(
        builder, loc, convertLayout(builder, loc, store.getValue(), *registers),
        start, layout);
  } else {
    Type type = op->getResult(0).getType();
    Value tile = TmemLoadOp::create(builder, loc, withLayout(type, *registers),
                                    start, layout);
    op->replaceAllUsesWith(ConvertLayoutOp::create(builder, loc, type, tile));
  }
  op->erase();
  return success();
}

LogicalResult Addresser::replaceProduct(GemmAsyncOp gemm) {
  LayoutAttr layout = getBufferLayout(gemm.getC());
  const Layout &sum = layout.getValue();
  Coordinates instruction(instructions.at(gemm).asArrayRef());
  if (tmem::isTwoByTwo(sum))
    instruction[1] = tmem::getColumnStep(sum);

  Value a = gemm.getA();
  bool isShared = isSharedMemRef(a.getType());
  LayoutAttr aLayout = isShared ? LayoutAttr() : getBufferLayout(a);
  if (aLayout && aLayout.getValue() !=
                     tmem::getOperandLayout(aLayout.getValue().getShape(), sum,
                                            getElementBytes(a.getType())))
    return gemm.emitError()
           << "an A in tensor memory must lie in its accumulator's datapath, "
           << tmem::getDatapathName(sum) << ", but this one "
           << (tmem::isTwoByTwo(sum) && tmem::isTwoByTwo(aLayout.getValue())
                   ? "is itself cut in two as an accumulator"
                   : "lies in " +
                         tmem::getDatapathName(aLayout.getValue()).str());
  TmemGemmOp::create(
      builder, gemm.getLoc(), isShared ? a : Value(), addresses.lookup(a),
      gemm.getB(), addresses.at(gemm.getC()), layout,
      gemm.getC().getType().getElementType(), instruction, gemm.getTransposeA(),
      gemm.getTransposeB(), gemm.getClear(), /*alone=*/false,
      isShared ? TypeAttr() : TypeAttr::get(a.getType()), aLayout,
      getTmemBuffer(gemm.getC()).getDatapathAttr());
  gemm.erase();
  return success();
}

LogicalResult Addresser::replace(Operation *op) {
  if (llvm::none_of(op->getOperandTypes(), isTmemRef))
    return success();
  builder.setInsertionPoint(op);
  if (auto load = dyn_cast<LoadOp>(op))
    return replaceAccess(op, load.getWindow());
  if (auto store = dyn_cast<StoreOp>(op))
    return replaceAccess(op, store.getWindow());
  if (auto gemm = dyn_cast<GemmAsyncOp>(op))
    return replaceProduct(gemm);
  auto subview = dyn_cast<memref::SubViewOp>(op);
  if (!subview)
    return op->emitOpError("cannot take tensor memory");
  if (!subview.hasUnitStride() || subview.getType().getRank() != 2)
    return op->emitError(
        "this slice breaks the layout: it must be a matrix, without steps");
  Value start = locate(op, subview.getSource(), subview.getMixedOffsets(),
                       subview.getStaticSizes())
                    .value_or(Value());
  addresses[subview] = start;
  return success(start != nullptr);
}

/// True of a buffer in a loop with several products. One of those can overlap
/// the use of another's result only in other columns.
static bool wantsOwnColumns(AllocOp buffer) {
  auto isHot = [](Operation *op) { return !isCold(op); };
  return buffer->getParentOfType<LaunchOp>().getPersistent() &&
         llvm::any_of(buffer->getUsers(), [&](Operation *user) {
           auto loop = user->getParentOfType<scf::ForOp>();
           return loop && isHot(user) &&
                  llvm::count_if(collect<GemmAsyncOp>(loop), isHot) > 1;
         });
}

static LogicalResult allocateTmem(LaunchOp launch) {
  Instructions instructions = moveAccumulatorsToTmem(launch);
  std::optional<TmemLayouts> layouts = chooseTmemLayouts(launch);
  if (!layouts || layouts->empty())
    return success(layouts.has_value());
  SmallVector<std::pair<AllocOp, int64_t>> buffers;
  for (auto [alloc, layout] : *layouts)
    buffers.emplace_back(alloc, layout.getValue().getSize(Axis::Offset));

  Location loc = launch.getLoc();
  llvm::MapVector<Operation *, int64_t> offsets;
  SmallVector<AllocOp> apart =
      llvm::filter_to_vector(llvm::make_first_range(buffers), wantsOwnColumns);
  int64_t needed = placeColumns(launch, buffers, apart, offsets);
  if (needed * launch.getBlocksPerSmAttr().getInt() > tmem::kColumns)
    needed = placeColumns(launch, buffers, /*apart=*/{}, offsets);
  if (needed > tmem::kColumns)
    return emitError(loc) << "this grid needs " << needed
                          << " columns of tensor memory, but the limit is "
                          << tmem::kColumns;
  auto columns = std::max(tmem::kLeastColumns,
                          static_cast<int64_t>(llvm::PowerOf2Ceil(needed)));
  explainChoice(launch,
                "grid uses " + Twine(columns) + " columns of tensor memory");

  auto builder = OpBuilder::atBlockBegin(launch.getBody());
  Value mailbox = createBuffer(builder, loc, {1}, builder.getI32Type());
  // A product may still run when its next iteration starts.
  Value channel = ChannelOp::create(
      builder, loc,
      2 * std::max<int64_t>(std::ssize(collect<GemmAsyncOp>(launch)), 1),
      launch.getWarpsAttr().getInt());
  Value base = ReserveTmemOp::create(builder, loc, builder.getI32Type(),
                                     mailbox, channel, columns);
  Addresser addresser(launch, *layouts, instructions);
  for (auto [alloc, layout] : *layouts) {
    explainChoice(
        alloc, Twine(isPacked(alloc) ? "packed operand" : "accumulator") +
                   " uses datapath " +
                   (alloc.getDatapath() && !isPacked(alloc)
                        ? stringifyEnum(*alloc.getDatapath())
                        : StringRef(tmem::getDatapathName(layout.getValue()))));
    builder.setInsertionPoint(alloc);
    addresser.place(alloc, builder.createOrFold<arith::AddIOp>(
                               loc, base,
                               createInteger(builder, loc, base.getType(),
                                             offsets[alloc])));
  }
  for (Operation *op : collect<Operation *>(launch))
    if (failed(addresser.replace(op)))
      return failure();
  builder.setInsertionPointToEnd(launch.getBody());
  FreeTmemOp::create(builder, loc, mailbox, columns);
  eraseDeadOps(launch);
  return success();
}

namespace {
struct AllocateTmemPass : tile::impl::AllocateTmemPassBase<AllocateTmemPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, allocateTmem);
  }
};
} // namespace
