//===- Tilings.h - Settles what a program leaves open -----------*- C++ -*-===//

#ifndef TILE_TUNING_TILINGS_H
#define TILE_TUNING_TILINGS_H

#include "tile/Compiler/Frontend.h"
#include "tile/Tuning/Candidates.h"

namespace tile {

/// One way to compile a program.
struct Tiling : Candidate {
  /// Tells the loops whose split is open what their trips cost.
  void annotate(mlir::ModuleOp module) const;

  /// The variants that compete at launch, by what their names add to the
  /// program's.
  std::map<std::string, plan::Estimate> estimates;
  /// What it needs of a launch, beyond the facts of its variants.
  std::vector<plan::Fact> facts;
  /// By the place of each loop.
  llvm::DenseMap<mlir::Location, llvm::SmallVector<int64_t>> splitCosts{};
};

struct TilingChoices {
  /// The first serves any launch, and each further one is faster at some sizes.
  /// It alone has no settings if no choice compiles.
  std::vector<Tiling> tilings;
  /// What might serve in place of the first, the most promising first.
  std::vector<Tiling> runnersUp;
  /// If no choice compiles: the diagnostics of the smallest, and which fixed
  /// size is in the way.
  std::string failure;
};

constexpr size_t kUsualRunnersUp = 2;

/// Chooses for the program that has this signature. `count` is how many
/// runners-up are wanted; there may be fewer.
Result<TilingChoices> chooseTilings(ParsedSource &parsed,
                                    const plan::Entry &signature,
                                    const CompileOptions &options,
                                    size_t count = kUsualRunnersUp);

} // namespace tile

#endif // TILE_TUNING_TILINGS_H
