//===- Reducer.h - Shrinks a failing program --------------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_FUZZ_REDUCER_H
#define TILE_TOOLS_TILE_FUZZ_REDUCER_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>

namespace tile::fuzz {

/// Simplifies a test program, an op at a time, for as long as `stillFails`
/// accepts the result.
std::string reduce(const std::string &program,
                   llvm::function_ref<bool(const std::string &)> stillFails);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_REDUCER_H
