//===- SwapProducts.cpp - Computes products as their transposes -----------===//
//
// An instruction of the tensor cores has 16 or 64 rows, but as few as 8
// columns. So c + a * b with few rows becomes c^T + b^T * a^T.
//
// A transpose only renames registers, but later passes must see an accumulator
// go straight round its loop. So every tile that is tied to the accumulator, by
// control flow or by elementwise ops, is transposed where it
// stands, and `tile.transpose` is left only at the edge of that set.
//
//===----------------------------------------------------------------------===//

#include "tile/Dialect/TileGPU/Transforms/SwapProducts.h"

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SWAPPRODUCTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

bool tile::isBetterSwapped(const Target &target, ProductTypes types, int64_t m,
                           int64_t n, int64_t k, int64_t warps) {
  constexpr int64_t groupWarps = 4;
  constexpr int64_t groupRows = 64;
  constexpr int64_t leastColumns = 8;
  // Volta's instruction is square, and takes no transposed first operand.
  if (!target.hasLdmatrix())
    return false;
  // tcgen05 takes the types and the steps along K that wgmma does.
  std::optional<MatrixInstruction> wide =
      MatrixInstruction::getWgmma(types, leastColumns);
  auto suitsWarpgroups = [&](int64_t rows, int64_t columns) {
    if (!(target.hasWgmma() || target.hasTensorMemory()) || !wide ||
        k % wide->getK() != 0 || warps % groupWarps != 0 ||
        rows % groupRows != 0)
      return false;
    int64_t groups = target.hasWgmma() ? warps / groupWarps : 1;
    int64_t sideBySide = groups / std::gcd(groups, rows / groupRows);
    return columns % (leastColumns * sideBySide) == 0;
  };
  if (suitsWarpgroups(m, n) || suitsWarpgroups(n, m))
    return !suitsWarpgroups(m, n);
  std::vector<MatrixInstruction> mmas =
      MatrixInstruction::getMmas(target, types, /*bAlongK=*/true);
  return !mmas.empty() && m < mmas.front().getM() && m <= leastColumns &&
         n > leastColumns;
}

/// A program that pins a layout means it for the tile as it is.
static bool isFreeMatrix(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.getRank() == 2 && !type.getEncoding();
}

static RankedTensorType getTransposedType(Value matrix) {
  auto type = cast<RankedTensorType>(matrix.getType());
  return type.clone({type.getDimSize(1), type.getDimSize(0)});
}

static Value createTranspose(OpBuilder &builder, Location loc, Value matrix) {
  return TransposeOp::create(builder, loc, getTransposedType(matrix), matrix,
                             ArrayRef<int64_t>{1, 0});
}

/// The transpose of a tile, made afresh where that takes no data.
static Value transpose(Value matrix) {
  OpBuilder builder(matrix.getContext());
  builder.setInsertionPointAfterValue(matrix);
  Location loc = matrix.getLoc();
  RankedTensorType type = getTransposedType(matrix);
  if (SplatElementsAttr splat; matchPattern(matrix, m_Constant(&splat)))
    return arith::ConstantOp::create(builder, loc, splat.resizeSplat(type));
  if (auto splat = matrix.getDefiningOp<tensor::SplatOp>())
    return tensor::SplatOp::create(builder, loc, type, splat.getInput(),
                                   ValueRange());
  if (auto iota = matrix.getDefiningOp<IotaOp>())
    return IotaOp::create(builder, loc, type, 1 - iota.getDim());
  if (auto spread = matrix.getDefiningOp<BroadcastOp>())
    return BroadcastOp::create(builder, loc, type, spread.getSource(),
                               1 - spread.getDim());
  return createTranspose(builder, loc, matrix);
}

/// The products that make another's operand, and those others. Registers can
/// only be an A, so a swap would send that tile through shared memory.
static DenseSet<Operation *> findChainedProducts(GridOp grid) {
  DenseSet<Operation *> chained;
  for (GemmOp gemm : collect<GemmOp>(grid)) {
    llvm::SetVector<Value> inputs;
    inputs.insert_range(std::array<Value, 2>{gemm.getA(), gemm.getB()});
    for (size_t next = 0; next < inputs.size(); ++next) {
      Value input = inputs[next];
      if (!isa<TensorType>(input.getType()))
        continue;
      Operation *op = input.getDefiningOp();
      inputs.insert_range(getOrigins(input));
      if (isa_and_present<GemmOp>(op))
        chained.insert_range(std::array<Operation *, 2>{op, gemm});
      else if (op && op->getNumRegions() == 0)
        inputs.insert_range(op->getOperands());
    }
  }
  return chained;
}

static const char *findObstacle(GemmOp gemm) {
  if (gemm.getMask() && isa<TensorType>(gemm.getMask().getType()))
    return "only the first operand can have a mask";
  auto sum = gemm.getC().getDefiningOp<LoadOp>();
  if (isTmemRef(gemm.getA().getType()) ||
      (sum && isTmemRef(sum.getSource().getType())))
    return "the program has put it in tensor memory";
  if (!isFreeMatrix(gemm))
    return "its layout is pinned";
  return nullptr;
}

static SmallVector<GemmOp> chooseProducts(GridOp grid) {
  constexpr int64_t usualWarps = 4;
  SmallVector<GemmOp> chosen;
  DenseSet<Operation *> chained = findChainedProducts(grid);
  for (GemmOp gemm : collect<GemmOp>(grid)) {
    auto hint = gemm->getAttrOfType<BoolAttr>(kSwapAttr);
    gemm->removeAttr(kSwapAttr);
    std::optional<ProductTypes> types = getProductTypes(gemm);
    if (hint ? !hint.getValue()
             : gemm.getVia() || chained.contains(gemm) || !types ||
                   !isBetterSwapped(getTarget(grid), *types, gemm.getM(),
                                    gemm.getN(), gemm.getK(),
                                    grid.getWarps().value_or(usualWarps)))
      continue;
    if (const char *obstacle = findObstacle(gemm)) {
      explainRefusal(gemm, Twine("product is not swapped: ") + obstacle);
      continue;
    }
    explainChoice(gemm, "product is computed as its transpose");
    chosen.push_back(gemm);
  }
  return chosen;
}

/// Exchanges A and B. A product reads either way round, so it takes in the
/// transposes before it.
static void swapOperands(GemmOp gemm) {
  std::array<Value, 2> operands = {gemm.getB(), gemm.getA()};
  std::array isTransposed = {!gemm.getTransposeB(), !gemm.getTransposeA()};
  for (unsigned number : {0, 1}) {
    while (auto op = operands[number].getDefiningOp<TransposeOp>()) {
      if (!isFreeMatrix(op))
        break;
      isTransposed[number] ^= op.getOrder().front() == 1;
      operands[number] = op.getSource();
    }
    gemm->setOperand(number, operands[number]);
  }
  gemm.setTransposeA(isTransposed[0]);
  gemm.setTransposeB(isTransposed[1]);
}

/// The parts of a split sum lie as the accumulator does, and are added in bands
/// of the stored tile's rows. So the epilogue is transposed too, for wide loads
/// of the parts, unless it has so few rows that a band has most of them anyway.
static constexpr int64_t kFewRows = 16;

namespace {
class Swapper {
public:
  Swapper(GridOp grid, ArrayRef<GemmOp> products);
  void run();

private:
  void tie(OpOperand &operand, Value tile);
  void tieResults(Operation *op);
  void findTransposed();
  bool wantsTransposed(OpOperand &use) const;
  void transposeInPlace(Value tile);

  GridOp grid;
  ArrayRef<GemmOp> products;
  /// The operands that must lie as a tile does, and the reverse.
  DenseMap<Value, SmallVector<OpOperand *>> inputs;
  DenseMap<OpOperand *, SmallVector<Value>> outputs;
  llvm::SetVector<Value> transposed;
  bool turnsEpilogue = false;
};
} // namespace

void Swapper::tie(OpOperand &operand, Value tile) {
  if (!isFreeMatrix(tile))
    return;
  inputs[tile].push_back(&operand);
  outputs[&operand].push_back(tile);
}

void Swapper::tieResults(Operation *op) {
  if (auto merge = dyn_cast<MergeOp>(op)) {
    Block &body = merge.getRegion().front();
    for (OpResult result : op->getResults()) {
      unsigned number = result.getResultNumber();
      for (Value tile : {Value(result), Value(body.getArgument(number)),
                         Value(body.getArgument(op->getNumResults() + number))})
        for (Operation *giver : {op, body.getTerminator()})
          tie(giver->getOpOperand(number), tile);
    }
    return;
  }
  SmallVector<Value> defined(op->getResults());
  for (Region &region : op->getRegions())
    llvm::append_range(defined, region.getArguments());
  for (Value tile : llvm::make_filter_range(defined, isFreeMatrix))
    for (OpOperand *operand : getIncomingOperands(tile))
      tie(*operand, tile);
}

Swapper::Swapper(GridOp grid, ArrayRef<GemmOp> products)
    : grid(grid), products(products) {
  DenseSet<Operation *> loops;
  for (GemmOp gemm : products) {
    tie(gemm.getCMutable(), gemm);
    loops.insert(gemm->getParentOfType<LoopLikeOpInterface>());
    turnsEpilogue |= gemm.getM() > kFewRows;
  }
  auto followsAccumulator = [&](Operation *op) {
    while ((op = op->getParentOp()) != grid)
      if (isa<MergeOp>(op) || loops.contains(op))
        return true;
    return turnsEpilogue;
  };
  auto isFree = [](Value value) {
    return !isa<TensorType>(value.getType()) || isFreeMatrix(value);
  };
  grid.getBody()->walk([&](Operation *op) {
    if (op->getNumRegions() > 0)
      return tieResults(op);
    if (op->hasTrait<OpTrait::Elementwise>() && followsAccumulator(op) &&
        llvm::all_of(op->getOperands(), isFree) &&
        llvm::all_of(op->getResults(), isFreeMatrix))
      for (OpOperand &operand : op->getOpOperands())
        if (isFreeMatrix(operand.get()))
          for (Value result : op->getResults())
            tie(operand, result);
  });
}

void Swapper::findTransposed() {
  for (GemmOp gemm : products)
    transposed.insert(gemm);
  for (size_t next = 0; next < transposed.size(); ++next) {
    Value tile = transposed[next];
    for (OpOperand *input : inputs.lookup(tile)) {
      transposed.insert_range(outputs.lookup(input));
      if (inputs.contains(input->get()))
        transposed.insert(input->get());
    }
    for (OpOperand &use : tile.getUses())
      transposed.insert_range(outputs.lookup(&use));
  }
}

bool Swapper::wantsTransposed(OpOperand &use) const {
  auto tied = outputs.find(&use);
  return tied != outputs.end() && transposed.contains(tied->second.front());
}

/// Other users get the tile as it was.
void Swapper::transposeInPlace(Value tile) {
  tile.setType(getTransposedType(tile));
  Value original;
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(tile.getUses()))) {
    if (wantsTransposed(*use))
      continue;
    if (auto reduction = dyn_cast<ReduceOp>(use->getOwner())) {
      reduction.setDim(1 - reduction.getDim());
      continue;
    }
    if (auto store = dyn_cast<StoreOp>(use->getOwner());
        store && turnsEpilogue && isGlobalMemRef(store.getTarget().getType())) {
      TileWindow window = store.getWindow();
      std::ranges::reverse(window.dims);
      store.setDimsAttr(window.getDimsAttr());
      continue;
    }
    if (!original) {
      OpBuilder builder(tile.getContext());
      builder.setInsertionPointAfterValue(tile);
      original = createTranspose(builder, tile.getLoc(), tile);
    }
    use->set(original);
  }
}

void Swapper::run() {
  findTransposed();
  llvm::SetVector<OpOperand *> entering;
  for (Value tile : transposed)
    for (OpOperand *input : inputs.lookup(tile))
      if (!transposed.contains(input->get()))
        entering.insert(input);
  DenseMap<Value, Value> transposes;
  for (OpOperand *input : entering) {
    Value &made = transposes[input->get()];
    if (!made)
      made = transpose(input->get());
    input->set(made);
  }
  for (Value tile : transposed)
    transposeInPlace(tile);
  llvm::for_each(products, swapOperands);
  eraseDeadOps(grid);
}

namespace {
struct SwapProductsPass : tile::impl::SwapProductsPassBase<SwapProductsPass> {
  LogicalResult run(ModuleOp module) override {
    for (GridOp grid : collect<GridOp>(module))
      if (SmallVector<GemmOp> products = chooseProducts(grid);
          !products.empty())
        Swapper(grid, products).run();
    return success();
  }
};
} // namespace
