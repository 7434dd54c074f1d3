//===- Elementwise.cpp - Ops that treat each element alone ----------------===//

#include "Lowering.h"
#include "SharedDivisors.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tile;

namespace {

/// Repeats an `arith` or `math` op for each of a thread's elements.
struct ElementwiseLowering : OpTraitConversionPattern<OpTrait::Elementwise> {
  using OpTraitConversionPattern::OpTraitConversionPattern;

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<ValueRange> operands,
                  ConversionPatternRewriter &rewriter) const override {
    if (!isa<TensorType>(op->getResultTypes().front()))
      return failure();
    Emitter emitter(op->getLoc(), op);
    int64_t count = getLayout(op->getResult(0)).getSize(Axis::Register);
    SmallVector<Values> inputs;
    for (auto [type, lowered] :
         llvm::zip_equal(op->getOperandTypes(), operands))
      inputs.push_back(isa<TensorType>(type)
                           ? emitter.unpack(unbundle(lowered), type)
                           : Values(count, lowered.front()));

    if (std::optional<Values> quotients =
            divideByShared(emitter, op, inputs.front(), inputs.back())) {
      replaceByBundles(op, {emitter.pack(*quotients, op->getResultTypes()[0])},
                       rewriter);
      return success();
    }
    SmallVector<Values> results(op->getNumResults());
    for (int64_t reg : llvm::seq(count)) {
      Operation *scalar = emitter.cloneWithoutRegions(*op);
      for (auto [operand, input] :
           llvm::zip_equal(scalar->getOpOperands(), inputs))
        operand.set(input[reg]);
      for (auto [result, scalars] :
           llvm::zip_equal(scalar->getResults(), results)) {
        result.setType(getElementTypeOrSelf(result));
        scalars.push_back(result);
      }
    }
    for (auto [scalars, type] : llvm::zip_equal(results, op->getResultTypes()))
      scalars = emitter.pack(scalars, type);
    replaceByBundles(op, results, rewriter);
    return success();
  }
};

} // namespace

static Values repeat(Emitter &emitter, Value scalar, Value tile) {
  return emitter.pack(Values(getLayout(tile).getSize(Axis::Register), scalar),
                      tile.getType());
}

/// Puts the bits of a constant's elements in a read-only array, and returns its
/// address.
static Value createTable(Emitter &emitter, Operation *op,
                         DenseElementsAttr elements) {
  auto word = emitter.getIntegerType(8 * getElementBytes(elements.getType()));
  auto bits = llvm::map_to_vector(
      elements.getValues<Attribute>(), [&](Attribute element) {
        auto real = dyn_cast<FloatAttr>(element);
        return (real ? real.getValue().bitcastToAPInt()
                     : cast<IntegerAttr>(element).getValue())
            .zext(word.getWidth());
      });
  auto module = op->getParentOfType<ModuleOp>();
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(op->getLoc(), module.getBody());
  auto table = LLVM::GlobalOp::create(
      builder, LLVM::LLVMArrayType::get(word, bits.size()), /*isConstant=*/true,
      LLVM::Linkage::Internal,
      "tile_constant_" +
          std::to_string(module.getBody()->getOperations().size()),
      DenseElementsAttr::get(RankedTensorType::get({std::ssize(bits)}, word),
                             bits),
      word.getWidth() / 8, kGlobalSpace);
  return LLVM::AddressOfOp::create(emitter, table);
}

static Values lowerConstant(arith::ConstantOp op, Operands<arith::ConstantOp>,
                            Emitter &emitter) {
  auto elements = cast<DenseElementsAttr>(op.getValue());
  if (elements.isSplat())
    return repeat(
        emitter,
        arith::ConstantOp::create(emitter, elements.getSplatValue<TypedAttr>()),
        op);

  const Layout &layout = getLayout(op);
  int64_t bytes = getElementBytes(op.getType());
  Value table = createTable(emitter, op, elements);
  Ints first = emitter.getThread(layout).getCoordinates(layout);
  Values words;
  for (int64_t reg : llvm::seq(layout.getSize(Axis::Register))) {
    Int index;
    for (auto [coordinate, offset, size] :
         llvm::zip_equal(first, layout.getCoordinates(Axis::Register, reg),
                         layout.getShape()))
      index = index * size + clamp(coordinate + offset, 0, size - 1);
    words.push_back(
        LLVM::LoadOp::create(emitter, emitter.getIntegerType(8 * bytes),
                             emitter.addBytes(table, index * bytes), bytes));
  }
  return emitter.pack(emitter.fromWords(words, elements.getElementType()),
                      op.getType());
}

static Values lowerSplat(tensor::SplatOp op, Operands<tensor::SplatOp> operands,
                         Emitter &emitter) {
  return repeat(emitter, operands.getInput().front(), op);
}

/// Every thread holds a tile of rank 0.
static Values lowerExtract(tensor::ExtractOp,
                           Operands<tensor::ExtractOp> operands, Emitter &) {
  return operands.getTensor();
}

/// True of an op directly in a branch, or at any depth in the else arm of one
/// that computes values. The branches between roles compute none.
static bool seldomRuns(Operation *op) {
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (auto branch = dyn_cast<scf::IfOp>(region->getParentOp());
        branch &&
        (branch == op->getParentOp() ||
         (region == &branch.getElseRegion() && branch.getNumResults() > 0)))
      return true;
  return false;
}

static Values lowerIota(IotaOp op, Operands<IotaOp>, Emitter &emitter) {
  const Layout &layout = getLayout(op);
  Type element = op.getType().getElementType();
  // Hoisted out of a loop, the indices of a branch that seldom runs would hold
  // a register each.
  Thread thread =
      seldomRuns(op) ? emitter.rereadThread(layout) : emitter.getThread(layout);
  Int first = thread.getCoordinates(layout)[op.getDim()];
  Values words;
  for (int64_t reg : llvm::seq(layout.getSize(Axis::Register)))
    words.push_back(
        (first + layout.getCoordinates(Axis::Register, reg)[op.getDim()])
            .get(emitter, 8 * getElementBytes(element)));
  return emitter.pack(emitter.fromWords(words, element), op.getType());
}

void tile::addElementwiseLowerings(Lowerings &lowerings) {
  lowerings.patterns.add<ElementwiseLowering>(lowerings.converter,
                                              lowerings.patterns.getContext());
  lowerings.add(lowerConstant);
  lowerings.add(lowerSplat);
  lowerings.add(lowerExtract);
  lowerings.add(lowerIota);
}
