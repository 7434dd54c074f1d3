//===- Mutator.h - Damages programs, as a careless edit might ---*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_FUZZ_MUTATOR_H
#define TILE_TOOLS_TILE_FUZZ_MUTATOR_H

#include "Checker.h"
#include "llvm/ADT/StringRef.h"

namespace tile::fuzz {

/// Makes a few changes, most of which keep the syntax and many the types, so
/// that the mutant reaches the passes. Its first line is a comment with `arch`.
std::string mutate(llvm::StringRef program, uint64_t seed,
                   llvm::StringRef arch);

constexpr llvm::StringLiteral kArchComment = "// arch: ";

/// The message of a mutant that passed by drawing a diagnostic.
constexpr std::string_view kRefused = "refused";

/// Compiles a mutant to PTX. It passes unless an error lacks its place.
Verdict compileMutant(const std::string &mutant);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_MUTATOR_H
