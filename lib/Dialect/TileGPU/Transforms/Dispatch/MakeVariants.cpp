//===- MakeVariants.cpp - Copies programs for the facts that help ---------===//

#include "Dispatch/RepackOperands.h"
#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_MAKEVARIANTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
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

/// False for an integer such as a seed, which only ever becomes data.
static bool maySteer(Value argument) {
  llvm::SetVector<Value> derived;
  derived.insert(argument);
  for (size_t next = 0; next < derived.size(); ++next)
    for (Operation *user : derived[next].getUsers()) {
      if (isa<arith::ArithDialect>(user->getDialect()))
        derived.insert_range(user->getResults());
      else if (!isa<tensor::SplatOp, PrintOp>(user))
        return true;
    }
  return false;
}

static void requireSmallSizes(func::FuncOp function) {
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto memref = dyn_cast<MemRefType>(type);
    if (memref ? memref.hasStaticShape()
               : !type.isIndex() || !maySteer(function.getArgument(index)))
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

namespace {
/// Sets of a program's arguments, by what alignment does for them.
struct Roles {
  explicit Roles(func::FuncOp function);

  /// Several elements of these move at once. A table of indices is not one.
  BitVector tiled;
  /// These fill shared memory, which only aligned rows do asynchronously.
  BitVector staged;
  /// Repacking would not help these among them.
  BitVector stagedInPlace;
};
} // namespace

static bool movesSeveral(Operation *op) {
  auto hasSeveral = [](Value value) {
    auto tile = dyn_cast<RankedTensorType>(value.getType());
    return tile && tile.getNumElements() > 1;
  };
  return isa<CopyOp>(op) || llvm::any_of(op->getOperands(), hasSeveral) ||
         llvm::any_of(op->getResults(), hasSeveral);
}

/// True if a tile only names rows, which are far more data than it is.
static bool onlyNamesRows(Value tile, int budget = 4) {
  return llvm::all_of(tile.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (std::optional<IndexedAccess> access = IndexedAccess::match(user))
      return access->rows == &use;
    return budget > 0 && user->hasTrait<OpTrait::Elementwise>() &&
           onlyNamesRows(user->getResult(0), budget - 1);
  });
}

Roles::Roles(func::FuncOp function)
    : tiled(function.getNumArguments()), staged(tiled), stagedInPlace(tiled) {
  auto addRoots = [](BitVector &set, Value memref) {
    for (Value root : getRoots(memref))
      if (auto argument = dyn_cast<BlockArgument>(root))
        set.set(argument.getArgNumber());
  };
  Facts facts;
  function.walk([&](Operation *op) {
    if (op->getNumRegions() > 0 || !movesSeveral(op) ||
        (isa<LoadOp>(op) && onlyNamesRows(op->getResult(0))))
      return;
    for (const MemoryUse &use : getMemoryUses(op))
      addRoots(tiled, use.root);
    std::optional<BufferFill> fill = BufferFill::match(op);
    if (!fill)
      return;
    addRoots(staged, fill->source.memref);
    if (auto copy = dyn_cast<CopyOp>(op);
        !copy || !isRepackedIfOdd(copy, facts))
      addRoots(stagedInPlace, fill->source.memref);
  });
}

/// The sets of arguments that may be odd in a variant in which all others are
/// aligned, and its name. Only a small program can afford a copy for each.
static SmallVector<std::pair<BitVector, std::string>>
listOddSets(func::FuncOp function, const Roles &roles) {
  constexpr size_t mostArguments = 4;
  constexpr size_t mostOps = 100;
  SmallVector<std::pair<BitVector, std::string>> sets;
  BitVector none(roles.tiled.size());
  if (roles.tiled.count() < 2)
    return sets;
  if (roles.staged.none() && roles.tiled.count() <= mostArguments &&
      collect<Operation *>(function).size() <= mostOps) {
    for (unsigned index : roles.tiled.set_bits())
      sets.emplace_back(BitVector(none).set(index),
                        "_odd" + std::to_string(index));
    return sets;
  }
  // A vector beside matrices, such as a bias, is the least of what moves.
  BitVector vectors = none;
  for (unsigned index : roles.tiled.set_bits())
    vectors[index] =
        cast<MemRefType>(function.getArgumentTypes()[index]).getRank() < 2;
  if (vectors.any() && vectors != roles.tiled)
    sets.emplace_back(vectors, "_odd_vectors");
  return sets;
}

static void makeVariants(func::FuncOp general, SymbolTable &symbols) {
  general->setAttr(kVariantOfAttr, general.getNameAttr());
  requirePins(general);

  func::FuncOp ragged = general.clone();
  requireSmallSizes(ragged);
  Roles roles(ragged);
  auto align = [](func::FuncOp variant, const BitVector &arguments) {
    for (unsigned index : arguments.set_bits())
      requireAlignment(variant, variant.getArgument(index), kVectorBytes);
    return variant;
  };
  func::FuncOp aligned = align(ragged.clone(), roles.tiled);
  SmallVector<std::pair<func::FuncOp, std::string>> withOddOnes;
  for (const auto &[odd, suffix] : listOddSets(general, roles))
    withOddOnes.emplace_back(
        align(ragged.clone(), BitVector(roles.tiled).reset(odd)), suffix);
  // An operand whose rows may have any length need not slow the others.
  BitVector others = roles.tiled;
  for (unsigned index : roles.staged.set_bits()) {
    auto type = cast<MemRefType>(general.getArgumentTypes()[index]);
    others[index] = roles.stagedInPlace[index] ||
                    ShapedType::isStaticShape(type.getStridesAndOffset().first);
  }
  func::FuncOp repacked = others.any() && others != roles.tiled
                              ? align(ragged.clone(), others)
                              : nullptr;
  // Nor need the others slow an operand that cannot be repacked.
  func::FuncOp staged = ragged.clone();
  if (roles.stagedInPlace.any())
    align(staged, roles.staged);
  // Without TMA, repacking needs no small sizes, and is left to the general
  // variant. This one serves the launches whose other arguments are odd.
  if (!getTarget(general).hasTma()) {
    BitVector inputs = roles.staged;
    if (inputs.none())
      for (unsigned index : roles.tiled.set_bits())
        inputs[index] = !isWrittenIn(general.getArgument(index), general);
    align(ragged, inputs);
    align(staged, inputs);
  }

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
  func::FuncOp slower = keepIfFaster(ragged, "_ragged", general);
  slower = keepIfFaster(staged, "_staged", slower);
  if (repacked)
    slower = keepIfFaster(repacked, "_repacked", slower);
  for (auto &[variant, suffix] : llvm::reverse(withOddOnes))
    slower = keepIfFaster(variant, suffix, slower);
  keepIfFaster(aligned, "_aligned", slower);
}

namespace {
struct MakeVariantsPass : tile::impl::MakeVariantsPassBase<MakeVariantsPass> {
  LogicalResult run(ModuleOp module) override {
    SymbolTable symbols(module);
    for (func::FuncOp function : collect<func::FuncOp>(module))
      if (function.isPublic() && !function->hasAttr(kVariantOfAttr))
        makeVariants(function, symbols);
    return success();
  }
};
} // namespace
