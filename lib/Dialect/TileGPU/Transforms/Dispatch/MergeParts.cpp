//===- MergeParts.cpp - Joins the states of a loop's parts ----------------===//

#include "Dispatch/SplitReduction.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tile;

using State = SmallVector<Value>;

MergeOp tile::findMerge(scf::ForOp loop) {
  for (Operation *user : loop->getUsers())
    if (auto merge = dyn_cast<MergeOp>(user);
        merge && merge->getBlock() == loop->getBlock() &&
        llvm::equal(merge.getState(), loop.getResults()))
      return merge;
  return {};
}

LoadOp tile::getLoadOfPart(Value first) {
  auto scalar = first.getDefiningOp<tensor::ExtractOp>();
  return (scalar ? scalar.getTensor() : first).getDefiningOp<LoadOp>();
}

Value tile::createAddition(ImplicitLocOpBuilder &builder, Value left,
                           Value right) {
  if (isa<FloatType>(getElementTypeOrSelf(left)))
    return arith::AddFOp::create(builder, left, right);
  return arith::AddIOp::create(builder, left, right);
}

Value tile::createSumOfParts(ImplicitLocOpBuilder &builder, Value first) {
  Type type = first.getType();
  auto merge = MergeOp::create(builder, TypeRange(type), ValueRange(first));
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&merge.getRegion(), {}, {type, type},
                                    {merge.getLoc(), merge.getLoc()});
  Value sum =
      createAddition(builder, body->getArgument(0), body->getArgument(1));
  YieldOp::create(builder, ValueRange(sum));
  return merge.getResult(0);
}

namespace {

class Merger {
public:
  explicit Merger(MergeOp merge) : merge(merge), b(merge.getLoc(), merge) {
    for (Value first : merge.getState())
      windows.push_back(getLoadOfPart(first).getWindow());
  }
  void run(int64_t parts, int64_t group);
  void runCounted(Value parts, int64_t group, bool zeroIsNeutral);
  void addStacks(int64_t parts, int64_t group);
  bool scanParts(int64_t parts);

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  State load(Value part);
  /// `count` parts as one tile.
  Value loadStack(TileWindow window, Value from, int64_t count);
  State join(ValueRange earlier, ValueRange later);
  /// Leaves out each state whose condition, if there are any, fails. Those come
  /// last.
  State joinAll(ArrayRef<State> states, ArrayRef<Value> exist = {});
  /// `state`, followed by `count` parts that are loaded together.
  State append(ValueRange state, Value from, int64_t count);
  /// A loop over groups of parts.
  State repeat(ValueRange state, Value from, Value to, int64_t group,
               function_ref<State(ValueRange, Value)> body);
  void finish(ValueRange state) {
    merge->replaceAllUsesWith(state);
    merge.erase();
  }

  MergeOp merge;
  ImplicitLocOpBuilder b;
  /// Of the first part of each value.
  SmallVector<TileWindow, 3> windows;
};

} // namespace

State Merger::load(Value part) {
  State state;
  for (auto [first, type] : llvm::zip_equal(windows, merge.getResultTypes())) {
    TileWindow window = first;
    window.indices[0] = part;
    Value tile = LoadOp::create(b, window);
    state.push_back(isa<TensorType>(type)
                        ? tile
                        : tensor::ExtractOp::create(b, tile, ValueRange()));
  }
  return state;
}

Value Merger::loadStack(TileWindow window, Value from, int64_t count) {
  window.indices[0] = from;
  window.shape.insert(window.shape.begin(), count);
  window.dims.insert(window.dims.begin(), 0);
  return LoadOp::create(b, window);
}

State Merger::join(ValueRange earlier, ValueRange later) {
  Block *body = merge.getBody();
  IRMapping mapping;
  mapping.map(body->getArguments().take_front(earlier.size()), earlier);
  mapping.map(body->getArguments().take_back(later.size()), later);
  for (Operation &op : body->without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(
      body->getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

/// A tree has a shorter chain of dependences than a row.
State Merger::joinAll(ArrayRef<State> states, ArrayRef<Value> exist) {
  if (states.size() == 1)
    return states.front();
  size_t half = states.size() / 2;
  State earlier = joinAll(states.take_front(half), exist.take_front(half));
  State both = join(earlier, joinAll(states.drop_front(half),
                                     exist.take_back(states.size() - half)));
  if (!exist.empty())
    for (auto [joined, alone] : llvm::zip_equal(both, earlier))
      joined = arith::SelectOp::create(b, exist[half], joined, alone);
  return both;
}

State Merger::append(ValueRange state, Value from, int64_t count) {
  SmallVector<State> states = {state};
  for (int64_t offset : llvm::seq(count))
    states.push_back(
        load(b.createOrFold<arith::AddIOp>(from, constant(offset))));
  return joinAll(states);
}

State Merger::repeat(ValueRange state, Value from, Value to, int64_t group,
                     function_ref<State(ValueRange, Value)> body) {
  auto groups = scf::ForOp::create(b, from, to, constant(group), state);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(groups.getBody());
  scf::YieldOp::create(
      b, body(groups.getRegionIterArgs(), groups.getInductionVar()));
  return groups.getResults();
}

void Merger::run(int64_t parts, int64_t group) {
  // The last group may be short, and stands after the loop.
  int64_t last = 1 + (parts - 2) / group * group;
  State state = merge.getState();
  if (last > 1) {
    Value from = constant(1);
    state = repeat(state, from, constant(last), group,
                   [&](ValueRange before, Value part) {
                     return append(before, part, group);
                   });
  }
  finish(append(state, constant(last), parts - last));
}

/// Cold code is fetched from DRAM, which takes a short launch longer than its
/// loads do. So there is only one loop, whose last group may be short.
void Merger::runCounted(Value parts, int64_t group, bool zeroIsNeutral) {
  // Each tile's parts get a view, which ends with them.
  Value zero = constant(0);
  for (TileWindow &window : windows) {
    ArrayRef<int64_t> shape = window.getType().getShape();
    SmallVector<OpFoldResult> offsets(shape.size(), b.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(shape.size(), b.getIndexAttr(1));
    SmallVector<OpFoldResult> sizes =
        getAsIndexOpFoldResult(b.getContext(), shape);
    offsets[0] = std::exchange(window.indices[0], zero);
    sizes[0] = parts;
    window.memref =
        memref::SubViewOp::create(b, window.memref, offsets, sizes, strides);
  }
  auto appendGroup = [&](ValueRange state, Value start) {
    SmallVector<State> states = {state};
    SmallVector<Value> exist(1);
    for (int64_t offset : llvm::seq(group)) {
      Value part = b.createOrFold<arith::AddIOp>(start, constant(offset));
      exist.push_back(
          arith::CmpIOp::create(b, arith::CmpIPredicate::slt, part, parts));
      states.push_back(load(part));
    }
    return joinAll(states, zeroIsNeutral ? ArrayRef<Value>() : exist);
  };
  finish(repeat(merge.getState(), constant(1), parts, group, appendGroup));
}

/// A part past the last one reads as zero.
void Merger::addStacks(int64_t parts, int64_t group) {
  Value first = merge.getState().front();
  auto addStack = [&](ValueRange sum, Value from) -> State {
    Value stack = loadStack(windows.front(), from, std::min(group, parts - 1));
    return join(sum, Value(ReduceOp::create(b, first.getType(), Combiner::Add,
                                            stack, 0)));
  };
  Value from = constant(1);
  finish(parts - 1 <= group
             ? addStack(first, from)
             : repeat(first, from, constant(parts), group, addStack));
}

/// Lets threads share out the parts of a small state, if it is merged element
/// by element. A scan keeps their order.
bool Merger::scanParts(int64_t parts) {
  constexpr int64_t leastParts = 16;
  constexpr int64_t mostElements = 1024;
  Block *body = merge.getBody();
  auto shape = dyn_cast<RankedTensorType>(merge.getResultTypes().front());
  auto isAlike = [&](Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type && type.getShape() == shape.getShape() &&
           value.getParentBlock() == body;
  };
  if (!shape || parts < leastParts ||
      parts * shape.getNumElements() > mostElements ||
      !llvm::all_of(body->getArguments(), isAlike) ||
      !llvm::all_of(*body, [&](Operation &op) {
        return (isa<YieldOp>(op) || op.hasTrait<OpTrait::Elementwise>()) &&
               llvm::all_of(op.getOperands(), isAlike);
      }))
    return false;

  auto stacks = llvm::map_to_vector(windows, [&](const TileWindow &first) {
    return loadStack(first, constant(0), parts);
  });
  auto scan = AssociativeScanOp::create(b, ValueRange(stacks).getTypes(),
                                        stacks, /*dim=*/0, /*reverse=*/false);
  scan.getCombiner().takeBody(merge.getRegion());
  for (Value argument : body->getArguments())
    argument.setType(getElementTypeOrSelf(argument));
  for (Operation &op : *body)
    for (Value result : op.getResults())
      result.setType(getElementTypeOrSelf(result));
  Coordinates last(shape.getRank() + 1);
  last[0] = parts - 1;
  Coordinates single = {1};
  llvm::append_range(single, shape.getShape());
  for (auto [result, running] :
       llvm::zip_equal(merge.getResults(), scan.getResults())) {
    auto one = RankedTensorType::get(single, getElementTypeOrSelf(result));
    result.replaceAllUsesWith(ReshapeOp::create(
        b, result.getType(), SliceOp::create(b, one, running, last)));
  }
  merge.erase();
  return true;
}

void tile::mergeOtherParts(MergeOp merge, int64_t parts, int64_t group,
                           bool mayScan) {
  if (Merger merger(merge); !mayScan || !merger.scanParts(parts))
    merger.run(parts, group);
}

void tile::mergeCountedParts(MergeOp merge, Value parts, int64_t group,
                             bool zeroIsNeutral) {
  Merger(merge).runCounted(parts, group, zeroIsNeutral);
}

void tile::addStackedParts(MergeOp merge, int64_t parts, int64_t group) {
  Merger(merge).addStacks(parts, group);
}
