//===- GemmOps.cpp - Matrix products --------------------------------------===//

#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace tile;

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// True if every value of `narrow` is one of `wide`.
static bool holdsEveryValue(Type wide, Type narrow) {
  if (isa<IntegerType>(wide) && isa<IntegerType>(narrow))
    return wide.getIntOrFloatBitWidth() >= narrow.getIntOrFloatBitWidth() &&
           !narrow.isInteger(1);
  auto wideFloat = dyn_cast<FloatType>(wide);
  auto narrowFloat = dyn_cast<FloatType>(narrow);
  return wideFloat && narrowFloat && wideFloat.getWidth() >= 16 &&
         APFloat::isRepresentableBy(narrowFloat.getFloatSemantics(),
                                    wideFloat.getFloatSemantics());
}

template <typename ProductOp>
static LogicalResult verifyProduct(ProductOp op) {
  ShapedType a = op.getA().getType();
  ShapedType b = op.getB().getType();
  ShapedType c = op.getC().getType();
  for (ShapedType type : {a, b, c})
    if (type.getRank() < 2 || !type.hasStaticShape() ||
        llvm::is_contained(type.getShape(), 0))
      return op.emitOpError()
             << "multiplies matrices of static, positive sizes, not " << type;
  ArrayRef<int64_t> batch = c.getShape().drop_back(2);
  for (ShapedType type : {a, b})
    if (type.getShape().drop_back(2) != batch)
      return op.emitOpError()
             << "needs operands with the accumulator's batch sizes, [" << batch
             << "], not " << type;
  if (!batch.empty() && (isTmemRef(a) || isTmemRef(c)))
    return op.emitOpError("cannot take a batch in tensor memory");

  if ((isTmemRef(a) || isTmemRef(c)) &&
      op.getVia().value_or(GemmFamily::Tcgen05) != GemmFamily::Tcgen05)
    return op.emitOpError("can reach tensor memory only via tcgen05");
  if (isTmemRef(a) && op.getTransposeA())
    return op.emitOpError(
        "cannot transpose an A in tensor memory: its rows must lie along K");

  auto getSize = [&](ShapedType type, int dim) {
    return type.getShape().take_back(2)[dim];
  };
  int64_t m = getSize(a, op.getTransposeA());
  int64_t aK = getSize(a, !op.getTransposeA());
  int64_t bK = getSize(b, op.getTransposeB());
  int64_t n = getSize(b, !op.getTransposeB());
  if (aK != bK)
    return op.emitOpError()
           << "operands disagree on K: a is " << m << "x" << aK << " and b is "
           << bK << "x" << n << ", after any transposition";
  if (getSize(c, 0) != m || getSize(c, 1) != n)
    return op.emitOpError()
           << "the product is " << m << "x" << n << ", but the accumulator is "
           << getSize(c, 0) << "x" << getSize(c, 1);
  if (Value mask = op.getMask())
    if (auto type = dyn_cast<ShapedType>(mask.getType());
        type && type.getShape() != a.getShape())
      return op.emitOpError()
             << "needs a mask with the shape of a, "
             << llvm::interleaved(a.getShape(), "x").str() << ", not " << type;

  Type aElement = a.getElementType();
  Type bElement = b.getElementType();
  if (!holdsEveryValue(c.getElementType(), aElement) ||
      !holdsEveryValue(c.getElementType(), bElement))
    return op.emitOpError()
           << "cannot accumulate products of " << aElement << " and "
           << bElement << " in " << c.getElementType()
           << ": the accumulator must hold every value of both";
  if (op.getTf32() && !(aElement.isF32() && bElement.isF32()))
    return op.emitOpError() << "'tf32' needs f32 operands, not " << aElement
                            << " and " << bElement;
  return success();
}

static void addOperandReads(Operation *op, Effects &effects) {
  for (OpOperand &operand : op->getOpOperands())
    if (isa<MemRefType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
}

LogicalResult GemmOp::verify() { return verifyProduct(*this); }

void GemmOp::getEffects(Effects &effects) {
  addOperandReads(*this, effects);
  // Waits count the products in flight, so none may be merged or moved.
  if (getInFlight())
    effects.emplace_back(MemoryEffects::Write::get());
}

LogicalResult GemmAsyncOp::verify() {
  if (getClear() && !isTmemRef(getC().getType()))
    return emitOpError("can 'clear' only an accumulator in tensor memory");
  return verifyProduct(*this);
}

void GemmAsyncOp::getEffects(Effects &effects) {
  addOperandReads(*this, effects);
  if (isTmemRef(getC().getType()))
    effects.emplace_back(MemoryEffects::Write::get(), &getCMutable());
  // Each token is a product of its own, which CSE must not merge with another.
  effects.emplace_back(MemoryEffects::Allocate::get(),
                       getOperation()->getOpResult(0));
}
