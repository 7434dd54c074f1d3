//===- MakeVariants.cpp - Copies programs for the facts that help ---------===//

#include "CopyFamilies.h"
#include "PassSupport.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_MAKEVARIANTSPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

/// The facts that make each row of a memref start on a multiple of `bytes`, as
/// far as its type leaves that open.
static ArgumentFacts getAlignedFacts(MemRefType type, int64_t bytes) {
  ArgumentFacts facts(type);
  facts.alignment = std::max(facts.alignment, bytes);
  if (type.getRank() == 0)
    return facts;
  int64_t elements = std::max<int64_t>(1, bytes / getElementBytes(type));
  if (type.getElementType().isInteger(4))
    elements *= 2;
  int64_t last = type.getRank() - 1;
  if (type.getLayout().isIdentity()) {
    if (last > 0 && type.isDynamicDim(last))
      facts.multipleOf[last] = elements;
    return facts;
  }
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  if (!llvm::is_contained(strides, 1) && ShapedType::isDynamic(strides[last]))
    facts.unitStride = last;
  for (int64_t axis : llvm::seq(type.getRank()))
    if (ShapedType::isDynamic(strides[axis]) && axis != facts.unitStride)
      facts.strideMultipleOf[axis] = elements;
  return facts;
}

static void requireAlignment(func::FuncOp function, BlockArgument argument,
                             int64_t bytes) {
  if (auto type = dyn_cast<MemRefType>(argument.getType()))
    getAlignedFacts(type, bytes).addTo(function, argument.getArgNumber());
}

static void requireSmallSizes(func::FuncOp function) {
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto memref = dyn_cast<MemRefType>(type);
    if (memref ? memref.hasStaticShape() : !type.isIndex())
      continue;
    ArgumentFacts facts(type);
    facts.atMost = ArgumentFacts::kSmall;
    facts.addTo(function, index);
  }
}

/// Adds what pinned instructions need, which every variant then has.
static void requirePins(func::FuncOp function) {

  function.walk([&](CopyOp copy) {
    bool isTma = copy.getVia() == CopyFamily::Tma;
    if (!isTma && copy.getVia() != CopyFamily::CpAsync)
      return;
    for (const MemoryUse &use : getMemoryUses(copy))
      if (auto argument = dyn_cast<BlockArgument>(use.root))
        requireAlignment(function, argument,
                         isTma ? kVectorBytes : kLeastCpAsyncBytes);
    if (isTma)
      requireSmallSizes(function);
  });
}

static void makeVariants(func::FuncOp general, SymbolTable &symbols) {
  general->setAttr(kVariantOfAttr, general.getNameAttr());
  requirePins(general);

  func::FuncOp middle = general.clone();
  requireSmallSizes(middle);
  func::FuncOp fast = middle.clone();
  for (BlockArgument argument : fast.getArguments())
    requireAlignment(fast, argument, kVectorBytes);
  // With TMA the middle variant repacks any input; without, only aligned
  // inputs are fast, and it serves the launches whose outputs are not.
  if (!getTarget(general).hasTma())
    for (BlockArgument argument : middle.getArguments())
      if (!isWrittenIn(argument, middle))
        requireAlignment(middle, argument, kVectorBytes);

  auto keepIfFaster = [&](func::FuncOp variant, StringRef suffix,
                          func::FuncOp slower) {
    if (variant.getArgAttrsAttr() == slower.getArgAttrsAttr()) {
      variant.erase();
      return slower;
    }
    variant.setName((general.getName() + suffix).str());
    symbols.insert(variant, slower->getIterator());
    return variant;
  };
  keepIfFaster(fast, "_aligned", keepIfFaster(middle, "_ragged", general));
}

namespace {
struct MakeVariantsPass : tile::impl::MakeVariantsPassBase<MakeVariantsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (func::FuncOp function : collect<func::FuncOp>(getOperation()))
      if (function.isPublic() && !function->hasAttr(kVariantOfAttr))
        makeVariants(function, symbols);
  }
};
} // namespace
