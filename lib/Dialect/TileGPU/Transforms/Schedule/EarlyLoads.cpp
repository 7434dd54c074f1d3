//===- EarlyLoads.cpp - Loads into registers, an iteration early ----------===//
//
// The last iteration has no next one, and repeats its own loads instead. So the
// body needs no branch, and every load keeps the guards that it was given.
//
//===----------------------------------------------------------------------===//

#include "Schedule/EarlyLoads.h"

#include "PassSupport.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

bool tile::isGlobalLoad(Operation *op) {
  return isa<LoadOp, GatherOp>(op) &&
         isGlobalMemRef(op->getOperand(0).getType());
}

const char *tile::whyNotEarly(Operation *load, scf::ForOp loop) {
  if (loop.getUnsignedCmp())
    return "the loop's index is unsigned";
  if (load->getParentOp() != loop)
    return "it stands under a condition";
  if (isWrittenIn(load->getOperand(0), loop))
    return "its source may be written meanwhile";
  ScalarSlice slice(loop);
  for (Value operand : load->getOperands())
    if (failed(slice.add(operand)))
      return "where it reads depends on computed tiles";
  if (llvm::any_of(loop.getRegionIterArgs(), [&](Value carried) {
        return isa<TensorType>(carried.getType()) && slice.contains(carried);
      }))
    return "where it reads depends on a tile that the loop carries";
  if (llvm::any_of(*loop.getBody(), [&](Operation &op) {
        return op.getNumRegions() > 0 && slice.contains(&op);
      }))
    return "where it reads comes out of nested control flow";
  return nullptr;
}

SmallVector<Operation *>
tile::findAddressLoads(scf::ForOp loop, ArrayRef<Operation *> accesses) {
  llvm::SetVector<Operation *> reached;
  auto addInputs = [&](Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *input = operand.getDefiningOp();
          input && input->getParentOp() == loop)
        reached.insert(input);
  };
  llvm::for_each(accesses, addInputs);
  SmallVector<Operation *> loads;
  size_t next = 0;
  while (next < reached.size()) {
    Operation *op = reached[next++];
    if (!isGlobalLoad(op))
      addInputs(op);
    else if (!whyNotEarly(op, loop))
      loads.push_back(op);
  }
  return loads;
}

/// Builds the first iteration's loads, if there is one.
static SmallVector<Value> loadFirst(OpBuilder &builder, scf::ForOp loop,
                                    ValueRange loaded) {
  Location loc = loop.getLoc();
  auto build = [&] {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), loop.getLowerBound());
    mapping.map(loop.getRegionIterArgs(), loop.getInitArgs());
    return llvm::map_to_vector(loaded, [&](Value value) {
      return recompute(builder, value, mapping, [&](Value input) {
        return !loop.isDefinedOutsideOfLoop(input);
      });
    });
  };
  Facts facts;
  if (facts.get(loop.getLowerBound()).max < facts.get(loop.getUpperBound()).min)
    return build();
  Value runs =
      arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt,
                            loop.getLowerBound(), loop.getUpperBound());
  auto branch = scf::IfOp::create(builder, loc, loaded.getTypes(), runs,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, loc, build());
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(
      builder, loc, llvm::map_to_vector(loaded, [&](Value value) -> Value {
        return arith::ConstantOp::create(builder, loc,
                                         builder.getZeroAttr(value.getType()));
      }));
  return branch.getResults();
}

/// Builds the next iteration's loads.
static SmallVector<Value> loadNext(OpBuilder &builder, scf::ForOp loop,
                                   ArrayRef<Operation *> loads) {
  Location loc = loop.getLoc();
  auto isInLoop = [&](Value value) {
    return isa<OpResult>(value) && !loop.isDefinedOutsideOfLoop(value);
  };
  Value index = loop.getInductionVar();
  // The distance to the end cannot overflow as an unsigned number.
  Value hasNext = arith::CmpIOp::create(
      builder, loc, arith::CmpIPredicate::ugt,
      arith::SubIOp::create(builder, loc, loop.getUpperBound(), index),
      loop.getStep());
  IRMapping next;
  auto advance = [&](Value value, Value following) {
    next.map(value,
             arith::SelectOp::create(builder, loc, hasNext, following, value));
  };
  advance(index, arith::AddIOp::create(builder, loc, index, loop.getStep()));

  ScalarSlice slice(loop);
  for (Operation *load : loads)
    for (Value operand : load->getOperands())
      (void)slice.add(operand);
  IRMapping current;
  for (auto [carried, yielded] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues()))
    if (slice.contains(carried))
      advance(carried, recompute(builder, yielded, current, isInLoop));
  return llvm::map_to_vector(loads, [&](Operation *load) {
    return recompute(builder, load->getResult(0), next, isInLoop);
  });
}

/// Replaces `loads` by those that the loop now has in their place.
static scf::ForOp shiftLoads(scf::ForOp loop, SmallVector<Operation *> &loads) {
  IRRewriter rewriter(loop);
  auto loaded = llvm::map_to_vector(
      loads, [](Operation *load) -> Value { return load->getResult(0); });
  SmallVector<Value> first = loadFirst(rewriter, loop, loaded);
  rewriter.setInsertionPointToStart(loop.getBody());
  SmallVector<Value> next = loadNext(rewriter, loop, loads);
  loop = cast<scf::ForOp>(**loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; }));
  for (auto [load, carried, early] : llvm::zip_equal(
           loads, loop.getRegionIterArgs().take_back(loads.size()), next)) {
    rewriter.replaceOp(load, carried);
    load = early.getDefiningOp();
  }
  return loop;
}

scf::ForOp tile::loadEarly(scf::ForOp loop, ArrayRef<Operation *> loads) {
  // A table of tables is as deep as addresses usually go.
  constexpr int mostLevels = 3;
  SmallVector<Operation *> level(loads);
  for (int depth = 0; depth < mostLevels && !level.empty(); ++depth) {
    loop = shiftLoads(loop, level);
    level = findAddressLoads(loop, level);
  }
  return loop;
}
