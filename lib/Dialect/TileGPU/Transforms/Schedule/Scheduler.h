//===- Scheduler.h - Chooses the order and the stages of tasks ------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SCHEDULER_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SCHEDULER_H

#include "Schedule/Schedule.h"

namespace tile {

/// What a model of the multiprocessor expects of one trip of a schedule.
struct Estimate {
  int64_t cycles = 0;
  /// The most that are live at once, and the most that a thread has.
  int64_t registers = 0;
  int64_t registerBudget = 0;
  /// How many of the program's pins it does not follow.
  int brokenPins = 0;
  /// All of that in one number, of which less is better.
  double cost = 0;
};

struct ChosenSchedule {
  Schedule schedule;
  Estimate estimate;
  /// A faster one that was declined, because it would spill.
  std::optional<Estimate> spilling;
};

ChosenSchedule chooseSchedule(const TaskGraph &graph);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SCHEDULER_H
