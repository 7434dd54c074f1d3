//===- LanguagePrograms.h - Random .tile programs ---------------*- C++ -*-===//
//
// A program starts with comments that say how to run it:
//
//   // arch: sm_90
//   // tiles: i=16 j=24
//   // argument: 37:2..30 20
//   // argument: 3 = 0 5 5
//
// Each `tiles` line is one choice of tile sizes. An argument has its sizes, and
// either its values or random ones from -4 to 4. Outside `lo..hi` it has NaN.
// All sums are exact, so no result depends on a tile size.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_FUZZ_LANGUAGEPROGRAMS_H
#define TILE_TOOLS_TILE_FUZZ_LANGUAGEPROGRAMS_H

#include "Checker.h"
#include "llvm/ADT/StringRef.h"

namespace tile::fuzz {

std::string generateLanguageProgram(uint64_t seed, llvm::StringRef arch);

/// True of a program that says how to run it.
bool isLanguageProgram(llvm::StringRef program);

/// With tiles of one element nothing is padded, so what the interpreter gives
/// for those is right. Each choice must give the same, on it and on the device.
Verdict checkLanguageProgram(const std::string &program,
                             const CheckOptions &options);

/// Changes a few tokens. The first line is a comment with `arch`.
std::string mutateLanguage(llvm::StringRef program, uint64_t seed,
                           llvm::StringRef arch);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_LANGUAGEPROGRAMS_H
