//===- Scheduler.cpp - Chooses the order and the stages of tasks ----------===//
//
// A local search starts from the program's order, and moves one task at a time
// for as long as a model says that this helps. Software pipelining, late
// releases and deferred stores all come out of it.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Scheduler.h"

#include "Schedule/Latencies.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"

using namespace mlir;
using namespace tile;

/// Larger graphs keep the program's order, since the search takes cubic time.
static constexpr int kMostTasks = 64;
static constexpr int kMostSweeps = 4;

namespace {

/// Times schedules on a machine with two units, each of which works in order:
/// the warps, and the tensor cores.
class Model {
public:
  explicit Model(const TaskGraph &graph)
      : graph(graph), liveThrough(countLiveThrough(graph.block)),
        budget(getRegisterBudget(&graph.block->front())), groups(graph.groups) {
  }

  Estimate evaluate(const Schedule &schedule);

private:
  /// Warps that run in step.
  struct Group {
    int64_t now = 0;
    /// With the times at which they finish.
    InFlight<int64_t> products;
    /// When each task last ended.
    SmallVector<int64_t, 32> issued;
  };

  static void await(Group &group, size_t count);
  void run(const Schedule &schedule, unsigned number, int trip, Group &group);
  /// Runs a few trips, and returns the cycles of one.
  int64_t simulate(const Schedule &schedule);
  double countRefillStalls(const Schedule &schedule, int64_t cycles) const;
  int64_t countRegisters(const Schedule &schedule) const;
  int64_t countCopies(const Schedule &schedule) const;
  int countBrokenPins(const Schedule &schedule) const;

  const TaskGraph &graph;
  int64_t liveThrough;
  int64_t budget;
  SmallVector<Group, 2> groups;
  int64_t tensorFree = 0;
  /// In percent of the estimated time of arithmetic.
  int64_t slowdown = 100;
};

} // namespace

void Model::await(Group &group, size_t count) {
  if (count > 0)
    group.now = std::max(group.now, group.products.entries[count - 1].payload +
                                        kAwaitCycles);
  group.products.retire(count);
}

void Model::run(const Schedule &schedule, unsigned number, int trip,
                Group &group) {
  const Task &task = graph.tasks[number];
  int iteration = trip - schedule.getStage(number);
  if (task.drains)
    await(group, group.products.entries.size());
  for (const Dependence &edge : task.predecessors) {
    await(group, group.products.countNeeded(edge, iteration));
    // Only the latest run of each task is remembered.
    int span = schedule.getTime(number) + edge.distance * schedule.getLength() -
               schedule.getTime(edge.from);
    if (edge.kind == Dependence::Handover && span <= schedule.getLength())
      for (const Group &other : groups)
        group.now = std::max(group.now, other.issued[edge.from] + edge.latency);
    else if (edge.kind == Dependence::Order && edge.latency > 0 &&
             span <= schedule.getLength())
      group.now = std::max(group.now, group.issued[edge.from] + edge.latency);
  }
  group.now += task.issueCycles * slowdown / 100 / graph.groups;
  if (task.product) {
    tensorFree =
        std::max(group.now, tensorFree) + task.tensorCycles / graph.groups;
    group.now = std::max(group.now, tensorFree - task.queuedCycles);
    group.products.entries.push_back({number, iteration, tensorFree});
  }
  group.issued[number] = group.now;
}

int64_t Model::simulate(const Schedule &schedule) {
  constexpr int64_t longAgo = std::numeric_limits<int32_t>::min();
  constexpr int trips = 4;
  for (Group &group : groups) {
    group.now = 0;
    group.products.entries.clear();
    group.issued.assign(graph.tasks.size(), longAgo);
  }
  tensorFree = 0;
  int length = schedule.getLength();
  int64_t copies = countCopies(schedule);
  std::array<int64_t, trips + 1> ends = {};
  // All groups run from the start of one turn to the start of the next, in the
  // order of their turns.
  int steps = (graph.loop ? trips : 1) * length;
  auto getTask = [&](int step) { return schedule.getOrder()[step % length]; };
  for (int begin = 0, end = 0; begin < steps; begin = end) {
    bool isOver = false;
    for (end = begin + 1; end < steps; ++end) {
      const Task &task = graph.tasks[getTask(end)];
      isOver |= task.endsTurn || end % length == 0;
      if (task.product && (isOver || !graph.tasks[getTask(begin)].product))
        break;
    }
    for (Group &group : groups)
      for (int step : llvm::seq(begin, end)) {
        run(schedule, getTask(step), step / length, group);
        if (step % length != length - 1)
          continue;
        await(group, group.products.countNeededAtEnd(schedule, step / length));
        group.now += copies;
        if (&group == groups.begin())
          ends[step / length + 1] = group.now;
      }
  }
  return graph.loop ? (ends[trips] - ends[trips - 2]) / 2 : ends[1];
}

/// A load may come from L2 or from memory, so a stall counts half. Among equal
/// schedules, that which gives its slots back first is best.
double Model::countRefillStalls(const Schedule &schedule,
                                int64_t cycles) const {
  constexpr double holdingWeight = 0.01;
  ArrayRef<int64_t> issued = groups.front().issued;
  double stalls = 0;
  for (const Task &task : graph.tasks)
    for (const Dependence &edge : task.successors) {
      if (edge.kind != Dependence::Refill)
        continue;
      int64_t lag = schedule.getLag(edge);
      int64_t spare = lag * cycles + issued[edge.to] - issued[edge.from];
      stalls +=
          0.5 * std::max<int64_t>(edge.latency - spare, 0) / edge.distance +
          holdingWeight * (edge.distance * cycles - spare);
    }
  return stalls;
}

int64_t Model::countRegisters(const Schedule &schedule) const {
  int length = schedule.getLength();
  // Entry i is the change after the task at position i.
  SmallVector<int64_t, 32> changes(length + 1);
  int64_t always = liveThrough + kScalarRegisters;
  for (const auto &[value, lifetime] : graph.lifetimes) {
    int begin = schedule.getTime(lifetime.producer);
    int end = schedule.getEnd(lifetime);
    for (const Lifetime::Use &use : lifetime.uses) {
      // Arithmetic that nothing in its trip needs may be sunk to the trip's
      // end.
      const Task &reader = graph.tasks[use.task];
      if (graph.loop && schedule.getStage(use.task) > 0 &&
          isMemoryEffectFree(reader.getLast()) && !reader.product &&
          llvm::all_of(reader.successors, [&](const Dependence &edge) {
            return schedule.getLag(edge) > 0;
          }))
        end = std::max(end, (Schedule::kStages + use.distance) * length - 1);
      // A product reads its A until it is waited for.
      if (GemmOp product = reader.getWgmma();
          !product || use.distance > 0 || product.getC() == value)
        continue;
      int finish = std::numeric_limits<int>::max();
      for (const Dependence &edge : reader.successors)
        if (edge.awaits)
          finish = std::min(finish,
                            schedule.getTime(edge.to) + edge.distance * length);
      end =
          std::max(end, std::min(finish, graph.loop ? begin + length : length));
    }
    always += (end - begin) / length * lifetime.registers;
    // ptxas needs room for a third copy of an accumulator to move one.
    if (schedule.mustMoveAside(lifetime) &&
        graph.tasks[lifetime.origin].product)
      always += lifetime.registers;
    int from = begin % length;
    int to = from + (end - begin) % length;
    changes[from] += lifetime.registers;
    changes[to % length] -= lifetime.registers;
    if (to >= length)
      changes[0] += lifetime.registers;
  }
  int64_t live = 0;
  int64_t most = 0;
  for (int64_t change : changes)
    most = std::max(most, live += change);
  return always + most;
}

int64_t Model::countCopies(const Schedule &schedule) const {
  int64_t copies = 0;
  for (const auto &[value, lifetime] : graph.lifetimes)
    if (schedule.mustMoveAside(lifetime))
      copies += 2 * lifetime.registers;
  return copies;
}

int Model::countBrokenPins(const Schedule &schedule) const {
  int broken = 0;
  for (auto [position, number] : llvm::enumerate(schedule.getOrder())) {
    const Task &task = graph.tasks[number];
    if (task.pinnedStage && task.pinnedStage != schedule.getStage(number))
      ++broken;
    if (task.pinnedOrder)
      for (unsigned earlier : schedule.getOrder().take_front(position))
        broken += graph.tasks[earlier].pinnedOrder > task.pinnedOrder ? 1 : 0;
  }
  return broken;
}

Estimate Model::evaluate(const Schedule &schedule) {
  // A spilled register is stored and loaded, and ptxas may serialise products
  // to make room. Being near the limit costs it some freedom.
  constexpr double spillCycles = 60;
  constexpr int64_t margin = 32;
  constexpr double crowdingCycles = 6;
  constexpr double pinCycles = 1e9;
  // A second stage has to pay for its code, and for the ends of a short loop.
  constexpr double predicatedShare = 0.002;
  constexpr double peeledShare = 0.05;
  // At each turn, groups that could compute wait for the slowest.
  constexpr double turnShare = 0.15;

  // Warps compete for their schedulers, so a schedule should have slack.
  constexpr int64_t contention = 140;

  slowdown = contention;
  int64_t contended = simulate(schedule);
  slowdown = 100;
  Estimate estimate{.cycles = simulate(schedule),
                    .registers = countRegisters(schedule),
                    .registerBudget = budget,
                    .brokenPins = countBrokenPins(schedule)};
  int delayed = 0;
  for (unsigned task : schedule.getOrder())
    delayed += schedule.getStage(task);
  int64_t excess = estimate.registers - budget;
  estimate.cost =
      static_cast<double>(estimate.cycles + contended) / 2 *
          (1 + delayed * predicatedShare + (schedule.countTurns() * turnShare) +
           (schedule.canPredicate() ? 0 : peeledShare)) +
      countRefillStalls(schedule, estimate.cycles) +
      spillCycles * static_cast<double>(std::max<int64_t>(excess, 0)) +
      crowdingCycles *
          static_cast<double>(std::max<int64_t>(excess + margin, 0)) +
      pinCycles * estimate.brokenPins;
  return estimate;
}

/// Moves each release down to the next op that waits for products anyway.
static Schedule sinkReleases(Schedule schedule) {
  const TaskGraph &graph = schedule.getGraph();
  auto isRelease = [&](unsigned task) {
    return isa<ReleaseOp>(graph.tasks[task].getLast());
  };
  for (unsigned release : llvm::seq<unsigned>(graph.tasks.size())) {
    if (!isRelease(release))
      continue;
    if (llvm::none_of(graph.tasks[release].predecessors,
                      [](const Dependence &edge) { return edge.awaits; }))
      continue;
    int time = schedule.getTime(release);
    for (; time < schedule.getLength(); ++time) {
      unsigned number = schedule.getOrder()[time];
      const Task &task = graph.tasks[number];
      if (task.drains ||
          llvm::any_of(task.predecessors, [&](const Dependence &edge) {
            return edge.distance == 0 && (edge.from == release ||
                                          (edge.awaits && !isRelease(number)));
          }))
        break;
    }
    if (std::optional<Schedule> sunk = schedule.move(release, time))
      schedule = std::move(*sunk);
  }
  return schedule;
}

static bool delaysAny(const Schedule &schedule) {
  return llvm::any_of(schedule.getOrder(), [&](unsigned task) {
    return schedule.getStage(task) > 0;
  });
}

/// Moves one task at a time, while the cost falls.
static ChosenSchedule descend(Model &model, const Schedule &start,
                              bool mayDelay) {
  ChosenSchedule best{start, model.evaluate(start), std::nullopt};
  int length = start.getLength();
  auto consider = [&](Schedule &schedule) {
    if (!mayDelay && delaysAny(schedule))
      return;
    Estimate estimate = model.evaluate(schedule);
    if (estimate.cost < best.estimate.cost - 0.5)
      best = {std::move(schedule), estimate, best.spilling};
    else if (estimate.registers > estimate.registerBudget &&
             (!best.spilling ||
              std::pair(estimate.cycles, estimate.registers) <
                  std::pair(best.spilling->cycles, best.spilling->registers)))
      best.spilling = estimate;
  };

  for (int sweep = 0; sweep < kMostSweeps && length <= kMostTasks; ++sweep) {
    double before = best.estimate.cost;
    for (unsigned task : llvm::seq<unsigned>(length)) {
      const Schedule base = best.schedule;
      int now = base.getTime(task);
      for (int time = mayDelay ? now - length : 0;
           time <= (mayDelay ? now + length + 1 : length); ++time)
        if (time != now && time != now + 1)
          if (std::optional<Schedule> moved = base.move(task, time))
            consider(*moved);
    }
    if (best.estimate.cost == before)
      break;
  }
  return best;
}

ChosenSchedule tile::chooseSchedule(const TaskGraph &graph) {
  Model model(graph);
  Schedule start = sinkReleases(Schedule(graph));
  // Copies of inner loops would cost much code, and gain little.
  bool mayDelay =
      graph.loop && llvm::none_of(graph.tasks, [](const Task &task) {
        return task.drains && task.getLast()->getNumRegions() > 0;
      });
  ChosenSchedule best = descend(model, start, mayDelay);

  // The descent may miss the schedules in which the last product, with one of
  // its inputs, follows the next iteration's first. So it also starts there.
  auto products = llvm::filter_to_vector(start.getOrder(), [&](unsigned task) {
    return graph.tasks[task].product != nullptr;
  });
  if (mayDelay && products.size() > 1)
    for (const Dependence &input : graph.tasks[products.back()].predecessors) {
      if (!input.carriesValue || input.distance > 0 ||
          graph.tasks[input.from].issueCycles == 0)
        continue;
      if (std::optional<Schedule> skewed =
              start.move(input.from, start.getLength() +
                                         start.getTime(products.front()) + 1))
        if (ChosenSchedule other = descend(model, *skewed, mayDelay);
            other.estimate.cost < best.estimate.cost)
          best = std::move(other);
    }
  // What gains under a twentieth is within the model's error.
  if (best.spilling && best.spilling->cycles * 20 > best.estimate.cycles * 19)
    best.spilling.reset();
  return best;
}
