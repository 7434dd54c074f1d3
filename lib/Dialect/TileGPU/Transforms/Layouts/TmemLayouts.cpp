//===- TmemLayouts.cpp - Chooses datapaths in tensor memory ---------------===//

#include "Layouts/TmemLayouts.h"

#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Target/TensorMemory.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

static constexpr unsigned kOperandA = 0;
static constexpr unsigned kAccumulator = 2;

AllocOp tile::createTmemBuffer(OpBuilder &builder, Location loc,
                               ShapedType tile) {
  return AllocOp::create(builder, loc,
                         MemRefType::get(tile.getShape(), tile.getElementType(),
                                         MemRefLayoutAttrInterface(),
                                         builder.getAttr<TmemAttr>()));
}

AllocOp tile::getTmemBuffer(Value view) {
  return getRoots(view).front().getDefiningOp<AllocOp>();
}

/// The products that have a view of `buffer` as that operand.
static SmallVector<Operation *> getProducts(AllocOp buffer, unsigned operand) {
  SmallVector<Operation *> products;
  for (Value view : getAliases(buffer))
    for (OpOperand &use : view.getUses())
      if (isa<ProductOpInterface>(use.getOwner()) &&
          use.getOperandNumber() == operand)
        products.push_back(use.getOwner());
  return products;
}

static ArrayRef<int64_t> getProductShape(Operation *product) {
  return cast<ShapedType>(product->getOperand(kAccumulator).getType())
      .getShape();
}

bool tile::isPacked(AllocOp buffer) {
  if (buffer.getType().getElementType().isF16())
    return !getProducts(buffer, kOperandA).empty();
  return getElementBytes(buffer.getType()) < tmem::kCellBytes;
}

static int64_t getRows(Datapath datapath) {
  return datapath == Datapath::D || datapath == Datapath::A ? tmem::kRowsOfD
                                                            : tmem::kRowsOfF;
}

static Datapath getPlainDatapath(int64_t m) {
  return tmem::chooseRows(m) == tmem::kRowsOfD ? Datapath::D : Datapath::F;
}

int64_t tile::countTakenColumns(LaunchOp launch) {
  int64_t columns = 0;
  for (AllocOp buffer : collect<AllocOp>(launch)) {
    MemRefType type = buffer.getType();
    if (!isTmemRef(type))
      continue;
    int64_t rows = getRows(buffer.getDatapath().value_or(Datapath::D));
    for (Value view : getAliases(buffer))
      rows = std::min(
          rows,
          tmem::chooseRows(cast<MemRefType>(view.getType()).getShape()[0]));
    int64_t perCell =
        isPacked(buffer) ? tmem::kCellBytes / getElementBytes(type) : 1;
    columns += type.getNumElements() / rows / perCell;
  }
  for (GemmOp gemm : collect<GemmOp>(launch))
    if (gemm.getVia() == GemmFamily::Tcgen05)
      columns += gemm.getM() / tmem::chooseRows(gemm.getM()) * gemm.getN();
  return columns;
}

static bool takesWholeBuffer(Operation *user) {
  return llvm::TypeSwitch<Operation *, bool>(user)
      .Case<LoadOp, StoreOp>(
          [](auto access) { return access.getWindow().isWhole(); })
      .Default(llvm::IsaPred<GemmAsyncOp>);
}

/// F leaves half the lanes idle. E fills them, and a pair makes B of it. But E
/// allows fewer slices.
static bool prefersTwoByTwo(AllocOp buffer, ArrayRef<Operation *> products) {
  ArrayRef<int64_t> shape = buffer.getType().getShape();
  if (products.size() != 1 ||
      tmem::chooseStationaryColumns(shape[1]) != shape[1])
    return false;
  auto gemm = cast<GemmAsyncOp>(products.front());
  auto launch = gemm->getParentOfType<LaunchOp>();
  return llvm::all_of(buffer->getUsers(), takesWholeBuffer) &&
         collect<GemmAsyncOp>(launch).size() == 1 &&
         findProducedCopy(gemm.getA()) &&
         !llvm::errorToBool(
             findPairDim(gemm, gemm.getB(), PairFit::Nearly).takeError()) &&
         !llvm::errorToBool(tmem::getRegisterLayout(
                                shape, tmem::getTwoByTwoLayout(shape, shape[1]),
                                getWarps(gemm))
                                .takeError());
}

/// The datapath that is pinned, or that the buffer's products write.
static FailureOr<Datapath> chooseDatapath(AllocOp buffer,
                                          ArrayRef<Operation *> products) {
  std::optional<Datapath> datapath = buffer.getDatapath();
  for (Operation *product : products) {
    int64_t m = getProductShape(product)[0];
    if (datapath && getRows(*datapath) != tmem::chooseRows(m))
      return product->emitError()
             << "datapath " << stringifyDatapath(*datapath) << " needs "
             << getRows(*datapath) << " rows, but this product has " << m
             << " and writes datapath "
             << stringifyDatapath(getPlainDatapath(m));
    datapath = datapath.value_or(getPlainDatapath(m));
  }
  if (!buffer.getDatapath() && datapath == Datapath::F &&
      prefersTwoByTwo(buffer, products))
    return Datapath::E;
  return datapath.value_or(getPlainDatapath(buffer.getType().getDimSize(0)));
}

/// The width of the instructions that write a buffer in datapath E or B.
static FailureOr<int64_t> chooseSpan(AllocOp buffer, Datapath datapath,
                                     ArrayRef<Operation *> products) {
  int64_t n = products.empty() ? buffer.getType().getDimSize(1)
                               : getProductShape(products.front())[1];
  for (Operation *product : products)
    if (getProductShape(product)[1] != n)
      return product->emitError()
             << "datapath " << stringifyDatapath(datapath)
             << " needs products of one width, but this one has "
             << getProductShape(product)[1] << " columns and another " << n;
  if (datapath == Datapath::B) {
    if (n % (2 * tmem::kColumnStep) == 0 && n <= tmem::kMostColumns)
      return n;
    return buffer.emitError()
           << "datapath B needs a multiple of 16 columns up to 256, not " << n;
  }
  if (int64_t span = tmem::chooseStationaryColumns(n))
    return span;
  return buffer.emitError()
         << "datapath E needs a multiple of 64 columns, not " << n;
}

static FailureOr<Layout> chooseLayout(AllocOp buffer,
                                      const TmemLayouts &accumulators) {
  ArrayRef<int64_t> shape = buffer.getType().getShape();
  int64_t elementBytes = getElementBytes(buffer.getType());
  SmallVector<Operation *> writers = getProducts(buffer, kAccumulator);
  SmallVector<Operation *> readers = getProducts(buffer, kOperandA);
  bool isOperand = isPacked(buffer) || (writers.empty() && !readers.empty());
  if (isOperand && !readers.empty() && !buffer.getDatapath()) {
    AllocOp sum = getTmemBuffer(readers.front()->getOperand(kAccumulator));
    return tmem::getOperandLayout(shape, accumulators.lookup(sum).getValue(),
                                  elementBytes);
  }

  std::optional<Datapath> datapath = chooseDatapath(buffer, writers);
  if (!datapath)
    return failure();
  Layout layout = tmem::getLayout(shape, getRows(*datapath));
  if (datapath == Datapath::E || datapath == Datapath::B) {
    // An operand's rows are repeated, rather than cut in two.
    std::optional<int64_t> span = 2;
    if (!isOperand)
      span = chooseSpan(buffer, *datapath, writers);
    if (!span)
      return failure();
    layout = tmem::getTwoByTwoLayout(shape, *span);
  }
  return isOperand ? tmem::getOperandLayout(shape, layout, elementBytes)
                   : layout;
}

FailureOr<TmemLayouts> tile::chooseTmemLayouts(LaunchOp launch) {
  // An operand follows its accumulator.
  SmallVector<AllocOp> buffers;
  for (bool accumulates : {true, false})
    for (AllocOp buffer : collect<AllocOp>(launch))
      if (isTmemRef(buffer.getType()) &&
          accumulates != getProducts(buffer, kAccumulator).empty())
        buffers.push_back(buffer);
  TmemLayouts layouts;
  for (AllocOp buffer : buffers) {
    std::optional<Layout> layout = chooseLayout(buffer, layouts);
    if (!layout)
      return failure();
    ArrayRef<int64_t> shape = layout->getShape();
    int64_t rows = tmem::getRows(*layout);
    int64_t columns = tmem::getColumnStep(*layout);
    if (shape[0] % rows != 0 || shape[1] % columns != 0)
      return buffer.emitError()
             << "datapath "
             << (buffer.getDatapath() ? stringifyDatapath(*buffer.getDatapath())
                                      : tmem::getDatapathName(*layout))
             << " needs " << rows << " rows and " << columns
             << " columns, or multiples, but the buffer is " << shape[0] << "x"
             << shape[1];
    layouts[buffer] = LayoutAttr::get(buffer.getContext(), *layout);
  }
  return layouts;
}
