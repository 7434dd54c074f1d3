//===- Schedule.h - An order of tasks, and what follows from it -----------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SCHEDULE_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SCHEDULE_H

#include "Schedule/TaskGraph.h"

namespace tile {

/// When each task of a graph runs. One trip of the scheduled loop runs the
/// tasks in `order`: those of stage 0 for one iteration, and those of stage 1
/// for the iteration before it.
class Schedule {
public:
  static constexpr int kStages = 2;

  /// The program's order, in one stage.
  explicit Schedule(const TaskGraph &graph);

  /// Moves a task to just before `time`, along with the tasks that must then
  /// move too. Returns nothing if dependences or stages do not allow it.
  std::optional<Schedule> move(unsigned task, int time) const;

  const TaskGraph &getGraph() const { return *graph; }
  llvm::ArrayRef<unsigned> getOrder() const { return order; }
  int getLength() const { return static_cast<int>(order.size()); }
  /// A task's place, counted from the start of its iteration's first trip.
  int getTime(unsigned task) const { return times[task]; }
  int getStage(unsigned task) const { return times[task] / getLength(); }
  int getPosition(unsigned task) const { return times[task] % getLength(); }
  /// How many trips after its source the target of a dependence runs.
  int getLag(const Dependence &edge) const {
    return edge.distance + getStage(edge.to) - getStage(edge.from);
  }
  /// When a tile is used for the last time.
  int getEnd(const Lifetime &lifetime) const;
  /// True if a tile outlives the start of its next value.
  bool mustMoveAside(const Lifetime &lifetime) const {
    return getEnd(lifetime) > times[lifetime.origin] + getLength();
  }

  /// How often a warpgroup waits for its turn in one trip.
  int countTurns() const;
  /// True if a product may still run when its trip ends.
  bool mayOutlastTrip(unsigned task) const;
  /// True if the first trip can skip stage 1 by a condition. Otherwise a copy
  /// of stage 0 runs before the loop.
  bool canPredicate() const;
  /// True if, besides, all of stage 1 directly follows the graph's host, and
  /// so can run inside it.
  bool fitsInHost() const;

private:
  const TaskGraph *graph;
  llvm::SmallVector<unsigned, 32> order;
  llvm::SmallVector<int, 32> times;
};

/// The products that have started and not been waited for. They finish in
/// order, so a wait names how many of the newest may still run.
template <typename Payload>
struct InFlight {
  struct Entry {
    unsigned task;
    int iteration;
    Payload payload;
  };

  /// How many of the oldest must finish before the target of `edge` runs for
  /// `iteration`.
  size_t countNeeded(const Dependence &edge, int iteration) const {
    for (size_t count = entries.size(); edge.awaits && count > 0; --count)
      if (entries[count - 1].task == edge.from &&
          entries[count - 1].iteration <= iteration - edge.distance)
        return count;
    return 0;
  }
  /// How many must finish before the end of `trip`.
  size_t countNeededAtEnd(const Schedule &schedule, int trip) const {
    for (size_t count = entries.size(); count > 0; --count)
      if (const Entry &entry = entries[count - 1];
          entry.iteration + schedule.getStage(entry.task) < trip ||
          !schedule.mayOutlastTrip(entry.task))
        return count;
    return 0;
  }
  void retire(size_t count) {
    entries.erase(entries.begin(), entries.begin() + count);
  }

  llvm::SmallVector<Entry, 8> entries;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SCHEDULE_H
