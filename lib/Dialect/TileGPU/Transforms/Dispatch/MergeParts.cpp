//===- MergeParts.cpp - Joins the states of a loop's parts ----------------===//

#include "Dispatch/SplitReduction.h"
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

namespace {

class Merger {
public:
  explicit Merger(MergeOp merge) : merge(merge), b(merge.getLoc(), merge) {}
  void run(int64_t parts, int64_t group);
  bool scanParts(int64_t parts);

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  State load(Value part);
  State join(ValueRange earlier, ValueRange later);
  State joinAll(ArrayRef<State> states);
  /// `state`, followed by `count` parts that are loaded together.
  State append(ValueRange state, Value from, int64_t count);

  MergeOp merge;
  ImplicitLocOpBuilder b;
};

} // namespace

State Merger::load(Value part) {
  return llvm::map_to_vector(merge.getState(), [&](Value first) -> Value {
    auto scalar = first.getDefiningOp<tensor::ExtractOp>();
    TileWindow window = (scalar ? scalar.getTensor() : first)
                            .getDefiningOp<LoadOp>()
                            .getWindow();
    window.indices[0] = part;
    Value tile = LoadOp::create(b, window);
    return scalar ? tensor::ExtractOp::create(b, tile, ValueRange()) : tile;
  });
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
State Merger::joinAll(ArrayRef<State> states) {
  if (states.size() == 1)
    return states.front();
  State earlier = joinAll(states.take_front(states.size() / 2));
  return join(earlier, joinAll(states.drop_front(states.size() / 2)));
}

State Merger::append(ValueRange state, Value from, int64_t count) {
  SmallVector<State> states = {state};
  for (int64_t offset : llvm::seq(count))
    states.push_back(
        load(b.createOrFold<arith::AddIOp>(from, constant(offset))));
  return joinAll(states);
}

void Merger::run(int64_t parts, int64_t group) {
  // The last group may be short, and stands after the loop.
  int64_t last = 1 + (parts - 2) / group * group;
  State state = merge.getState();
  if (last > 1) {
    Value from = constant(1);
    Value to = constant(last);
    auto groups = scf::ForOp::create(b, from, to, constant(group), state);
    b.setInsertionPointToStart(groups.getBody());
    scf::YieldOp::create(
        b, append(groups.getRegionIterArgs(), groups.getInductionVar(), group));
    b.setInsertionPoint(merge);
    state = groups.getResults();
  }
  merge->replaceAllUsesWith(append(state, constant(last), parts - last));
  merge.erase();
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

  auto stacks =
      llvm::map_to_vector(merge.getState(), [&](Value first) -> Value {
        TileWindow window = first.getDefiningOp<LoadOp>().getWindow();
        window.shape.insert(window.shape.begin(), parts);
        window.dims.insert(window.dims.begin(), 0);
        return LoadOp::create(b, window);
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

void tile::mergeOtherParts(MergeOp merge, int64_t parts, int64_t group) {
  if (Merger merger(merge); !merger.scanParts(parts))
    merger.run(parts, group);
}
