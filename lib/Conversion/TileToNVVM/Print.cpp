//===- Print.cpp - Calls of the driver's vprintf --------------------------===//

#include "Lowering.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

static constexpr StringLiteral kVprintf = "vprintf";
/// Every argument is widened to this.
static constexpr int64_t kArgumentBytes = 8;

namespace {

class Printer {
public:
  Printer(PrintOp op, Emitter &emitter)
      : op(op), emitter(emitter), module(op->getParentOfType<ModuleOp>()),
        pointer(LLVM::LLVMPointerType::get(op.getContext())) {}

  void run(ArrayRef<ValueRange> lowered);

private:
  ImplicitLocOpBuilder atModule() {
    return ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), module.getBody());
  }
  Value widen(Value scalar);
  /// The format of a line with that many elements of the tile.
  Value createFormat(int64_t elements);
  Value createBuffer();
  void call(Value format, Value buffer, ValueRange arguments);

  PrintOp op;
  Emitter &emitter;
  ModuleOp module;
  Type pointer;
};

} // namespace

static StringRef getConversion(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type)) ? " %g" : " %lld";
}

Value Printer::widen(Value scalar) {
  Type type = scalar.getType();
  if (!isa<FloatType>(type))
    return emitter.wrap(scalar).get(emitter, 64);
  return type.isF64()
             ? scalar
             : arith::ExtFOp::create(emitter, emitter.getF64Type(), scalar);
}

Value Printer::createFormat(int64_t elements) {
  std::string format;
  for (char letter : op.getLabel())
    format.append(letter == '%' ? 2 : 1, letter);
  for (Type type : op.getScalars().getTypes())
    format += getConversion(type);
  if (Value tile = op.getTile()) {
    if (int rank = getLayout(tile).getRank())
      format +=
          " [" + llvm::join(SmallVector<StringRef>(rank, "%lld"), ", ") + "]";
    for (int64_t i = 0; i < elements; ++i)
      format += getConversion(tile.getType());
  }
  format += {'\n', '\0'};

  ImplicitLocOpBuilder builder = atModule();
  auto text = LLVM::GlobalOp::create(
      builder, LLVM::LLVMArrayType::get(builder.getI8Type(), format.size()),
      /*isConstant=*/true, LLVM::Linkage::Internal,
      "tile_format_" + std::to_string(module.getBody()->getOperations().size()),
      builder.getStringAttr(format), /*alignment=*/1, kGlobalSpace);
  return LLVM::AddrSpaceCastOp::create(
      emitter, pointer, LLVM::AddressOfOp::create(emitter, text));
}

Value Printer::createBuffer() {
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(
      &op->getParentOfType<LLVM::LLVMFuncOp>().front());
  int64_t count = std::ssize(op.getScalars()) + PrintOp::kLineLength +
                  (op.getTile() ? getLayout(op.getTile()).getRank() : 0);
  return LLVM::AllocaOp::create(emitter, pointer, emitter.getI64Type(),
                                emitter.i32(count), kArgumentBytes);
}

void Printer::call(Value format, Value buffer, ValueRange arguments) {
  auto vprintf = module.lookupSymbol<LLVM::LLVMFuncOp>(kVprintf);
  if (!vprintf) {
    ImplicitLocOpBuilder builder = atModule();
    vprintf = LLVM::LLVMFuncOp::create(
        builder, kVprintf,
        LLVM::LLVMFunctionType::get(builder.getI32Type(), {pointer, pointer}));
  }
  for (auto [index, argument] : llvm::enumerate(arguments))
    LLVM::StoreOp::create(
        emitter, widen(argument),
        emitter.addBytes(buffer, static_cast<int64_t>(index) * kArgumentBytes),
        kArgumentBytes);
  LLVM::CallOp::create(emitter, vprintf, ValueRange{format, buffer});
}

/// Layout inference has given each thread whole lines.
void Printer::run(ArrayRef<ValueRange> lowered) {
  Values scalars =
      llvm::map_to_vector(lowered.take_front(op.getScalars().size()),
                          [](ValueRange parts) { return parts.front(); });
  Value buffer = createBuffer();
  Value tile = op.getTile();
  if (!tile) {
    // The warps that share the work come first in a block.
    emitter.when(equals(emitter.getThreadIndex(), 0),
                 [&] { call(createFormat(0), buffer, scalars); });
    emitter.syncWarp();
    return;
  }

  const Layout &layout = getLayout(tile);
  int last = layout.getRank() - 1;
  int64_t rowLength = last < 0 ? 1 : layout.getShape()[last];
  int64_t length = std::min(rowLength, PrintOp::kLineLength);
  Value whole = createFormat(length);
  Value cut =
      rowLength % length == 0 ? whole : createFormat(rowLength % length);
  Values elements = emitter.unpack(lowered.back(), tile.getType());
  Thread thread = emitter.getThread(layout);
  for (ArrayRef<int64_t> line : getVectors(layout, last, length)) {
    Values arguments = scalars;
    Int prints = thread.isFirstReplica(layout);
    Int isWhole = 1;
    for (auto [first, offset, size] :
         llvm::zip_equal(thread.getCoordinates(layout),
                         layout.getCoordinates(Axis::Register, line.front()),
                         layout.getShape())) {
      prints &= first < size - offset;
      isWhole = first < size - offset - length + 1;
      arguments.push_back(emitter.i32(first + offset));
    }
    llvm::append_range(arguments, gather(elements, line));
    emitter.when(prints, [&] {
      call(LLVM::SelectOp::create(emitter, emitter.i1(isWhole), whole, cut),
           buffer, arguments);
    });
    emitter.syncWarp();
  }
}

static void lowerPrint(PrintOp op, Operands<PrintOp> operands,
                       Emitter &emitter) {
  Printer(op, emitter).run(operands.getValues());
}

void tile::addPrintLowerings(Lowerings &lowerings) {
  lowerings.add(lowerPrint);
}
