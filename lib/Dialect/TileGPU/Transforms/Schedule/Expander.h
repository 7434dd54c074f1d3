//===- Expander.h - Rewrites a block to follow its schedule ---------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_EXPANDER_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_EXPANDER_H

#include "Schedule/Schedule.h"

namespace tile {

/// Replaces the graph's block, and adds the waits and turns of its products.
void expandSchedule(const Schedule &schedule);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_EXPANDER_H
