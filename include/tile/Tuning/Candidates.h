//===- Candidates.h - The settings that the cost model likes ----*- C++ -*-===//

#ifndef TILE_TUNING_CANDIDATES_H
#define TILE_TUNING_CANDIDATES_H

#include "tile/Compiler/Compiler.h"

namespace tile {

struct Candidate {
  /// Values for all that the source leaves open, as `-D` gives them.
  std::map<std::string, std::string> settings;
  /// Expected of a launch. With dynamic sizes, a geometric mean over many.
  double microseconds = 0;
};

/// Up to `count` settings for the entry that `options` names, the most
/// promising first. There is at least one, and each has passed the passes that
/// can refuse it. Needs no GPU.
Result<std::vector<Candidate>>
rankSettings(const Source &source, const CompileOptions &options, size_t count);

} // namespace tile

#endif // TILE_TUNING_CANDIDATES_H
