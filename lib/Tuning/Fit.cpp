//===- Fit.cpp - Fits a chip's constants to timings -----------------------===//

#include "tile/Tuning/Fit.h"

#include "Prober.h"
#include "llvm/Support/Parallel.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::tuning;
using Vector = std::vector<double>;

/// The share of a problem's mean error that does not count.
constexpr double kForgiven = 0.8;
/// Larger errors, as logarithms, count linearly.
constexpr double kOutlier = 0.05;
/// The weight of a slow setting that the model would choose.
constexpr double kChosen = 2;
/// What moving a constant by a factor of e counts as.
constexpr double kPrior = 0.15;

struct Fitter::Case {
  std::optional<Work> work;
  double multiprocessors = 0;
  double microseconds = 0;
  size_t problem = 0;
  double weight = 0;
};

/// Returns the GPU's multiprocessors, or zero.
static int64_t measure(const Source &source, const CompileOptions &options,
                       std::optional<Work> &work) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed || (*parsed)->getPrograms().size() != 1)
    return 0;
  FailureOr<plan::Entry> signature = getSignature((*parsed)->getPrograms()[0]);
  if (failed(signature))
    return 0;
  auto prober = Prober::create(**parsed, *signature, options);
  if (!prober)
    return 0;
  Formula formula(*signature);
  size_t ops = 0;
  work = (*prober)->measure((*parsed)->getModule(),
                            [](ArrayRef<VariantOutline>) { return 0; }, formula,
                            ops);
  // Work that depends on a launch would outlive its formula.
  if (work && !tuning::predict(*work, (*prober)->chip, 1, formula.builder)
                   .microseconds.getConstant())
    work.reset();
  return (*prober)->multiprocessors;
}

Fitter::Fitter(ArrayRef<Timing> timings, const CompileOptions &options)
    : cases(timings.size()) {
  llvm::parallelFor(0, timings.size(), [&](size_t index) {
    cases[index].multiprocessors = static_cast<double>(
        measure(timings[index].source, options, cases[index].work));
  });
  llvm::StringMap<std::pair<size_t, double>> problems;
  for (const Timing &timing : timings) {
    double &least =
        problems.try_emplace(timing.problem, problems.size(), HUGE_VAL)
            .first->second.second;
    least = std::min(least, timing.microseconds);
  }
  numProblems = problems.size();
  for (auto [timing, added] : llvm::zip_equal(timings, cases)) {
    auto [number, least] = problems[timing.problem];
    added.problem = number;
    added.microseconds = timing.microseconds;
    added.weight =
        added.work ? std::max(std::pow(least / timing.microseconds, 3), 0.15)
                   : 0;
  }
}

Fitter::~Fitter() = default;

Vector Fitter::predict(const Chip &chip) const {
  plan::Variant unused;
  StepBuilder builder(unused);
  Vector times;
  times.reserve(cases.size());
  for (const Case &each : cases)
    times.push_back(each.work ? *tuning::predict(*each.work, chip,
                                                 each.multiprocessors, builder)
                                     .microseconds.getConstant()
                              : 0);
  return times;
}

Vector Fitter::getResiduals(const Chip &chip) const {
  Vector errors = predict(chip);
  // What the model would choose matters as much as what it should.
  Vector least(numProblems, HUGE_VAL), importance;
  for (auto [time, each] : llvm::zip_equal(errors, cases))
    if (each.work)
      least[each.problem] = std::min(least[each.problem], time);
  for (auto [time, each] : llvm::zip_equal(errors, cases))
    importance.push_back(
        each.work ? each.weight + kChosen * (1 - each.weight) *
                                      std::pow(least[each.problem] / time, 10)
                  : 0);

  Vector sums(numProblems), weights(numProblems);
  for (auto [error, each] : llvm::zip_equal(errors, cases)) {
    error = each.work ? std::log(error / each.microseconds) : 0;
    sums[each.problem] += each.weight * error;
    weights[each.problem] += each.weight;
  }
  for (auto [error, each, weight] :
       llvm::zip_equal(errors, cases, importance)) {
    if (!each.work)
      continue;
    error -= kForgiven * sums[each.problem] / weights[each.problem];
    // Its square is the pseudo-Huber loss.
    double loss = 2 * (std::hypot(error, kOutlier) - kOutlier) * kOutlier;
    error = std::copysign(std::sqrt(loss * weight), error);
  }
  return errors;
}

static double dot(const Vector &a, const Vector &b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Each row ends with its right side. The matrix is positive definite.
static Vector solve(std::vector<Vector> rows) {
  for (size_t pivot = 0; pivot < rows.size(); ++pivot)
    for (size_t row = 0; row < rows.size(); ++row) {
      double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
      for (auto [entry, above] : llvm::zip_equal(rows[row], rows[pivot]))
        entry -= factor * above;
    }
  Vector solution;
  for (auto [pivot, row] : llvm::enumerate(rows))
    solution.push_back(row.back() / row[pivot]);
  return solution;
}

/// Levenberg-Marquardt, on the logarithms of the constants.
Chip Fitter::fit(const Chip &start) const {
  constexpr int mostRounds = 40;
  constexpr double nudge = 0.02;
  auto free = llvm::filter_to_vector(
      Chip::getConstants(),
      [](const Chip::Constant &each) { return each.isFitted; });
  auto getChip = [&](const Vector &moves) {
    Chip chip = start;
    for (auto [constant, move] : llvm::zip_equal(free, moves))
      chip.*constant.member *= std::exp(move);
    return chip;
  };
  auto evaluate = [&](const Vector &moves) {
    Vector residuals = getResiduals(getChip(moves));
    for (double move : moves)
      residuals.push_back(kPrior * move);
    return residuals;
  };

  Vector moves(free.size());
  Vector residuals = evaluate(moves);
  double damping = 1;
  for (int round = 0; round < mostRounds && damping < 1e5; ++round) {
    std::vector<Vector> slopes(free.size());
    llvm::parallelFor(0, free.size(), [&](size_t index) {
      Vector nudged = moves;
      nudged[index] += nudge;
      slopes[index] = evaluate(nudged);
      for (auto [slope, residual] : llvm::zip_equal(slopes[index], residuals))
        slope = (slope - residual) / nudge;
    });
    while (damping < 1e5) {
      std::vector<Vector> system;
      for (auto [index, slope] : llvm::enumerate(slopes)) {
        Vector &row = system.emplace_back();
        for (const Vector &other : slopes)
          row.push_back(dot(slope, other));
        row[index] += damping * kPrior * kPrior;
        row.push_back(-dot(slope, residuals));
      }
      Vector next = solve(std::move(system));
      for (auto [step, move] : llvm::zip_equal(next, moves))
        step = move + std::clamp(step, -1.0, 1.0);
      if (Vector left = evaluate(next);
          dot(left, left) < dot(residuals, residuals)) {
        std::tie(moves, residuals) = std::pair(next, left);
        damping /= 4;
        break;
      }
      damping *= 4;
    }
  }
  return getChip(moves);
}
