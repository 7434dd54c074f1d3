//===- Binding.h - Checks arguments and picks a variant ---------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_BINDING_H
#define TILE_LIB_RUNTIME_BINDING_H

#include "tile/Runtime/Program.h"

namespace tile::plan {

/// An error in the form of a diagnostic, if there is a location.
Error getLocatedError(const std::string &location, const std::string &message);

/// Fails if a written argument overlaps another, and neither may alias.
Status checkOverlap(const Entry &entry, std::span<const Argument> arguments);

/// The first variant whose facts hold of the arguments' slots.
Result<const Variant *> selectVariant(const Entry &entry,
                                      std::span<const int64_t> slots);

} // namespace tile::plan

#endif // TILE_LIB_RUNTIME_BINDING_H
