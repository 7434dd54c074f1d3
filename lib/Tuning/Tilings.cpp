//===- Tilings.cpp - Settles what a program leaves open -------------------===//

#include "tile/Tuning/Tilings.h"

#include "Invariance.h"
#include "Search.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/Transforms/ShareLoops.h"
#include "tile/Runtime/Estimates.h"
#include "tile/Runtime/Program.h"

#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

constexpr size_t kSamples = 128;
/// Longer launches are few, and are like shorter ones.
constexpr double kLongestMicroseconds = 20000;
/// What further tilings may add to a plan: variants, and their ops.
constexpr size_t kMostVariants = 20;
constexpr size_t kMostOps = 3600;
/// The regret that one more variant must remove.
constexpr double kLeastGain = 0.002;

void Tiling::annotate(ModuleOp module) const {
  if (splitCosts.empty())
    return;
  module.walk([&](scf::ForOp loop) {
    if (auto costs = splitCosts.find(loop.getLoc());
        costs != splitCosts.end() && !loop->hasAttr(kSplitCostsAttr))
      loop->setAttr(kSplitCostsAttr,
                    Builder(loop).getDenseI64ArrayAttr(costs->second));
  });
}

namespace {

/// Turns trials into tilings.
class Selection {
public:
  Selection(Prober &prober, const Space &space, ArrayRef<Sample> samples,
            Search &search)
      : prober(prober), space(space), samples(samples), search(search) {}

  /// The trials that serve any size, one for each point, the best first.
  std::vector<const Trial *> rank() const;
  Tiling makeTiling(ArrayRef<const Trial *> variants,
                    ArrayRef<double> bestTimes = {}) const;
  /// Adds variants to those of `first` while that pays.
  std::vector<Tiling> cover(const Trial &first);

private:
  std::vector<double> getFastest(ArrayRef<const Trial *> trials) const;
  double getRegret(ArrayRef<double> times, ArrayRef<double> fastest) const;

  Prober &prober;
  const Space &space;
  ArrayRef<Sample> samples;
  Search &search;
};

} // namespace

/// Of those that are finite.
static double getGeometricMean(ArrayRef<double> times) {
  double sum = 0;
  double count = 0;
  for (double time : times)
    if (std::isfinite(time)) {
      sum += std::log(time);
      ++count;
    }
  return count > 0 ? std::exp(sum / count) : 0;
}

std::vector<const Trial *> Selection::rank() const {
  // Points are compared by the variant that most launches take.
  auto getKey = [](const Trial *trial) {
    return std::tuple(!trial->isUsual, getGeometricMean(trial->times),
                      trial->point, trial->suffix);
  };
  std::vector<const Trial *> ranked;
  for (const Trial &trial : search.getTrials())
    if (prober.options.arguments ? std::isfinite(trial.times.front())
                                 : space.getFacts(trial.point).empty())
      ranked.push_back(&trial);
  std::ranges::sort(ranked, {}, getKey);
  std::set<Point> seen;
  llvm::erase_if(ranked, [&](const Trial *trial) {
    return !seen.insert(trial->point).second;
  });
  return ranked;
}

Tiling Selection::makeTiling(ArrayRef<const Trial *> variants,
                             ArrayRef<double> bestTimes) const {
  const Trial &first = *variants.front();
  Tiling tiling{
      {space.getSettings(first.point), getGeometricMean(first.times)}};
  tiling.facts = space.getFacts(first.point);

  // A loop's costs are the medians over the launches that take the tiling.
  std::vector<std::vector<int64_t>> runs;
  for (bool mustWin : {!bestTimes.empty(), false})
    if (runs.empty())
      for (auto [sample, time] : llvm::enumerate(first.times))
        if (std::isfinite(time) && (!mustWin || time <= bestTimes[sample]))
          runs.push_back(plan::run(first.estimate, samples[sample],
                                   prober.multiprocessors));
  if (runs.empty())
    return tiling;
  for (const auto &[place, slots] : first.splitCosts)
    tiling.splitCosts[place] = llvm::map_to_vector(slots, [&](plan::Slot slot) {
      auto middle = runs.begin() + std::ssize(runs) / 2;
      std::ranges::nth_element(runs, middle, {},
                               [&](const auto &run) { return run[slot]; });
      return std::clamp<int64_t>((*middle)[slot], 0, INT64_C(1) << 40);
    });
  return tiling;
}

std::vector<double>
Selection::getFastest(ArrayRef<const Trial *> trials) const {
  std::vector<double> fastest(samples.size(), HUGE_VAL);
  for (const Trial *trial : trials)
    for (auto [least, time] : llvm::zip_equal(fastest, trial->times))
      least = std::min(least, time);
  return fastest;
}

/// How much slower than need be the launches are. The worst count more.
double Selection::getRegret(ArrayRef<double> times,
                            ArrayRef<double> fastest) const {
  double sum = 0;
  for (auto [time, least] : llvm::zip_equal(times, fastest))
    if (std::isfinite(least)) {
      double loss = std::log(std::min(time / least, 100.0));
      sum += loss + 4 * loss * loss;
    }
  return sum / static_cast<double>(samples.size());
}

std::vector<Tiling> Selection::cover(const Trial &first) {
  search.complete(first.point);
  auto all = llvm::to_vector(llvm::make_pointer_range(search.getTrials()));
  std::vector<double> fastest = getFastest(all);
  SmallVector<const Trial *> chosen = {&first};
  llvm::copy_if(all, std::back_inserter(chosen), [&](const Trial *trial) {
    return trial->point == first.point && trial != &first;
  });

  const size_t base = chosen.size();
  for (size_t ops = 0; chosen.size() < base + kMostVariants;) {
    std::vector<double> times = getFastest(chosen);
    double least = getRegret(times, fastest) - kLeastGain;
    const Trial *best = nullptr;
    for (const Trial *trial : all) {
      std::vector<double> with = times;
      for (auto [time, own] : llvm::zip_equal(with, trial->times))
        time = std::min(time, own);
      if (double regret = getRegret(with, fastest);
          regret < least && ops + trial->ops <= kMostOps)
        std::tie(least, best) = std::pair(regret, trial);
    }
    if (!best)
      break;
    ops += best->ops;
    chosen.push_back(best);
  }

  std::vector<double> times = getFastest(chosen);
  llvm::MapVector<Point, SmallVector<const Trial *>, std::map<Point, unsigned>>
      byPoint;
  for (const Trial *trial : chosen)
    byPoint[trial->point].push_back(trial);
  std::vector<Tiling> tilings;
  for (const auto &[point, variants] : byPoint) {
    Tiling &tiling = tilings.emplace_back(makeTiling(variants, times));
    if (byPoint.size() > 1)
      for (const Trial *variant : variants)
        tiling.estimates[variant->suffix] = variant->estimate;
  }
  return tilings;
}

/// Looks for a fixed value whose halving lets the smallest choice compile.
static std::string findObstacle(Prober &prober, const Space &space) {
  constexpr int mostHalvings = 8;
  constexpr size_t mostValues = 12;
  ParameterValues settings = space.getSettings(space.getSmallest());
  std::vector<std::pair<int64_t, std::string>> values;
  for (const auto &[name, text] : prober.parsed.getFixedValues())
    if (int64_t value = 0;
        !StringRef(text).getAsInteger(10, value) && value > 1)
      values.emplace_back(value, name);
  llvm::sort(values, std::greater());
  values.resize(std::min(values.size(), mostValues));
  for (int halvings = 1; halvings <= mostHalvings; ++halvings)
    for (const auto &[value, name] : values) {
      ParameterValues changed = settings;
      changed[name] = std::to_string(value >> halvings);
      if (value >> halvings > 0 &&
          prober.decide(changed, [](ArrayRef<VariantOutline>) { return 0; }))
        return llvm::formatv(
            "{0}: note: no choice fits {1} with {2}={3}; one does with {2}={4}",
            prober.signature.location, prober.target.name, name, value,
            value >> halvings);
    }
  return {};
}

static std::string explainFailure(Prober &prober, const Space &space) {
  prober.decide(space.getSettings(space.getSmallest()),
                [](ArrayRef<VariantOutline>) { return 0; });
  std::string errors = prober.lastErrors;
  std::string obstacle = errors.empty() ? "" : findObstacle(prober, space);
  return obstacle.empty() ? errors : errors + "\n" + obstacle;
}

/// Removes the hints that no grid or loop of the program could follow.
static void dropIdleHints(std::vector<language::OpenValue> &open,
                          func::FuncOp program) {
  using Kind = language::OpenValue::Kind;
  std::set<std::pair<Kind, unsigned>> useful;
  for (GridOp grid : collect<GridOp>(program)) {
    if (findObstacleToCluster(grid, 2).empty())
      useful.emplace(Kind::Cluster, getLine(grid));
    // The passes may unroll a loop that is only elementwise.
    for (scf::ForOp loop : collect<scf::ForOp>(grid))
      if (llvm::any_of(collect<AccessOpInterface>(loop),
                       llvm::IsaPred<LoadOp, GatherOp, CopyOp, GatherCopyOp>) &&
          llvm::any_of(collect<Operation *>(loop),
                       llvm::IsaPred<ProductOpInterface, ReduceOp, CombineOp>))
        useful.emplace(Kind::Stages, getLine(loop));
  }
  llvm::erase_if(open, [&](const language::OpenValue &value) {
    return (value.kind == Kind::Cluster || value.kind == Kind::Stages) &&
           !useful.contains({value.kind, value.line});
  });
}

static Result<std::vector<Sample>>
getSamples(Prober &prober, ModuleOp usual, const std::optional<Bound> &bound) {
  if (prober.options.arguments) {
    Sample sample;
    if (Status status =
            bindArguments(prober.signature, *prober.options.arguments, sample);
        !status)
      return status.error();
    return std::vector<Sample>{sample};
  }
  bool isStatic = bound && bound->estimate.steps.empty();
  return drawSamples(prober.getProgram(usual), prober.signature,
                     isStatic ? 1 : kSamples, [&](const Sample &sample) {
                       return isStatic || !bound ||
                              plan::getMicroseconds(bound->estimate, sample,
                                                    prober.multiprocessors) <=
                                  kLongestMicroseconds;
                     });
}

Result<TilingChoices> tile::chooseTilings(ParsedSource &parsed,
                                          const plan::Entry &signature,
                                          const CompileOptions &options,
                                          size_t count) {
  if (!parsed.mayLeaveOpen())
    return TilingChoices{.tilings = {{}}};
  Result<std::unique_ptr<Prober>> made =
      Prober::create(parsed, signature, options);
  if (!made)
    return made.error();
  Prober &prober = **made;
  std::vector<language::OpenValue> open;
  Result<OwningOpRef<ModuleOp>> usual = prober.instantiate({}, &open);
  if (!usual)
    return usual.error();
  if (hideBatchSize(prober, prober.getProgram(**usual))) {
    open.clear();
    usual = prober.instantiate({}, &open);
    if (!usual)
      return usual.error();
    keepSumsAlike(open);
  }
  prober.isDynamic = false;
  std::optional<Bound> bound = prober.getBound(**usual);
  dropIdleHints(open, prober.getProgram(**usual));
  if (open.empty() && bound && !bound->hasOpenSplit)
    return TilingChoices{.tilings = {{}}};
  Result<std::vector<Sample>> samples = getSamples(prober, **usual, bound);
  if (!samples)
    return samples.error();
  prober.isDynamic = samples->size() > 1;

  Space space(open, parsed.getFixedValues(), prober.isDynamic);
  Search search(prober, space, *samples);
  search.run(count > kUsualRunnersUp ? count + 1 : 1);
  Selection selection(prober, space, *samples, search);
  std::vector<const Trial *> ranked = selection.rank();
  // Bounds are rough, and may rule out all that fits.
  if (ranked.empty()) {
    if (prober.decide({}, [](ArrayRef<VariantOutline>) { return 0; }))
      return TilingChoices{.tilings = {{}}};
    Tiling smallest;
    smallest.settings = space.getSettings(space.getSmallest());
    return TilingChoices{.tilings = {smallest},
                         .failure = explainFailure(prober, space)};
  }

  TilingChoices choices;
  choices.tilings = prober.isDynamic
                        ? selection.cover(*ranked.front())
                        : std::vector{selection.makeTiling(ranked.front())};
  for (const Trial *trial : ArrayRef(ranked).drop_front().take_front(count))
    choices.runnersUp.push_back(selection.makeTiling(trial));
  return choices;
}

Result<std::vector<Candidate>> tile::rankSettings(const Source &source,
                                                  const CompileOptions &options,
                                                  size_t count) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  Result<func::FuncOp> program = (*parsed)->getProgram(options.entry);
  if (!program)
    return program.error();
  FailureOr<plan::Entry> signature = getSignature(*program);
  if (failed(signature))
    return (*parsed)->takeError();
  Result<TilingChoices> choices = chooseTilings(**parsed, *signature, options,
                                                std::max<size_t>(count, 1) - 1);
  if (!choices)
    return choices.error();
  if (!choices->failure.empty())
    return Error{choices->failure};
  std::vector<Candidate> candidates = {choices->tilings.front()};
  llvm::append_range(candidates, choices->runnersUp);
  return candidates;
}
