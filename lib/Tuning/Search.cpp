//===- Search.cpp - Finds the fastest settings for some launches ----------===//

#include "Search.h"

#include "tile/Runtime/Estimates.h"

#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

/// The effort of each phase, in ops, for one launch and for many.
constexpr size_t kBoundingEffort = 12000;
constexpr size_t kDecidingEffort = 5000;
constexpr size_t kMostSweeps = 200;
constexpr size_t kDynamicFactor = 5;
/// What a build or a trial costs beside its ops.
constexpr size_t kFixedEffort = 40;
/// So many trials are worth their time even in a large program.
constexpr size_t kFewestTrials = 4;
/// So many shapes are tried before any hint is changed.
constexpr size_t kFirstShapes = 3;
/// A time that is so far above its bound has a cause that hints may remove.
constexpr double kPoorStart = 1.5;
/// Bounds rest on the same rough constants as times do.
constexpr double kSlack = 0.93;

std::vector<double> Search::evaluate(const Forecast &forecast,
                                     ArrayRef<plan::Fact> facts) const {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample &sample : samples)
    times.push_back(plan::holdsAll(prober.signature, facts, sample)
                        ? plan::getMicroseconds(forecast.estimate, sample,
                                                prober.multiprocessors)
                        : HUGE_VAL);
  return times;
}

Search::Shape &Search::bound(const Point &point) {
  auto [entry, isNew] = shapes.try_emplace(point);
  Shape &shape = entry->second;
  if (!isNew)
    return shape;
  shape.start = point;
  boundingEffort += kFixedEffort;
  auto module = prober.instantiate(space.getSettings(point));
  std::optional<Bound> least =
      module ? prober.getBound(**module) : std::nullopt;
  if (!least)
    return shape;
  boundingEffort += least->ops;
  shape.multiplies = least->multiplies;
  shape.bounds = evaluate(*least, space.getFacts(point));
  for (auto [along, knob] : llvm::enumerate(space.getKnobs())) {
    // Tensor cores want deep rings, and other work wants many blocks.
    if (knob.kind == Knob::Kind::Stages)
      shape.start[along] = knob.find(least->multiplies ? 4 : 2);
    if (knob.kind != Knob::Kind::Warps || least->warps.empty())
      continue;
    auto found = least->warps.find(knob.line);
    for (int64_t warps :
         (found == least->warps.end() ? least->warps.begin() : found)->second)
      shape.warps[along].push_back(knob.find(warps));
    shape.start[along] = shape.warps[along].front();
  }
  return shape;
}

/// Bounds one line through the best shape that has one left.
void Search::sweep(size_t sample) {
  ArrayRef<Knob> knobs = space.getKnobs();
  auto shaping = static_cast<size_t>(
      llvm::count_if(knobs, [](const Knob &knob) { return knob.shapes(); }));
  const Point *best = nullptr;
  double least = HUGE_VAL;
  bool anyFits = false;
  for (const auto &[point, shape] : shapes) {
    anyFits |= !shape.bounds.empty();
    if (shape.swept.size() < shaping && !shape.bounds.empty() &&
        shape.bounds[sample] < least)
      std::tie(best, least) = std::pair(&point, shape.bounds[sample]);
  }
  // A listed value may fit where a smaller one does not.
  for (const auto &[point, shape] : shapes)
    if (!anyFits && !best && shape.swept.size() < shaping &&
        llvm::is_contained(
            llvm::map_range(knobs, [](const Knob &knob) { return knob.kind; }),
            Knob::Kind::Listed))
      best = &point;
  if (!best)
    return;

  size_t along = 0;
  while (!knobs[along].shapes() || shapes[*best].swept.contains(along))
    ++along;
  const Knob &knob = knobs[along];
  Point point = *best;
  bool hasFitted = false;
  for (size_t number = 0; number < knob.values.size(); ++number) {
    point[along] = number;
    Shape &shape = bound(point);
    shape.swept.insert(along);
    if (!shape.bounds.empty()) {
      hasFitted = true;
    } else if (hasFitted && knob.kind == Knob::Kind::Size) {
      // Larger sizes do not fit either.
      number = number < knob.firstWhole ? knob.firstWhole - 1 : SIZE_MAX - 1;
      hasFitted = false;
    }
  }
  shapes[*best].swept.insert(along);
}

std::optional<size_t> Search::pickVariant(const Attempt &attempt,
                                          size_t sample) const {
  for (auto [number, variant] : llvm::enumerate(attempt.variants))
    if (number + 1 == attempt.variants.size() ||
        plan::holdsAll(prober.signature, variant.facts, samples[sample]))
      return number;
  return std::nullopt;
}

std::optional<double> Search::getTime(const Point &point, size_t sample) const {
  auto found = attempts.find(point);
  if (found == attempts.end())
    return std::nullopt;
  std::optional<size_t> variant = pickVariant(found->second, sample);
  if (!variant)
    return HUGE_VAL;
  auto outcome = found->second.outcomes.find(*variant);
  if (outcome == found->second.outcomes.end())
    return std::nullopt;
  return outcome->second ? outcome->second->times[sample] : HUGE_VAL;
}

void Search::attempt(
    const Point &point,
    function_ref<std::optional<size_t>(const Attempt &)> pick) {
  Attempt &record = attempts[point];
  std::optional<size_t> picked;
  std::optional<Forecast> forecast = prober.decide(
      space.getSettings(point), [&](ArrayRef<VariantOutline> variants) {
        record.variants = variants;
        return picked = pick(record);
      });
  decidingEffort += kFixedEffort + (forecast ? forecast->ops : kFixedEffort);
  if (!picked)
    return;
  record.outcomes[*picked] = nullptr;
  if (!forecast)
    return;
  const VariantOutline &variant = record.variants[*picked];
  std::vector<plan::Fact> facts = space.getFacts(point);
  llvm::append_range(facts, variant.facts);
  std::vector<double> times = evaluate(*forecast, facts);
  for (const Trial &other : trials)
    if (other.times == times && other.suffix == variant.suffix &&
        space.getShape(other.point) == space.getShape(point)) {
      record.outcomes[*picked] = &other;
      record.changesNothing = true;
      return;
    }
  record.outcomes[*picked] =
      &trials.emplace_back(std::move(*forecast), point, variant.suffix,
                           picked == pickVariant(record, 0), std::move(times));
}

void Search::complete(const Point &point) {
  const Attempt &record = attempts.at(point);
  for (size_t number = 0; number < record.variants.size(); ++number)
    if (!record.outcomes.contains(number))
      attempt(point, [&](const Attempt &) { return number; });
}

void Search::addHintChanges(const Point &point, const Shape &shape,
                            double promise,
                            std::vector<Promise> &promises) const {
  auto add = [&](size_t along, size_t number, double hope) {
    Point other = point;
    other[along] = number;
    promises.emplace_back(promise * hope, std::move(other));
  };
  for (const auto &[along, numbers] : shape.warps)
    for (auto [rank, number] : llvm::enumerate(numbers))
      add(along, number, rank < 2 ? 0.88 : 0.95);
  for (auto [along, knob] : llvm::enumerate(space.getKnobs())) {
    if (knob.kind != Knob::Kind::Stages)
      continue;
    for (int number : {point[along] - 1, point[along] + 1})
      if (number > (shape.multiplies ? 1 : 0) &&
          number < std::ssize(knob.values))
        add(along, number, 0.98);
  }
}

double Search::getBest(size_t sample) const {
  double best = HUGE_VAL;
  for (const Trial &trial : trials)
    best = std::min(best, trial.times[sample]);
  return best;
}

/// Tries a new shape, or other hints for a good one, if that may beat the best
/// so far. The two take turns.
bool Search::advance(size_t sample, bool mustTry) {
  double best = getBest(sample);
  std::array<std::vector<Promise>, 2> promises;
  for (const Shape &shape : llvm::make_second_range(shapes))
    if (!shape.bounds.empty())
      promises[0].emplace_back(kSlack * shape.bounds[sample], shape.start);
  for (const auto &[point, record] : attempts) {
    std::optional<double> time = getTime(point, sample);
    const Shape &shape = shapes.at(space.getShape(point));
    if (!time || record.changesNothing)
      continue;
    // Other warps may be all that a poor start lacks.
    double hope = point == shape.start && !shape.bounds.empty()
                      ? kPoorStart * shape.bounds[sample]
                      : HUGE_VAL;
    addHintChanges(point, shape, std::min(*time, std::max(hope, 1.05 * best)),
                   promises[1]);
  }

  size_t turn = turns[sample]++;
  bool startsWithHints = turn >= kFirstShapes && turn % 2 == kFirstShapes % 2;
  for (bool takesHints : {startsWithHints, !startsWithHints}) {
    const Promise *first = nullptr;
    for (const Promise &promise : promises[takesHints])
      if (std::isfinite(promise.first) && (!first || promise < *first) &&
          !getTime(promise.second, sample))
        first = &promise;
    if (!first || (first->first >= best && !mustTry))
      continue;
    attempt(first->second,
            [&](const Attempt &record) { return pickVariant(record, sample); });
    return true;
  }
  return false;
}

void Search::run(size_t count) {
  size_t factor = samples.size() > 1 ? kDynamicFactor : 1;
  bound(space.getUsual());
  bound(space.getSmallest());
  for (size_t turn = 0;
       boundingEffort < factor * kBoundingEffort && turn < kMostSweeps * factor;
       ++turn)
    sweep(turn % samples.size());

  std::vector<double> least(samples.size(), HUGE_VAL);
  for (const Shape &shape : llvm::make_second_range(shapes))
    for (auto [lowest, own] : llvm::zip(least, shape.bounds))
      lowest = std::min(lowest, own);
  const size_t wanted = std::max(count, kFewestTrials);
  while (decidingEffort < factor * kDecidingEffort ||
         (trials.size() < wanted && attempts.size() < 4 * wanted)) {
    // The launch that is furthest from its bound goes next, unless it has had
    // many turns.
    auto getUrgency = [&](size_t sample) {
      return std::isinf(least[sample])
                 ? -HUGE_VAL
                 : (std::log(std::min(getBest(sample) / least[sample], 8.0)) +
                    0.3) /
                       static_cast<double>(1 + turns[sample]);
    };
    size_t next = 0;
    for (size_t sample = 1; sample < samples.size(); ++sample)
      next = getUrgency(sample) > getUrgency(next) ? sample : next;
    if (std::isinf(least[next]))
      break;
    if (!advance(next, trials.size() < count))
      least[next] = HUGE_VAL;
  }

  // Some trial must serve every launch.
  auto isGeneral = [&](const Trial &trial) {
    return space.getFacts(trial.point).empty();
  };
  for (const Point &shape : {space.getUsual(), space.getSmallest()})
    if (const Point &point = shapes.at(shape).start;
        llvm::none_of(trials, isGeneral) && !getTime(point, 0))
      attempt(point,
              [&](const Attempt &record) { return pickVariant(record, 0); });
}
