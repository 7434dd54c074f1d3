//===- TaskGraph.cpp - The dependence graph of a block --------------------===//

#include "Schedule/TaskGraph.h"

#include "PassSupport.h"
#include "Schedule/Latencies.h"
#include "Schedule/OpEffects.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace tile;

/// Ops with effects are compared in pairs, so a long run of them is cut.
static constexpr size_t kLongestRun = 128;

namespace {

/// Finds the dependences between single ops, and then joins ops into tasks.
class GraphBuilder {
public:
  explicit GraphBuilder(TaskGraph &graph) : graph(graph) {}
  void run(function_ref<bool(Operation *)> floats);

private:
  struct Node {
    Operation *op;
    OpEffects effects;
    SmallVector<Dependence> successors = {};
  };

  Dependence &add(unsigned from, unsigned to, int distance, bool awaits);
  std::pair<Value, int> traceCarried(Value value) const;
  /// True of an op that may run inside the host, whatever that waits for.
  bool passesDrains(unsigned node) const {
    return graph.host && nodes[node].effects.isWarpLocal();
  }
  void addUses(unsigned user);
  void protectOperand(unsigned product);
  void addEffects(unsigned from, unsigned to, int distance);
  void addAllEffects();
  void addRefills();
  SmallVector<llvm::SmallBitVector> findAwaitedProducts() const;
  void formTasks();
  void findLifetimes();
  void chooseTurns();

  TaskGraph &graph;
  SmallVector<Node, 0> nodes;
  DenseMap<Operation *, unsigned> numbers;
};

} // namespace

GemmOp tile::getAsyncWgmma(Operation *op) {
  auto gemm = dyn_cast_if_present<GemmOp>(op);
  return gemm && isAsynchronous(gemm) ? gemm : nullptr;
}

bool tile::isAsyncProduct(Operation *op) {
  auto gemm = dyn_cast<TmemGemmOp>(op);
  return gemm ? !gemm.getAlone() : getAsyncWgmma(op) != nullptr;
}

AwaitGemmsOp tile::findIdleWait(scf::ForOp loop) {
  AwaitGemmsOp last;
  for (AwaitGemmsOp wait : loop.getOps<AwaitGemmsOp>())
    last = wait;
  return last && last.getPending() > 0 ? last : nullptr;
}

llvm::SetVector<Value> TaskGraph::getInputs(Operation *op) const {
  llvm::SetVector<Value> reached;
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (operand.getParentBlock() == block)
        reached.insert(operand);
  });
  for (size_t next = 0; next < reached.size(); ++next)
    if (isFloating(reached[next]))
      for (Value operand : reached[next].getDefiningOp()->getOperands())
        if (operand.getParentBlock() == block)
          reached.insert(operand);
  reached.remove_if([&](Value value) { return isFloating(value); });
  return reached;
}

std::optional<unsigned> TaskGraph::findTask(Value value) const {
  auto found = taskOf.find(value.getDefiningOp());
  return found == taskOf.end() ? std::nullopt : std::optional(found->second);
}

Dependence &GraphBuilder::add(unsigned from, unsigned to, int distance,
                              bool awaits) {
  return nodes[from].successors.emplace_back(
      Dependence{from, to, distance, awaits && isAsyncProduct(nodes[from].op),
                 nodes[to].op});
}

/// Follows what the loop carries back to where it was computed, and counts the
/// iterations in between.
std::pair<Value, int> GraphBuilder::traceCarried(Value value) const {
  scf::ForOp loop = graph.loop;
  int distance = 0;
  while (loop && std::cmp_less(distance, loop.getNumResults())) {
    auto argument = dyn_cast<BlockArgument>(value);
    OpOperand *yielded =
        argument ? loop.getTiedLoopYieldedValue(argument) : nullptr;
    if (!yielded)
      break;
    value = yielded->get();
    ++distance;
  }
  return {value, distance};
}

/// Instructions of one shape may accumulate one after the other, with no wait.
static bool accumulatesOnto(Operation *user, Value input, Value result) {
  GemmOp first = getAsyncWgmma(result.getDefiningOp());
  GemmOp second = getAsyncWgmma(user);
  return first && second && second.getC() == input && input.hasOneUse() &&
         result.hasOneUse() &&
         first.getInstruction() == second.getInstruction();
}

void GraphBuilder::addUses(unsigned user) {
  Operation *op = nodes[user].op;
  for (Value input : graph.getInputs(op)) {
    auto [result, distance] = traceCarried(input);
    auto from = numbers.find(result.getDefiningOp());
    if (from == numbers.end())
      continue;
    Dependence &edge = add(from->second, user, distance,
                           distance > 1 || !accumulatesOnto(op, input, result));
    edge.latency = estimateResultLatency(from->first);
    edge.carriesValue = true;
  }
}

/// True if the op may turn out to pass the registers of an input on.
static bool mayForward(Operation *op, const TaskGraph &graph) {
  return op->getNumRegions() > 0 || isa<arith::SelectOp>(op) ||
         (op->hasTrait<OpTrait::Elementwise>() &&
          llvm::count_if(graph.getInputs(op), [](Value input) {
            return isa<TensorType>(input.getType());
          }) == 1);
}

/// A running product owns the registers of its A, so it must finish before the
/// next iteration's A is computed. An A that the loop carries is copied.
void GraphBuilder::protectOperand(unsigned product) {
  Value a = cast<GemmOp>(nodes[product].op).getA();
  if (!isa<TensorType>(a.getType()))
    return;
  add(product, product, /*distance=*/1, /*awaits=*/true);
  llvm::SetVector<Value> inputs;
  if (graph.isFloating(a))
    inputs = graph.getInputs(a.getDefiningOp());
  else
    inputs.insert(a);
  for (size_t next = 0; next < inputs.size(); ++next) {
    Value input = inputs[next];
    auto writer = numbers.find(input.getDefiningOp());
    if (writer == numbers.end() || !isa<TensorType>(input.getType()))
      continue;
    if (mayForward(writer->first, graph))
      inputs.insert_range(graph.getInputs(writer->first));
    if (getElementBytes(input.getType()) == getElementBytes(a.getType()))
      add(product, writer->second, /*distance=*/1, /*awaits=*/true);
  }
}

void GraphBuilder::addEffects(unsigned from, unsigned to, int distance) {
  const OpEffects &first = nodes[from].effects;
  const OpEffects &second = nodes[to].effects;
  bool conflicts = first.conflictsWith(second);
  graph.needsBarriers |=
      first.isOpaque || needsBarrier(first.uses, second.uses);
  if (!conflicts && (passesDrains(from) ? !second.stagesStores
                                        : !first.mustPrecede(second, distance)))
    return;
  // The tensor core itself releases what tcgen05 reads.
  auto inTmem = dyn_cast<TmemGemmOp>(nodes[from].op);
  Operation *later = nodes[to].op;
  auto await = dyn_cast<AwaitCopiesOp>(later);
  bool awaitsCopies = await && await.getPending() == 0 &&
                      getAsyncUnit(nodes[from].op) == AsyncUnit::CpAsync;
  add(from, to, distance,
      (conflicts && !accumulatesOnto(inTmem, dyn_cast<TmemGemmOp>(later))) ||
          second.drains || (isa<ReleaseOp>(later) && !inTmem))
      .latency = awaitsCopies ? estimateResultLatency(nodes[from].op) : 0;
}

/// Compares each op with those after it, as far as the next that drains.
void GraphBuilder::addAllEffects() {
  SmallVector<unsigned> effectful;
  for (auto [index, node] : llvm::enumerate(nodes)) {
    if (isMemoryEffectFree(node.op) && !node.effects.drains)
      continue;
    effectful.push_back(index);
    if (effectful.size() % kLongestRun == 0)
      node.effects.isOpaque = node.effects.drains = true;
  }
  size_t count = effectful.size();
  for (size_t from : llvm::seq(count))
    for (size_t to = from + 1; to < (graph.loop ? 2 * count : count); ++to) {
      addEffects(effectful[from], effectful[to % count], to < count ? 0 : 1);
      if (nodes[effectful[to % count]].effects.drains &&
          !passesDrains(effectful[from]))
        break;
    }
}

/// The producer fills its rings in order, and stops at the first that is full.
/// So nothing may be received that it could fill only after a later release.
void GraphBuilder::addRefills() {
  for (auto [from, released] : llvm::enumerate(nodes)) {
    auto release = dyn_cast<ReleaseOp>(released.op);
    if (!release)
      continue;
    auto channel = release.getChannel().getDefiningOp<ChannelOp>();
    bool hasProducer =
        llvm::any_of(channel->getUsers(), llvm::IsaPred<AcquireOp>);
    for (auto [to, waiting] : llvm::enumerate(nodes)) {
      bool isSame = waiting.effects.handover == channel.getResult();
      if (isSame && isa<AwaitReleaseOp>(waiting.op)) {
        Dependence &edge = add(from, to, to < from ? 1 : 0, /*awaits=*/false);
        edge.kind = Dependence::Handover;
        edge.latency = kAwaitCycles;
      } else if (hasProducer && isa<ReceiveOp>(waiting.op)) {
        Dependence &edge = add(from, to, static_cast<int>(channel.getSlots()),
                               /*awaits=*/false);
        edge.kind = isSame ? Dependence::Refill : Dependence::Order;
        edge.latency =
            isSame ? estimateRefillLatency(getSlotBytes(channel)) : 0;
      }
    }
  }
}

/// For each op, the ops whose results it cannot have without a long wait.
SmallVector<llvm::SmallBitVector> GraphBuilder::findAwaitedProducts() const {
  SmallVector<llvm::SmallBitVector> awaited(nodes.size(),
                                            llvm::SmallBitVector(nodes.size()));
  for (const Node &node : nodes)
    for (const Dependence &edge : node.successors)
      if (edge.awaits)
        awaited[edge.to].set(edge.from);
  for (const Node &node : nodes)
    for (const Dependence &edge : node.successors)
      if (edge.distance == 0)
        awaited[edge.to] |= awaited[edge.from];
  return awaited;
}

/// An op joins the only task that needs it, unless it could run sooner than
/// that can.
void GraphBuilder::formTasks() {
  SmallVector<llvm::SmallBitVector> awaited = findAwaitedProducts();
  SmallVector<unsigned> leader(nodes.size());
  for (unsigned index : llvm::reverse(llvm::seq<unsigned>(nodes.size()))) {
    Operation *op = nodes[index].op;
    llvm::SmallSetVector<unsigned, 2> users;
    for (const Dependence &edge : nodes[index].successors)
      if (edge.distance == 0)
        users.insert(leader[edge.to]);
    leader[index] = index;
    if (graph.host || users.size() != 1 || isAsyncProduct(op) ||
        isa<ReleaseOp>(op) || nodes[index].effects.drains ||
        estimateResultLatency(op) > 0)
      continue;
    const Node &user = nodes[users.front()];
    if (user.effects.drains || isa<ReleaseOp>(user.op))
      continue;
    if (isAsyncProduct(user.op)
            ? static_cast<bool>(nodes[index].effects.handover)
            : awaited[index].none() || awaited[index] == awaited[users.front()])
      leader[index] = users.front();
  }

  SmallVector<unsigned> taskOfLeader(nodes.size());
  for (auto [index, node] : llvm::enumerate(nodes))
    if (leader[index] == index) {
      taskOfLeader[index] = graph.tasks.size();
      Task &task = graph.tasks.emplace_back();
      task.product = !graph.host && isAsyncProduct(node.op) ? node.op : nullptr;
      task.drains = node.effects.drains;
      if (!task.product)
        continue;
      task.tensorCycles = estimateTensorCycles(task.product);
      task.queuedCycles = estimateQueuedCycles(task.product);
      if (auto delay = node.op->getAttrOfType<IntegerAttr>(kDelayAttr))
        task.pinnedStage = delay.getInt();
      if (auto order = node.op->getAttrOfType<IntegerAttr>(kOrderAttr))
        task.pinnedOrder = order.getInt();
    }
  for (auto [index, node] : llvm::enumerate(nodes)) {
    unsigned task = graph.taskOf[node.op] = taskOfLeader[leader[index]];
    graph.tasks[task].ops.push_back(node.op);
    graph.tasks[task].issueCycles += estimateIssueCycles(node.op);
    for (Dependence edge : node.successors) {
      edge.from = task;
      edge.to = taskOfLeader[leader[edge.to]];
      if (edge.from == edge.to && !edge.awaits)
        continue;
      graph.tasks[edge.from].successors.push_back(edge);
      graph.tasks[edge.to].predecessors.push_back(edge);
    }
  }
}

void GraphBuilder::findLifetimes() {
  auto findOrigin = [&](OpResult result) {
    if (auto branch = dyn_cast<scf::IfOp>(result.getOwner()))
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
        if (const auto *passed = graph.lifetimes.find(
                yield.getOperand(result.getResultNumber()));
            passed != graph.lifetimes.end())
          return passed->second.origin;
    return graph.taskOf[result.getOwner()];
  };
  for (const Node &node : nodes)
    for (OpResult result : node.op->getResults())
      if (isa<TensorType>(result.getType()))
        graph.lifetimes.insert({result,
                                {graph.taskOf[node.op], findOrigin(result),
                                 countRegisters(result), /*uses=*/{}}});
  for (const Node &node : nodes)
    for (Value input : graph.getInputs(node.op)) {
      unsigned task = graph.taskOf[node.op];
      if (unsigned source = graph.findTask(input).value_or(task);
          source != task)
        graph.tasks[source].sharesResults = true;
      auto [result, distance] = traceCarried(input);
      auto *found = graph.lifetimes.find(result);
      if (found != graph.lifetimes.end() &&
          (distance > 0 || found->second.producer != task))
        found->second.uses.push_back({task, distance});
    }
  if (!graph.loop)
    return;
  scf::ForOp loop = graph.loop;
  for (auto [argument, yielded] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    if (std::optional<unsigned> source = graph.findTask(yielded))
      graph.tasks[*source].sharesResults = true;
    auto *found = graph.lifetimes.find(yielded);
    if (found != graph.lifetimes.end())
      found->second.isCopiedByLoop |=
          llvm::count(loop.getYieldedValues(), yielded) > 1 ||
          llvm::is_contained(loop.getYieldedValues(), argument) ||
          argument.use_empty();
  }
  // The loop also copies an operand that it carries.
  for (const Task &task : graph.tasks)
    if (GemmOp gemm = task.getWgmma();
        gemm && isa<TensorType>(gemm.getA().getType()) &&
        llvm::any_of(graph.getInputs(gemm), [&](Value input) {
          return isa<BlockArgument>(input) &&
                 isa<TensorType>(input.getType()) && input != gemm.getC();
        }))
      graph.lifetimes[gemm].isCopiedByLoop = true;
}

/// Turns pay if there is arithmetic that the other groups' products can hide.
void GraphBuilder::chooseTurns() {
  constexpr int64_t negligible = 8;
  for (const Task &task : graph.tasks) {
    graph.tensorCycles += task.tensorCycles;
    graph.issueCycles += task.issueCycles;
  }
  // A release within a turn could keep back what the turn waits for.
  for (Task &task : graph.tasks)
    task.endsTurn = task.issueCycles * negligible > graph.tensorCycles ||
                    isa<ReleaseOp>(task.getLast());
  if (graph.loop && !graph.host && graph.loop->getParentOfType<RolesOp>() &&
      !isCold(graph.loop) && !graph.needsBarriers &&
      getTarget(graph.loop).hasWgmma() &&
      graph.issueCycles * negligible > graph.tensorCycles)
    graph.groups = getWarps(graph.loop) / kGroupWarps;
}

void GraphBuilder::run(function_ref<bool(Operation *)> floats) {
  for (Operation &op : graph.block->without_terminator()) {
    // What leaves the block has a place in its schedule.
    if (floats(&op) && llvm::none_of(op.getUsers(), [&](Operation *user) {
          return user->hasTrait<OpTrait::IsTerminator>() &&
                 user->getBlock() == graph.block;
        })) {
      graph.floating.insert(&op);
      continue;
    }
    numbers[&op] = nodes.size();
    nodes.push_back({&op, OpEffects(&op)});
  }
  for (unsigned index : llvm::seq<unsigned>(nodes.size())) {
    addUses(index);
    if (graph.loop && getAsyncWgmma(nodes[index].op))
      protectOperand(index);
  }
  addAllEffects();
  if (graph.loop)
    addRefills();
  formTasks();
  findLifetimes();
  chooseTurns();
}

TaskGraph::TaskGraph(Block *block)
    : block(block), loop(dyn_cast<scf::ForOp>(block->getParentOp())) {
  GraphBuilder(*this).run(isRematerializable);
}

TaskGraph::TaskGraph(scf::ForOp tiles, scf::ForOp host, Operation *cut)
    : block(tiles.getBody()), loop(tiles), host(host) {
  GraphBuilder(*this).run([&](Operation *op) {
    if (!op->isBeforeInBlock(cut))
      return isRematerializable(op) ||
             (op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op));
    // A tile's place costs divisions, and only a register to keep.
    return isRematerializable(op) &&
           (op->getNumOperands() == 0 ||
            !op->getResult(0).getType().isIntOrIndexOrFloat());
  });
}
