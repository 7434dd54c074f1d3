//===- PermuteSums.cpp - Feeds one product to the next in place -----------===//

#include "Layouts/PermuteSums.h"

#include "PassSupport.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

/// True if elementwise ops and control flow make the tile of an accumulator.
static bool comesFromProduct(Value tile) {
  llvm::SetVector<Value> reached;
  reached.insert(tile);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    if (auto gemm = dyn_cast_if_present<GemmOp>(op);
        gemm && gemm.getVia() != GemmFamily::Fma)
      return true;
    if (op && op->hasTrait<OpTrait::Elementwise>())
      reached.insert_range(
          llvm::make_filter_range(op->getOperands(), [](Value operand) {
            return isa<TensorType>(operand.getType());
          }));
    else
      reached.insert_range(getOrigins(reached[next]));
  }
  return false;
}

/// The use through which B leaves the registers, if only this product sees it.
static OpOperand *findTileOfB(GemmOp gemm) {
  Value b = gemm.getB();
  if (isa<TensorType>(b.getType()))
    return &gemm.getBMutable();
  if (!b.getDefiningOp<AllocOp>() || !b.hasNUses(2))
    return nullptr;
  for (Operation *user : b.getUsers())
    if (auto store = dyn_cast<StoreOp>(user);
        store && store.getWindow().isWhole() && !store.getDims() &&
        !BufferFill::match(store) && store.getValue().getType().getRank() == 2)
      return &store.getValueMutable();
  return nullptr;
}

/// Writes the low part of a coordinate in three `digits`, most significant
/// first, and swaps the first two.
static void swapDigits(OpOperand &use, int dim, ArrayRef<int64_t> digits) {
  ImplicitLocOpBuilder builder(use.getOwner()->getLoc(), use.getOwner());
  auto type = cast<RankedTensorType>(use.get().getType());
  Coordinates shape(type.getShape());
  shape[dim] /= llvm::product_of(digits);
  shape.insert(shape.begin() + dim + 1, digits.begin(), digits.end());
  Value tile = ReshapeOp::create(builder, type.clone(shape), use.get());
  auto order = llvm::to_vector(llvm::seq(std::ssize(shape)));
  std::swap(order[dim + 1], order[dim + 2]);
  std::swap(shape[dim + 1], shape[dim + 2]);
  tile = TransposeOp::create(builder, type.clone(shape), tile, order);
  use.set(ReshapeOp::create(builder, type, tile));
}

void tile::permuteSums(LaunchOp launch) {
  // Four lanes share a row of an accumulator, with two neighbours each. In A
  // they have one each of 32 bits, or four of 8.
  static constexpr int64_t ofWords[] = {4, 2, 1};
  static constexpr int64_t ofBytes[] = {2, 4, 2};
  for (GemmOp gemm : collect<GemmOp>(launch)) {
    Type a = gemm.getA().getType();
    int64_t bytes = getElementBytes(a);
    if ((gemm.getVia() != GemmFamily::Mma &&
         gemm.getVia() != GemmFamily::Wgmma) ||
        !isa<TensorType>(a) || getLayoutAttr(a) || gemm.getTransposeA() ||
        (bytes != 1 && bytes != 4))
      continue;
    OpOperand *b = findTileOfB(gemm);
    if (!b || getLayoutAttr(b->get().getType()) ||
        !comesFromProduct(gemm.getA()))
      continue;
    explainChoice(gemm, "K is permuted, so that A stays in its threads");
    ArrayRef<int64_t> digits = bytes == 1 ? ofBytes : ofWords;
    swapDigits(gemm.getAMutable(), gemm.getKDim(0), digits);
    swapDigits(*b, gemm.getKDim(1), digits);
  }
}
