//===- Overlap.h - Finds elements that share memory -------------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_OVERLAP_H
#define TILE_LIB_RUNTIME_OVERLAP_H

#include "tile/Runtime/Program.h"

namespace tile::plan {

/// Fails if a written argument overlaps itself, or another when neither may
/// alias. The arguments fit their types.
Status checkOverlap(const Entry &entry, std::span<const Argument> arguments);

} // namespace tile::plan

#endif // TILE_LIB_RUNTIME_OVERLAP_H
