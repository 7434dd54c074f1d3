//===- EmitC.h - Compiled programs as C source ------------------*- C++ -*-===//

#ifndef TILE_COMPILER_EMITC_H
#define TILE_COMPILER_EMITC_H

#include "tile/Compiler/Compiler.h"

namespace tile {

/// Both are C99 and C++, and include only "tile-c/Runtime.h".
struct CFiles {
  std::string header;
  std::string implementation;
};

/// Embeds `plans`, which `source` gave for different archs, and gives each
/// program P the functions P_load, P_workspace_bytes and P_launch. With a
/// `name`, they start with that, and then with P only if there are several.
Result<CFiles> emitC(const Source &source, std::span<const Plan> plans,
                     std::string_view name = {});

} // namespace tile

#endif // TILE_COMPILER_EMITC_H
