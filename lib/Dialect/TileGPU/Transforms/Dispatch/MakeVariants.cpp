//===- MakeVariants.cpp - Copies programs for the facts that help ---------===//
//
// One odd argument must not slow the others, and a copy of the program for each
// would cost too much. So in one copy any input may be odd, and in another any
// output: it is repacked, or its accesses branch. A launch with odd arguments
// of both kinds, as one with an odd row length has, takes a copy for all odd.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/AlignmentBranches.h"
#include "Dispatch/AlignmentTest.h"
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
static ArgumentFacts getAlignedFacts(MemRefType type, int64_t bytes,
                                     bool hasWholeVectors) {
  ArgumentFacts facts(type);
  facts.alignment = std::max(facts.alignment, bytes);
  if (type.getRank() == 0)
    return facts;
  int64_t elements = std::max<int64_t>(1, bytes / getElementBytes(type));
  if (type.getElementType().isInteger(4))
    elements *= 2;
  int64_t last = type.getRank() - 1;
  bool isDense = type.getLayout().isIdentity();
  if ((isDense || hasWholeVectors) && last > 0 && type.isDynamicDim(last))
    facts.multipleOf[last] = elements;
  if (isDense)
    return facts;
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
  // Unlike a copy, an access to rows cannot cut a vector at a row's end.
  bool takesRows = llvm::any_of(getAliases(argument), [](Value alias) {
    return llvm::any_of(alias.getUsers(), [](Operation *user) {
      std::optional<IndexedAccess> access = IndexedAccess::match(user);
      return access && access->rows && !access->getRowWindow().shape.empty();
    });
  });
  if (auto type = dyn_cast<MemRefType>(argument.getType()))
    getAlignedFacts(type, bytes, takesRows)
        .addTo(function, argument.getArgNumber());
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
  BitVector written;
  /// A launch copies these if they are odd, which costs the kernel nothing.
  BitVector repacked;
  /// These fill a pipeline's buffers as they are, which no branch can do.
  BitVector streamed;
  /// The rows of these are aligned if their address is.
  BitVector regular;
  /// Where the others are accessed, and the argument of each.
  SmallVector<std::pair<OpOperand *, unsigned>> accesses;
};
} // namespace

static BitVector without(BitVector set, const BitVector &removed) {
  return set.reset(removed);
}

/// The numbers of the arguments that a memref may point into.
static SmallVector<unsigned> getArguments(Value memref) {
  SmallVector<unsigned> numbers;
  for (Value root : getRoots(memref))
    if (auto argument = dyn_cast<BlockArgument>(root))
      numbers.push_back(argument.getArgNumber());
  return numbers;
}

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
    : tiled(function.getNumArguments()), written(tiled), repacked(tiled),
      streamed(tiled), regular(tiled) {
  Facts facts;
  BitVector inPlace = tiled;
  function.walk([&](Operation *op) {
    if (op->getNumRegions() > 0 || !movesSeveral(op) ||
        (isa<LoadOp, GatherOp>(op) && onlyNamesRows(op->getResult(0))))
      return;
    if (std::optional<BufferFill> fill = BufferFill::match(op)) {
      auto copy = dyn_cast<CopyOp>(op);
      bool isRepacked = copy && isRepackedIfOdd(copy, facts);
      for (unsigned index : getArguments(fill->source.memref)) {
        tiled.set(index);
        if (!isRepacked && getStages(op) > 1)
          streamed.set(index);
      }
      if (isRepacked)
        return;
    }
    for (OpOperand &use : op->getOpOperands())
      if (isGlobalMemRef(use.get().getType()) && !isMemoryEffectFree(op))
        for (unsigned index : getArguments(use.get())) {
          tiled.set(index);
          inPlace.set(index);
          accesses.emplace_back(&use, index);
        }
  });
  repacked = without(tiled, inPlace);
  for (unsigned index : tiled.set_bits()) {
    Value argument = function.getArgument(index);
    written[index] = isWrittenIn(argument, function);
    regular[index] =
        getRowAlignment(argument,
                        getInnerAxis(cast<MemRefType>(argument.getType())),
                        facts) != RowAlignment::UpToStrides;
  }
}

/// Makes a variant need some arguments aligned, and branch on others.
static func::FuncOp adapt(func::FuncOp variant, const BitVector &aligned,
                          const BitVector &branching) {
  for (unsigned index : aligned.set_bits())
    requireAlignment(variant, variant.getArgument(index), kVectorBytes);
  llvm::SetVector<OpOperand *> uses;
  if (branching.any())
    for (auto [use, index] : Roles(variant).accesses)
      if (branching[index])
        uses.insert(use);
  branchOnAlignment(uses.getArrayRef());
  return variant;
}

static void makeVariants(func::FuncOp general, SymbolTable &symbols) {
  general->setAttr(kVariantOfAttr, general.getNameAttr());
  requirePins(general);
  OwningOpRef<func::FuncOp> small = general.clone();
  requireSmallSizes(*small);
  const Roles roles(*small);
  const BitVector none(roles.tiled.size());

  // Each variant goes before the general one, after those that need more.
  SmallVector<ArrayAttr> needs = {general.getArgAttrsAttr()};
  auto add = [&](StringRef suffix, const BitVector &aligned,
                 const BitVector &branching) {
    OwningOpRef<func::FuncOp> variant = adapt(small->clone(), aligned, none);
    if (llvm::is_contained(needs, variant->getArgAttrsAttr()))
      return;
    needs.push_back(variant->getArgAttrsAttr());
    variant->setName((general.getName() + suffix).str());
    symbols.insert(*variant, general->getIterator());
    adapt(variant.release(), none, branching);
  };
  add("_aligned", roles.tiled, none);

  // Without TMA, odd rows gain little from small sizes.
  bool isGeneralSmall = small->getArgAttrsAttr() == general.getArgAttrsAttr();
  bool hasRagged = getTarget(general).hasTma() && !isGeneralSmall;
  // What the variant for all odd serves as well as any, if it is aligned.
  BitVector mayBranch = without(roles.regular, roles.streamed);
  BitVector served = none;
  if (hasRagged || isGeneralSmall) {
    // A pipeline's stores are best off without a branch.
    bool isPipelined = roles.repacked.any() || roles.streamed.any();
    served = without(mayBranch, isPipelined ? roles.written : none);
    served |= roles.repacked;
  }

  BitVector outputs = without(roles.written, roles.streamed);
  BitVector inputs = without(without(roles.tiled, outputs), roles.streamed);
  if (outputs == roles.tiled && outputs.any())
    outputs.reset(inputs.set(outputs.find_first()));
  // These take the variant for all odd if they alone are.
  BitVector left = roles.streamed;
  for (const auto &[suffix, odd] :
       {std::pair("_odd_inputs", inputs), {"_odd_outputs", outputs}}) {
    // If only one may be odd, then it is.
    BitVector branching = odd.count() > 1 ? odd : none;
    BitVector others = without(roles.tiled, odd.count() > 1 ? none : odd);
    if (odd.any() && odd != roles.tiled && without(others, served).any())
      add(suffix, without(roles.tiled, odd), branching);
    else
      left |= odd;
  }
  BitVector branching =
      left.none() ? none : without(mayBranch, left.count() > 1 ? none : left);
  if (hasRagged)
    add("_ragged", none, branching);
  else
    adapt(general, none, branching);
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
