//===- Schedule.cpp - An order of tasks, and what follows from it ---------===//

#include "Schedule/Schedule.h"

#include <numeric>

using namespace mlir;
using namespace tile;

Schedule::Schedule(const TaskGraph &graph)
    : graph(&graph), order(graph.tasks.size()), times(graph.tasks.size()) {
  std::iota(order.begin(), order.end(), 0);
  std::iota(times.begin(), times.end(), 0);
}

std::optional<Schedule> Schedule::move(unsigned task, int time) const {
  // Finer times leave room between two tasks for all that are pushed there.
  int scale = 2 * getLength() + 2;
  int trip = getLength() * scale;
  auto fine = llvm::map_to_vector<32>(times, [&](int t) { return t * scale; });
  int direction = time > times[task] ? 1 : -1;
  fine[task] = time * scale - scale / 2;

  SmallVector<unsigned, 32> moved = {task};
  while (!moved.empty()) {
    unsigned pusher = moved.pop_back_val();
    const Task &from = graph->tasks[pusher];
    for (const Dependence &edge :
         direction > 0 ? from.successors : from.predecessors) {
      unsigned other = direction > 0 ? edge.to : edge.from;
      int bound = fine[pusher] + direction * (1 - edge.distance * trip);
      if (direction * (bound - fine[other]) <= 0)
        continue;
      if (other == task)
        return std::nullopt;
      fine[other] = bound;
      moved.push_back(other);
    }
  }

  auto getStageOf = [&](int t) {
    return static_cast<int>(llvm::divideFloorSigned(t + scale - 1, trip));
  };
  auto [first, last] = std::minmax_element(fine.begin(), fine.end());
  int base = getStageOf(*first);
  if (getStageOf(*last) - base >= (graph->loop ? kStages : 1))
    return std::nullopt;
  Schedule result = *this;
  auto getKey = [&](unsigned t) {
    return std::pair(fine[t] - getStageOf(fine[t]) * trip, t);
  };
  llvm::sort(result.order,
             [&](unsigned a, unsigned b) { return getKey(a) < getKey(b); });
  for (auto [position, t] : llvm::enumerate(result.order))
    result.times[t] =
        (getStageOf(fine[t]) - base) * getLength() + static_cast<int>(position);
  return result;
}

int Schedule::getEnd(const Lifetime &lifetime) const {
  int end = times[lifetime.producer];
  for (const Lifetime::Use &use : lifetime.uses)
    end = std::max(end, times[use.task] + use.distance * getLength());
  return end;
}

int Schedule::countTurns() const {
  int turns = 0;
  bool hasTurn = false;
  for (unsigned number : order) {
    const Task &task = graph->tasks[number];
    hasTurn &= !task.endsTurn;
    if (task.product && graph->groups > 1 && !std::exchange(hasTurn, true))
      ++turns;
  }
  return turns;
}

/// The dependence by which the next product takes over a task's running sum.
static const Dependence *findChained(const TaskGraph &graph, unsigned task) {
  const auto *edge =
      llvm::find_if(graph.tasks[task].successors, [](const Dependence &edge) {
        return edge.carriesValue && !edge.awaits;
      });
  return edge == graph.tasks[task].successors.end() ? nullptr : edge;
}

/// True if a product's running sum comes back to it through others.
static bool closesChain(const TaskGraph &graph, unsigned task) {
  const Dependence *edge = findChained(graph, task);
  for (size_t steps = 0; edge && edge->to != task && steps < graph.tasks.size();
       ++steps)
    edge = findChained(graph, edge->to);
  return edge && edge->to == task;
}

bool Schedule::mayOutlastTrip(unsigned task) const {
  // Each trip's result must land in the registers of the last one's.
  GemmOp product = graph->tasks[task].getWgmma();
  if (!product)
    return graph->loop != nullptr;
  const Lifetime &result = graph->lifetimes.find(product)->second;
  if (!graph->loop || result.isCopiedByLoop || result.uses.empty() ||
      mustMoveAside(result))
    return false;
  // Those registers would still be in use when it starts again.
  if (const Dependence *edge = findChained(*graph, task);
      edge && getLag(*edge) > 0 && !closesChain(*graph, task))
    return false;
  // Across a back edge, ptxas sees a result finish only if all products do.
  auto started = llvm::find_if(order, [&](unsigned number) {
    return graph->tasks[number].product != nullptr;
  });
  bool isReadEarly = false;
  bool isReadLate = false;
  for (const Dependence &edge : graph->tasks[task].successors)
    if (edge.awaits && getLag(edge) > 0 && edge.carriesValue)
      (getPosition(edge.to) <= getPosition(*started) ? isReadEarly
                                                     : isReadLate) = true;
  return isReadEarly || !isReadLate;
}

bool Schedule::canPredicate() const {
  // ptxas serialises a product that starts under a condition.
  return llvm::all_of(order, [&](unsigned number) {
    const Task &task = graph->tasks[number];
    return getStage(number) == 0 ||
           (!task.product && !task.drains && !task.sharesResults);
  });
}

bool Schedule::fitsInHost() const {
  auto isLate = [&](unsigned task) { return getStage(task) > 0; };
  unsigned host = graph->taskOf.at(graph->host);
  ArrayRef<unsigned> after = getOrder().drop_front(getPosition(host) + 1);
  return !isLate(host) && canPredicate() &&
         std::ssize(after.take_while(isLate)) == llvm::count_if(order, isLate);
}
