//===- Prober.h - Asks the compiler what settings come to -------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_PROBER_H
#define TILE_LIB_TUNING_PROBER_H

#include "CostModel.h"
#include "Formula.h"
#include "Samples.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Compiler/Pipeline.h"

namespace tile::tuning {

/// A time as a function of the arguments.
struct Forecast {
  plan::Estimate estimate;
  /// The slots of each open split's costs.
  std::vector<std::pair<mlir::Location, llvm::SmallVector<plan::Slot>>>
      splitCosts;
  /// Measures what it took to find, and what compiling it will take.
  size_t ops = 0;
};

struct Bound : Forecast {
  /// What should suit the grid on each line, the likeliest first.
  std::map<unsigned, llvm::SmallVector<int64_t, 4>> warps;
  bool hasOpenSplit = false;
  bool multiplies = false;
};

struct VariantOutline {
  /// What its name adds to the program's.
  std::string suffix;
  std::vector<plan::Fact> facts;
};

class Prober {
public:
  static Result<std::unique_ptr<Prober>> create(ParsedSource &parsed,
                                                const plan::Entry &signature,
                                                const CompileOptions &options);

  Result<mlir::OwningOpRef<mlir::ModuleOp>>
  instantiate(const ParameterValues &settings,
              std::vector<language::OpenValue> *open = nullptr);
  mlir::func::FuncOp getProgram(mlir::ModuleOp module) const;

  /// Runs no pass. Nothing if the tiles cannot fit.
  std::optional<Bound> getBound(mlir::ModuleOp module) const;

  /// Picks one of a program's variants by its number, or none.
  using Picker =
      llvm::function_ref<std::optional<size_t>(llvm::ArrayRef<VariantOutline>)>;
  /// Runs the deciding passes on one variant. Nothing if they fail.
  std::optional<Forecast> decide(const ParameterValues &settings, Picker pick);
  /// The same, but it stops before any chip's constants are used. The work is
  /// valid while `module` lives.
  std::optional<Work> measure(mlir::ModuleOp module, Picker pick,
                              Formula &formula, size_t &ops);

  ParsedSource &parsed;
  const plan::Entry &signature;
  const CompileOptions &options;
  const Target &target;
  Chip chip;
  int64_t multiprocessors;
  /// Launches may have other sizes, and another GPU.
  bool isDynamic = true;
  /// Estimates take the first axis of each array to be long.
  bool isBlindToBatch = false;
  /// Values that every module gets.
  ParameterValues overrides;
  /// Why the last call of `decide` has failed.
  std::string lastErrors;

private:
  Prober(ParsedSource &parsed, const plan::Entry &signature,
         const CompileOptions &options, const Target &target,
         const Target &generation);
  bool run(mlir::ModuleOp module, PipelinePart part);
  Forecast forecast(const Work &work, Formula &formula, size_t ops) const;

  std::map<PipelinePart, mlir::PassManager> managers;
};

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_PROBER_H
