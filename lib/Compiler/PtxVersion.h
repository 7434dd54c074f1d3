//===- PtxVersion.h - The oldest PTX that can say a module ------*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_PTXVERSION_H
#define TILE_LIB_COMPILER_PTXVERSION_H

#include <cstdint>
#include <string>

namespace tile {

/// Lowers the `.version` of PTX to the oldest that has all that it uses, since
/// a driver refuses any version that is newer than itself. `parameterBytes` is
/// the most that one of its kernels takes.
void lowerPtxVersion(std::string &ptx, uint64_t parameterBytes);

} // namespace tile

#endif // TILE_LIB_COMPILER_PTXVERSION_H
