//===- Binding.h - Checks arguments and picks a variant ---------*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_BINDING_H
#define TILE_LIB_RUNTIME_BINDING_H

#include "tile/Runtime/Program.h"

namespace tile::plan {

/// An error in the form of a diagnostic, if there is a location.
Error getLocatedError(const std::string &location, const std::string &message);

/// The first variant whose facts hold of the arguments' slots.
Result<const Variant *> selectVariant(const Entry &entry,
                                      std::span<const int64_t> slots);

/// Why each earlier variant of its tiling gave way to `chosen`.
std::string explainChoice(const Entry &entry, const Variant &chosen,
                          std::span<const int64_t> slots);

} // namespace tile::plan

#endif // TILE_LIB_RUNTIME_BINDING_H
