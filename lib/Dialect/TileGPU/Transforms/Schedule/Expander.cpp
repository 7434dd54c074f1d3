//===- Expander.cpp - Rewrites a block to follow its schedule -------------===//
//
// A loop of two stages becomes a prologue, a loop of trips and an epilogue, or,
// if a condition can skip stage 1 in the first trip, only the last two. Each
// wait stands just before the first op that a dependence keeps from running
// beside the product. If the graph has a host, stage 1 runs inside that.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Expander.h"

#include "Grid/Counting.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"

using namespace mlir;
using namespace tile;

namespace {

/// The copies that one iteration has made of the block's values.
struct Iteration {
  explicit Iteration(int number, Iteration *previous = nullptr)
      : number(number), previous(previous) {}

  int number;
  /// Supplies the carried values that `values` lacks.
  Iteration *previous;
  DenseMap<Value, Value> values;
};

class Expander {
public:
  explicit Expander(const Schedule &schedule)
      : schedule(schedule), graph(schedule.getGraph()), loop(graph.loop),
        builder(graph.block->getParentOp()),
        loc(graph.block->getParentOp()->getLoc()) {}

  void expandBlock();
  void expandLoop();

private:
  Value resolve(Iteration &iteration, Value value);
  Operation *clone(Iteration &iteration, Operation *op);
  void await(size_t count);
  void awaitInputs(const Task &task, Operation *user, int iteration);
  void emit(unsigned number, Iteration &iteration, bool takesTurns = false);
  void emitIf(Value condition, unsigned number, const Iteration &iteration);
  void emitAllIf(Value condition, ArrayRef<unsigned> numbers,
                 Iteration iteration);
  SmallVector<unsigned> getLateTasks() const;
  void emitInHost(scf::ForOp host, Value condition, const Iteration &iteration);
  void emitStage(int stage, Iteration &iteration, Value condition = nullptr);

  bool isDelayed(Value value) const;
  void findCarried();
  void bind(ValueRange state, Iteration &current, Iteration &previous);
  SmallVector<Value> getState(Iteration &current);
  void resumeProducts(ValueRange state);
  void emitTrip(Value index, ValueRange state, bool isPredicated);
  SmallVector<Value> emitEpilogue(ValueRange state, Value condition);
  Value isPastStart(Value index);

  const Schedule &schedule;
  const TaskGraph &graph;
  scf::ForOp loop;
  OpBuilder builder;
  Location loc;
  /// The payload is the result, unless another product has taken it over or it
  /// lies in tensor memory.
  InFlight<Value> products;
  /// What stands for a product's result after the wait for it.
  DenseMap<Value, Value> finished;
  /// Results whose registers the next trip may take while they are still live.
  DenseSet<Value> contested;
  /// A trip's state is what the loop carried, and then these values of stage 0,
  /// which stage 1 needs.
  llvm::SetVector<Value> crossing;
  bool hasTurn = false;
};

} // namespace

Value Expander::resolve(Iteration &iteration, Value value) {
  if (value.getParentBlock() != graph.block)
    return value;
  if (!iteration.values.contains(value)) {
    if (graph.isFloating(value))
      clone(iteration, value.getDefiningOp());
    else if (loop)
      return resolve(
          *iteration.previous,
          loop.getTiedLoopYieldedValue(cast<BlockArgument>(value))->get());
  }
  Value copy = iteration.values.lookup_or(value, value);
  return finished.lookup_or(copy, copy);
}

Operation *Expander::clone(Iteration &iteration, Operation *op) {
  IRMapping mapping;
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (operand.getParentBlock() == graph.block)
        mapping.map(operand, resolve(iteration, operand));
  });
  Operation *copy = builder.clone(*op, mapping);
  for (auto [result, copied] :
       llvm::zip_equal(op->getResults(), copy->getResults()))
    iteration.values[result] = copied;
  return copy;
}

void Expander::await(size_t count) {
  if (count == 0)
    return;
  // Each tcgen05 product has an mbarrier, whose every phase must be observed.
  if (!graph.tasks[products.entries.front().task].getWgmma())
    for (; count > 1; --count)
      await(1);
  SmallVector<Value> results;
  for (const auto &entry : ArrayRef(products.entries).take_front(count))
    if (entry.payload)
      results.push_back(entry.payload);
  Operation *newest = graph.tasks[products.entries[count - 1].task].product;
  products.retire(count);
  auto wait = AwaitGemmsOp::create(builder, newest->getLoc(),
                                   ValueRange(results).getTypes(), results,
                                   products.entries.size());
  if (llvm::any_of(results, [&](Value result) {
        return isa<BlockArgument>(result) || contested.contains(result);
      }))
    wait->setAttr(kMovesSumsAttr, builder.getUnitAttr());
  for (auto [result, done] : llvm::zip_equal(results, wait.getResults()))
    finished[result] = done;
}

/// Waits for what `user` needs, or without one, for what any op of `task` does.
void Expander::awaitInputs(const Task &task, Operation *user, int iteration) {
  size_t count = task.drains ? products.entries.size() : 0;
  for (const Dependence &edge : task.predecessors)
    if (!user || edge.user == user)
      count = std::max(count, products.countNeeded(edge, iteration));
  await(count);
}

void Expander::emit(unsigned number, Iteration &iteration, bool takesTurns) {
  const Task &task = graph.tasks[number];
  for (Operation *op : task.ops) {
    awaitInputs(task, op, iteration.number);
    Operation *copy = clone(iteration, op);
    if (op != task.product)
      continue;
    Value sum;
    if (auto wgmma = dyn_cast<GemmOp>(copy)) {
      wgmma.setInFlight(true);
      sum = wgmma;
      auto *chained = llvm::find_if(products.entries, [&](const auto &entry) {
        return entry.payload == wgmma.getC();
      });
      bool isChained = chained != products.entries.end();
      if (isChained)
        chained->payload = nullptr;
      else
        wgmma->setAttr(kMovesSumsAttr, builder.getUnitAttr());
      const Lifetime &result = graph.lifetimes.find(op->getResult(0))->second;
      if (loop && (isChained || schedule.mustMoveAside(result)))
        contested.insert(sum);
    }
    products.entries.push_back({number, iteration.number, sum});
    if (takesTurns && !std::exchange(hasTurn, true)) {
      OpBuilder before(copy);
      TakeTurnOp::create(before, loc, graph.groups);
    }
  }
}

void Expander::emitIf(Value condition, unsigned number,
                      const Iteration &iteration) {
  const Task &task = graph.tasks[number];
  awaitInputs(task, /*user=*/nullptr, iteration.number);
  if (auto release = dyn_cast<ReleaseOp>(task.getLast());
      release && !release.getCondition()) {
    Iteration inside = iteration;
    cast<ReleaseOp>(clone(inside, release))
        .getConditionMutable()
        .assign(condition);
    return;
  }
  emitAllIf(condition, number, iteration);
}

void Expander::emitAllIf(Value condition, ArrayRef<unsigned> numbers,
                         Iteration iteration) {
  if (matchPattern(condition, m_Zero()))
    return;
  auto branch = scf::IfOp::create(builder, loc, condition);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  for (unsigned number : numbers)
    emit(number, iteration);
}

SmallVector<unsigned> Expander::getLateTasks() const {
  return llvm::filter_to_vector(schedule.getOrder(), [&](unsigned number) {
    return schedule.getStage(number) > 0;
  });
}

/// Cuts stage 1 after each store, and spreads the parts evenly over the host's
/// iterations, or emits them at the builder if there is none. All blocks reach
/// their epilogues together, and L2 cannot take their tiles at once. So blocks
/// also differ in where their parts go.
void Expander::emitInHost(scf::ForOp host, Value condition,
                          const Iteration &iteration) {
  constexpr int64_t mostTrips = 64;
  constexpr int64_t phases = 4;
  SmallVector<SmallVector<unsigned>> parts(1);
  for (unsigned number : getLateTasks()) {
    parts.back().push_back(number);
    if (!collect<TmaStoreOp>(graph.tasks[number].getLast()).empty())
      parts.emplace_back();
  }
  if (parts.back().empty())
    parts.pop_back();

  using namespace arith;
  OpBuilder before(host);
  Value lower = host.getLowerBound();
  Value upper = host.getUpperBound();
  Counting count(before, loc, lower.getType());
  Value isEmpty = count.apply<CmpIOp>(
      host.getUnsignedCmp() ? CmpIPredicate::uge : CmpIPredicate::sge, lower,
      upper);
  // Narrow types could not hold the products below.
  Counting small(before, loc, before.getI32Type());
  auto convert = [&](Value value, Type type) {
    if (type.isIndex())
      return small.toIndex(value);
    return convertScalarToDtype(before, loc, value, type,
                                /*isUnsignedCast=*/true);
  };
  Value trips = convert(count.min(count.apply<CeilDivUIOp>(
                                      count.sub(upper, lower), host.getStep()),
                                  count.get(mostTrips)),
                        before.getI32Type());
  Value block =
      small.get(host->getParentOfType<LaunchOp>().getBody()->getArgument(0));
  Value phase = small.takeDigit(block, small.get(phases));
  for (auto [index, part] : llvm::enumerate(parts)) {
    Value place = small.add(phase, small.get(phases * index));
    Value exact = small.mul(place, trips);
    Value trip = small.div(exact, small.get(phases * std::ssize(parts)));
    Value turn = count.add(
        lower, count.mul(convert(trip, lower.getType()), host.getStep()));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(findIdleWait(host));
    Value isDue = builder.createOrFold<CmpIOp>(loc, CmpIPredicate::eq,
                                               host.getInductionVar(), turn);
    emitAllIf(builder.createOrFold<AndIOp>(loc, condition, isDue), part,
              iteration);
  }
  emitAllIf(builder.createOrFold<AndIOp>(loc, condition, isEmpty),
            getLateTasks(), iteration);
}

/// Emits one stage alone, and waits for all products.
void Expander::emitStage(int stage, Iteration &iteration, Value condition) {
  for (unsigned number : schedule.getOrder()) {
    if (schedule.getStage(number) != stage)
      continue;
    if (condition)
      emitIf(condition, number, iteration);
    else
      emit(number, iteration);
  }
  await(products.entries.size());
}

void Expander::expandBlock() {
  Block *block = graph.block;
  auto old = llvm::to_vector(llvm::make_pointer_range(*block));
  builder.setInsertionPointToEnd(block);
  Iteration only(0);
  emitStage(0, only);
  if (old.back()->hasTrait<OpTrait::IsTerminator>())
    clone(only, old.back());
  for (Operation *op : llvm::reverse(old))
    op->erase();
}

bool Expander::isDelayed(Value value) const {
  std::optional<unsigned> task = graph.findTask(value);
  return task && schedule.getStage(*task) > 0;
}

void Expander::findCarried() {
  for (auto [number, task] : llvm::enumerate(graph.tasks))
    if (schedule.getStage(number) > 0)
      for (Operation *op : task.ops)
        crossing.insert_range(graph.getInputs(op));
  crossing.remove_if([&](Value value) { return isDelayed(value); });
  // The loop's own values serve where they can.
  for (auto [argument, yielded] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues()))
    if (graph.findTask(yielded))
      crossing.remove(isDelayed(yielded) ? argument : yielded);
}

/// What stage 1 yields is a trip behind, so its state is still that of the
/// previous iteration.
void Expander::bind(ValueRange state, Iteration &current, Iteration &previous) {
  for (auto [argument, yielded, value] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues(), state)) {
    (isDelayed(yielded) ? previous : current).values[argument] = value;
    if (graph.findTask(yielded) && !isDelayed(yielded))
      previous.values[yielded] = value;
  }
  for (auto [original, value] :
       llvm::zip_equal(crossing, state.take_back(crossing.size())))
    previous.values[original] = value;
}

SmallVector<Value> Expander::getState(Iteration &current) {
  SmallVector<Value> state;
  for (auto [argument, yielded] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues()))
    state.push_back(resolve(current, isDelayed(yielded) ? argument : yielded));
  for (Value value : crossing)
    state.push_back(resolve(current, value));
  return state;
}

/// Takes up the products that trip -1 leaves running. They are the same after
/// each trip, because none runs through a whole one.
void Expander::resumeProducts(ValueRange state) {
  products = {};
  for (unsigned number : schedule.getOrder()) {
    const Task &task = graph.tasks[number];
    int iteration = -1 - schedule.getStage(number);
    products.retire(task.drains ? products.entries.size() : 0);
    for (const Dependence &edge : task.predecessors)
      products.retire(products.countNeeded(edge, iteration));
    GemmOp wgmma = task.getWgmma();
    // It takes over the sums of a running product that it adds to.
    for (const Dependence &edge : task.predecessors)
      for (auto &entry : products.entries)
        if (wgmma && edge.carriesValue && edge.from == entry.task &&
            entry.iteration == iteration - edge.distance)
          entry.payload = nullptr;
    if (task.product)
      products.entries.push_back(
          {number, iteration, wgmma ? wgmma.getResult() : Value()});
  }
  products.retire(products.countNeededAtEnd(schedule, -1));

  auto sources = llvm::to_vector_of<Value>(loop.getYieldedValues());
  llvm::append_range(sources, crossing);
  for (auto &entry : products.entries) {
    const auto *source = llvm::find(sources, entry.payload);
    entry.payload =
        source == sources.end() ? nullptr : state[source - sources.begin()];
  }
}

Value Expander::isPastStart(Value index) {
  return builder.createOrFold<arith::CmpIOp>(loc,
                                             loop.getUnsignedCmp()
                                                 ? arith::CmpIPredicate::ugt
                                                 : arith::CmpIPredicate::sgt,
                                             index, loop.getLowerBound());
}

void Expander::emitTrip(Value index, ValueRange state, bool isPredicated) {
  Iteration previous(-1);
  Iteration current(0, &previous);
  current.values[loop.getInductionVar()] = index;
  bind(state, current, previous);
  resumeProducts(state);
  Value hasPrevious = isPredicated ? isPastStart(index) : nullptr;
  Operation *lastStart = nullptr;
  auto passTurn = [&] {
    if (!std::exchange(hasTurn, false))
      return;
    OpBuilder after(lastStart->getBlock(), std::next(lastStart->getIterator()));
    PassTurnOp::create(after, loc, graph.groups);
  };
  for (unsigned number : schedule.getOrder()) {
    const Task &task = graph.tasks[number];
    if (task.endsTurn)
      passTurn();
    bool isLate = schedule.getStage(number) > 0;
    if (isLate && graph.host)
      continue;
    if (isLate && isPredicated)
      emitIf(hasPrevious, number, previous);
    else
      emit(number, isLate ? previous : current, graph.groups > 1);
    if (task.product)
      lastStart = &builder.getBlock()->back();
    if (task.getLast() == graph.host)
      emitInHost(cast<scf::ForOp>(builder.getBlock()->back()), hasPrevious,
                 previous);
  }
  passTurn();
  await(products.countNeededAtEnd(schedule, 0));
  scf::YieldOp::create(builder, loc, getState(current));
}

SmallVector<Value> Expander::emitEpilogue(ValueRange state, Value condition) {
  Iteration last(-1);
  Iteration after(0, &last);
  bind(state, after, last);
  resumeProducts(state);
  if (graph.host)
    emitAllIf(condition, getLateTasks(), last);
  else
    emitStage(1, last, condition);
  ValueRange arguments = loop.getRegionIterArgs();
  return llvm::map_to_vector(
      arguments, [&](Value argument) { return resolve(after, argument); });
}

/// The last of the loads after `loop` that can start while its last products
/// run, or else the loop itself.
static Operation *findLastEarlyLoad(scf::ForOp loop) {
  Operation *last = loop;
  for (Operation *op = loop->getNextNode(); op; op = op->getNextNode()) {
    auto load = dyn_cast<LoadOp>(op);
    if (load && isGlobalMemRef(load.getSource().getType()))
      last = op;
    else if (op->getNumRegions() > 0 || !isMemoryEffectFree(op) ||
             llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      break;
  }
  return last;
}

void Expander::expandLoop() {
  findCarried();
  Value lower = loop.getLowerBound();
  Value upper = loop.getUpperBound();
  bool isPredicated =
      schedule.canPredicate() &&
      llvm::none_of(ValueRange(crossing.getArrayRef()).getTypes(),
                    llvm::IsaPred<MemRefType>);
  auto createLoop = [&](Value first, ValueRange state) {
    auto trips = scf::ForOp::create(
        builder, loc, first, upper, loop.getStep(), state,
        [](OpBuilder &, Location, Value, ValueRange) {}, loop.getUnsignedCmp());
    trips->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(trips.getBody());
    emitTrip(trips.getInductionVar(), trips.getRegionIterArgs(), isPredicated);
    return trips.getResults();
  };

  SmallVector<Value> results;
  if (isPredicated) {
    SmallVector<Value> state(loop.getInitArgs());
    for (Value value : crossing)
      state.push_back(
          value == loop.getInductionVar()
              ? lower
              : arith::ConstantOp::create(
                    builder, loc, builder.getZeroAttr(value.getType())));
    ValueRange last = createLoop(lower, state);
    if (llvm::all_of(getLateTasks(), [&](unsigned task) {
          return isa<ReleaseOp>(graph.tasks[task].getLast());
        }))
      builder.setInsertionPointAfter(findLastEarlyLoad(loop));
    results = emitEpilogue(last, isPastStart(upper));
  } else {
    Facts facts;
    Value runs =
        !loop.getUnsignedCmp() && facts.get(lower).max < facts.get(upper).min
            ? createInteger(builder, loc, builder.getI1Type(), -1)
            : isPastStart(upper);
    auto branch =
        scf::IfOp::create(builder, loc, loop.getResultTypes(), runs,
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    builder.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(builder, loc, loop.getInitArgs());

    builder.setInsertionPointToStart(branch.thenBlock());
    Iteration first(0);
    first.values[loop.getInductionVar()] = lower;
    for (auto [argument, init] :
         llvm::zip_equal(loop.getRegionIterArgs(), loop.getInitArgs()))
      first.values[argument] = init;
    emitStage(0, first);
    SmallVector<Value> state = getState(first);
    Value second =
        builder.createOrFold<arith::AddIOp>(loc, lower, loop.getStep());
    scf::YieldOp::create(builder, loc,
                         emitEpilogue(createLoop(second, state), nullptr));
    results = branch.getResults();
  }
  loop->replaceAllUsesWith(results);
  loop.erase();
}

void tile::expandSchedule(const Schedule &schedule) {
  Expander expander(schedule);
  if (schedule.getGraph().loop)
    expander.expandLoop();
  else
    expander.expandBlock();
}
