//===- Prober.cpp - Asks the compiler what settings come to ---------------===//

#include "Prober.h"

#include "mlir/Transforms/Passes.h"
#include "tile/Compiler/Facts.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

Prober::Prober(ParsedSource &parsed, const plan::Entry &signature,
               const CompileOptions &options, const Target &target,
               const Target &generation)
    : parsed(parsed), signature(signature), options(options), target(target),
      chip(Chip::get(generation)),
      multiprocessors(options.multiprocessors > 0
                          ? options.multiprocessors
                          : generation.multiprocessors) {}

Result<std::unique_ptr<Prober>> Prober::create(ParsedSource &parsed,
                                               const plan::Entry &signature,
                                               const CompileOptions &options) {
  llvm::Expected<const Target &> target = Target::lookup(options.arch);
  if (!target)
    return Error{toString(target.takeError())};
  llvm::Expected<const Target &> generation =
      Target::lookup(options.chip.empty() ? options.arch : options.chip);
  if (!generation)
    return Error{toString(generation.takeError())};
  return std::unique_ptr<Prober>(
      new Prober(parsed, signature, options, *target, *generation));
}

func::FuncOp Prober::getProgram(ModuleOp module) const {
  return module.lookupSymbol<func::FuncOp>(signature.name);
}

Result<OwningOpRef<ModuleOp>>
Prober::instantiate(const ParameterValues &settings,
                    std::vector<language::OpenValue> *open) {
  ParameterValues values = settings;
  values.insert(overrides.begin(), overrides.end());
  Result<OwningOpRef<ModuleOp>> module =
      parsed.instantiate(values, signature.name, open);
  if (!module)
    return module;
  func::FuncOp program = getProgram(**module);
  if (!program || program.getNumArguments() != signature.arguments.size())
    return Error{signature.location +
                 ": error: what is left open must not change the arguments"};
  if (options.arguments && !isBlindToBatch)
    if (Status status = specialize(program, signature, *options.arguments);
        !status)
      return status.error();
  return module;
}

static size_t countOps(Operation *root) {
  size_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

Forecast Prober::forecast(const Work &work, Formula &formula,
                          size_t ops) const {
  StepBuilder &builder = formula.builder;
  Quantity count = static_cast<double>(multiprocessors);
  if (isDynamic) {
    plan::Slot slot = builder.createSlot();
    builder.append(plan::CountMultiprocessors{slot});
    count = Quantity::ofInteger(builder, slot);
  }
  Prediction prediction = predict(work, chip, count, builder);
  SmallVector<plan::Slot> results = {prediction.microseconds.getSlot(builder)};
  for (const auto &[place, costs] : prediction.splitCosts)
    for (const Quantity &cost : costs)
      results.push_back(cost.getInteger(builder));
  Forecast forecast{.estimate = formula.finish(results), .ops = ops};
  for (auto [number, split] : llvm::enumerate(prediction.splitCosts))
    forecast.splitCosts.emplace_back(
        split.first,
        ArrayRef(results).slice(1 + number * kNumSplitCosts, kNumSplitCosts));
  return forecast;
}

std::optional<Bound> Prober::getBound(ModuleOp module) const {
  module->setAttr(kArchAttr, StringAttr::get(module.getContext(), target.name));
  Formula formula(signature, isBlindToBatch);
  std::optional<Work> work = measureSource(getProgram(module), formula.counts);
  if (!work)
    return std::nullopt;
  Bound bound{forecast(*work, formula, countOps(module))};
  for (const GridWork &grid : *work) {
    bound.warps[grid.line] = grid.suitableWarps;
    bound.multiplies |= grid.isPersistent;
    bound.hasOpenSplit |= grid.split.has_value();
  }
  return bound;
}

bool Prober::run(ModuleOp module, PipelinePart part) {
  auto [entry, isNew] = managers.try_emplace(part, module.getContext());
  PassManager &manager = entry->second;
  if (isNew) {
    // The choice is compiled again, and verified then.
    manager.enableVerifier(false);
    if (part == PipelinePart::Variants)
      manager.addPass(createSymbolDCEPass());
    addPasses(manager, target.name, part, part);
  }
  bool passes = succeeded(manager.run(module));
  lastErrors = parsed.takeDiagnostics();
  if (passes)
    lastErrors.clear();
  return passes;
}

std::optional<Work> Prober::measure(ModuleOp module, Picker pick,
                                    Formula &formula, size_t &ops) {
  OwningOpRef<func::FuncOp> source = getProgram(module).clone();
  if (!run(module, PipelinePart::Variants))
    return std::nullopt;
  auto functions = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); });
  auto outlines = llvm::map_to_vector(functions, [&](func::FuncOp variant) {
    return VariantOutline{
        variant.getName().drop_front(signature.name.size()).str(),
        getRequiredFacts(variant)};
  });
  std::optional<size_t> picked = pick(outlines);
  if (!picked)
    return std::nullopt;
  func::FuncOp variant = functions[*picked];
  for (func::FuncOp other : functions)
    if (other != variant)
      other.erase();

  if (!run(module, PipelinePart::Operands))
    return std::nullopt;
  std::vector<OpenSplit> splits = closeSplits(variant);
  if (!run(module, PipelinePart::Decisions))
    return std::nullopt;
  ops = countOps(module);
  Work work = measureDecisions(variant, *source, splits, formula.counts);
  if (llvm::none_of(work,
                    [](const GridWork &grid) { return grid.isPersistent; }))
    return work;
  if (!run(module, PipelinePart::Distribution))
    return std::nullopt;
  variant.walk([&](LaunchOp launch) {
    for (GridWork &grid : work)
      grid.overlapsTiles |= grid.launch == launch.getOperation() &&
                            launch->hasAttr(kOverlapsTilesAttr);
  });
  return work;
}

std::optional<Forecast> Prober::decide(const ParameterValues &settings,
                                       Picker pick) {
  Result<OwningOpRef<ModuleOp>> module = instantiate(settings);
  if (!module) {
    lastErrors = module.error().message;
    return std::nullopt;
  }
  Formula formula(signature, isBlindToBatch);
  size_t ops = 0;
  std::optional<Work> work = measure(**module, pick, formula, ops);
  if (!work)
    return std::nullopt;
  return forecast(*work, formula, ops);
}
