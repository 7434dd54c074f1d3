//===- AllocateTmem.cpp - Places buffers in tensor memory -----------------===//

#include "PassSupport.h"
#include "TmemAccumulators.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/SharedMemory.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ALLOCATETMEMPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

static StringRef getDatapathName(int64_t rows) {
  return stringifyDatapath(rows == tmem::kRowsOfD ? Datapath::D : Datapath::F);
}

/// The buffer's layout, in the datapath that is pinned or that its products
/// write.
static FailureOr<Layout> chooseLayout(AllocOp alloc) {
  ArrayRef<int64_t> shape = alloc.getType().getShape();
  std::optional<int64_t> rows;
  if (std::optional<Datapath> pin = alloc.getDatapath())
    rows = pin == Datapath::D ? tmem::kRowsOfD : tmem::kRowsOfF;
  for (Value view : getAliases(alloc)) {
    int64_t m = cast<MemRefType>(view.getType()).getDimSize(0);
    for (Operation *user : view.getUsers()) {
      if (!isa<GemmAsyncOp>(user))
        continue;
      int64_t written = tmem::chooseRows(m);
      if (rows && rows != written)
        return user->emitError()
               << "datapath " << getDatapathName(*rows) << " needs " << *rows
               << " rows, but this product has " << m << " and writes datapath "
               << getDatapathName(written);
      rows = written;
    }
  }
  int64_t height = rows.value_or(tmem::chooseRows(shape[0]));
  if (shape[0] % height != 0 || shape[1] % tmem::kColumnStep != 0)
    return alloc.emitError()
           << "datapath " << getDatapathName(height) << " needs " << height
           << " rows and 8 columns, or multiples, but the buffer is "
           << shape[0] << "x" << shape[1];
  return tmem::getLayout(shape, height);
}

namespace {

/// Replaces the uses of one buffer by ops on addresses.
class Addresser {
public:
  Addresser(AllocOp alloc, const Layout &layout,
            const Instructions &instructions)
      : builder(alloc), layout(LayoutAttr::get(alloc.getContext(), layout)),
        rows(tmem::getRows(layout)), instructions(instructions) {}

  /// Erases the op that defines `view`, and all its users.
  LogicalResult replace(Value view, Value address);

private:
  /// The address of a part of `view`, if the datapath allows that part.
  FailureOr<Value> locate(Operation *op, Value view, Value address,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<int64_t> sizes);
  LogicalResult replaceAccess(Operation *op, const TileWindow &window,
                              Value address);
  LogicalResult replaceUser(Operation *op, Value view, Value address);

  OpBuilder builder;
  LayoutAttr layout;
  int64_t rows;
  const Instructions &instructions;
};

} // namespace

FailureOr<Value> Addresser::locate(Operation *op, Value view, Value address,
                                   ArrayRef<OpFoldResult> offsets,
                                   ArrayRef<int64_t> sizes) {
  Location loc = op->getLoc();
  Type i32 = builder.getI32Type();
  Facts facts;
  for (auto [dim, unit] :
       llvm::enumerate(std::array{rows, tmem::kColumnStep})) {
    Fact offset = facts.get(offsets[dim]);
    int64_t limit = cast<MemRefType>(view.getType()).getShape()[dim];
    StringRef what = dim == 0 ? " rows" : " columns";
    if (sizes[dim] < 1 || sizes[dim] % unit != 0 || !offset.isMultipleOf(unit))
      return op->emitError() << "this slice breaks the layout: in datapath "
                             << getDatapathName(rows)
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
    int64_t columns = dim == 0 ? layout.getValue().getShape()[1] : unit;
    address = builder.createOrFold<arith::AddIOp>(
        loc, address,
        builder.createOrFold<arith::MulIOp>(
            loc, steps, createInteger(builder, loc, i32, columns)));
  }
  return address;
}

LogicalResult Addresser::replaceAccess(Operation *op, const TileWindow &window,
                                       Value address) {
  if (window.dims != Coordinates{0, 1})
    return op->emitError(
        "a tile of tensor memory is a matrix, with its rows first");
  SmallVector<OpFoldResult> offsets(2, builder.getIndexAttr(0));
  llvm::copy(window.indices, offsets.begin());
  Value start = locate(op, window.memref, address, offsets, window.shape)
                    .value_or(Value());
  if (!start)
    return failure();
  llvm::Expected<Layout> registers =
      tmem::getRegisterLayout(window.shape, rows, getWarps(op));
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

LogicalResult Addresser::replaceUser(Operation *op, Value view, Value address) {
  builder.setInsertionPoint(op);
  if (auto load = dyn_cast<LoadOp>(op))
    return replaceAccess(op, load.getWindow(), address);
  if (auto store = dyn_cast<StoreOp>(op))
    return replaceAccess(op, store.getWindow(), address);
  if (auto gemm = dyn_cast<GemmAsyncOp>(op)) {
    TmemGemmOp::create(builder, op->getLoc(), gemm.getA(), Value(), gemm.getB(),
                       address, layout, gemm.getC().getType().getElementType(),
                       instructions.at(op).asArrayRef(), gemm.getTransposeA(),
                       gemm.getTransposeB(), gemm.getClear(), false, nullptr,
                       nullptr, nullptr);
    op->erase();
    return success();
  }
  auto subview = dyn_cast<memref::SubViewOp>(op);
  if (!subview)
    return op->emitOpError("cannot take tensor memory");
  if (!subview.hasUnitStride() || subview.getType().getRank() != 2)
    return op->emitError(
        "this slice breaks the layout: it must be a matrix, without steps");
  Value start = locate(op, view, address, subview.getMixedOffsets(),
                       subview.getStaticSizes())
                    .value_or(Value());
  return start ? replace(subview, start) : failure();
}

LogicalResult Addresser::replace(Value view, Value address) {
  while (!view.use_empty())
    if (failed(replaceUser(*view.user_begin(), view, address)))
      return failure();
  view.getDefiningOp()->erase();
  return success();
}

static LogicalResult allocateTmem(LaunchOp launch) {
  Instructions instructions = moveAccumulatorsToTmem(launch);
  SmallVector<std::pair<AllocOp, int64_t>> buffers;
  std::vector<Layout> layouts;
  for (AllocOp alloc : collect<AllocOp>(launch)) {
    if (!isTmemRef(alloc.getType()))
      continue;
    std::optional<Layout> layout = chooseLayout(alloc);
    if (!layout)
      return failure();
    buffers.emplace_back(alloc, layout->getSize(Axis::Offset));
    layouts.push_back(*layout);
  }
  if (buffers.empty())
    return success();

  Location loc = launch.getLoc();
  llvm::MapVector<Operation *, int64_t> offsets;
  int64_t needed = placeColumns(launch, buffers, offsets);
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
  Value channel =
      ChannelOp::create(builder, loc, builder.getType<ChannelType>(), 1,
                        launch.getWarps(), 1, nullptr);
  Value base = ReserveTmemOp::create(builder, loc, builder.getI32Type(),
                                     mailbox, channel, columns);
  for (auto [buffer, layout] : llvm::zip_equal(buffers, layouts)) {
    AllocOp alloc = buffer.first;
    explainChoice(alloc, "accumulator uses datapath " +
                             getDatapathName(tmem::getRows(layout)));
    builder.setInsertionPoint(alloc);
    Value address = builder.createOrFold<arith::AddIOp>(
        loc, base, createInteger(builder, loc, base.getType(), offsets[alloc]));
    if (failed(Addresser(alloc, layout, instructions).replace(alloc, address)))
      return failure();
  }
  builder.setInsertionPointToEnd(launch.getBody());
  FreeTmemOp::create(builder, loc, mailbox, columns);
  eraseDeadOps(launch);
  return success();
}

namespace {
struct AllocateTmemPass : tile::impl::AllocateTmemPassBase<AllocateTmemPass> {
  void runOnOperation() override {
    if (failed(
            forEachLaunch(getOperation(), Decided::Instructions, allocateTmem)))
      signalPassFailure();
  }
};
} // namespace
