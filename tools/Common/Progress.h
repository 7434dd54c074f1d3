//===- Progress.h - A progress bar ------------------------------*- C++ -*-===//

#ifndef TILE_TOOLS_COMMON_PROGRESS_H
#define TILE_TOOLS_COMMON_PROGRESS_H

#include <cstddef>

namespace tile {

/// Draws the tuner's bar on standard error, if that is a terminal, and erases
/// it once all is done.
void showTuningProgress(size_t done, size_t total);

} // namespace tile

#endif // TILE_TOOLS_COMMON_PROGRESS_H
