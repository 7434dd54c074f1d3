//===- Arguments.h - Between C's arguments and the runtime's ----*- C++ -*-===//

#ifndef TILE_LIB_CAPI_ARGUMENTS_H
#define TILE_LIB_CAPI_ARGUMENTS_H

#include "tile-c/Runtime.h"
#include "tile/Runtime/Program.h"

namespace tile::capi {

/// Fills `arguments`. Scalars take the types that the entry gives them.
Status convertArguments(const plan::Entry &entry,
                        std::span<const TileArgument> given,
                        std::vector<Argument> &arguments);

/// The result points into `type`.
TileArgument describeArgument(const plan::ArgumentType &type);

} // namespace tile::capi

#endif // TILE_LIB_CAPI_ARGUMENTS_H
