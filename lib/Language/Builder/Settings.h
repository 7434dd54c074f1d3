//===- Settings.h - What -D says --------------------------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_SETTINGS_H
#define TILE_LIB_LANGUAGE_BUILDER_SETTINGS_H

#include "Builder/Emitter.h"
#include "Imports.h"
#include "tile/Language/Parameters.h"
#include "llvm/ADT/StringSet.h"

namespace tile::language {

/// The values that are given for parameters, sizes, tile sizes and hints.
class Settings {
public:
  /// Reports the names that the files do not have.
  Settings(const ParameterValues &values, const Files &files,
           Diagnostics &diagnostics);

  /// The value of a parameter whose default is `usual`.
  Object getParameter(Emitter &e, const Declaration &name, const Object &usual);
  /// The integer that is given for `name`, unless that leaves it open.
  std::optional<int64_t> getInteger(llvm::StringRef name, int64_t least,
                                    int64_t most);
  /// The same for the tiles of a range.
  std::optional<int64_t> getTileSize(const Declaration &range);
  /// The least and the greatest value of a size that is given as `lo..hi`.
  std::optional<std::pair<int64_t, int64_t>> getRange(llvm::StringRef name);
  /// Gives `WARPS` and its kin to the grids and loops without such a hint.
  void applyHints(mlir::Operation *kernel);

  /// What a kernel that was built with these sizes leaves open.
  std::vector<OpenValue> listOpen(mlir::Operation *kernel,
                                  const TileSizes &sizes);

  /// Notes a range of that name whose tile size is not open.
  void noteFixedRange(llvm::StringRef name) { fixedRanges.insert(name); }
  /// Reports the values that only such ranges could have taken.
  void checkUse();

  /// An `assert` was false while compiling.
  bool breaksAssertion = false;

private:
  /// What `NAME@LINE` gives, or else `NAME`.
  std::optional<int64_t> getCount(llvm::StringRef name, unsigned line,
                                  int64_t least, int64_t most);
  unsigned getLine(const Declaration &name) const;

  const ParameterValues &values;
  Diagnostics &diagnostics;
  llvm::StringSet<> parameters;
  llvm::StringSet<> standardRanges;
  llvm::StringSet<> used;
  llvm::StringSet<> fixedRanges;
};

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_SETTINGS_H
