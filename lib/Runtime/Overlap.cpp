//===- Overlap.cpp - Finds elements that share memory ---------------------===//
//
// Two elements are at one place if the differences of their indices solve a
// linear equation. Solving that is hard in general, but quick for the strides
// that views have.
//
//===----------------------------------------------------------------------===//

#include "Overlap.h"

#include <algorithm>
#include <numeric>
#include <utility>

using namespace tile;
using namespace tile::plan;

namespace {

/// A positive step, times a count from `least` to `most`.
struct Term {
  int64_t step;
  int64_t least = 0;
  int64_t most = 0;
};

class Solver {
public:
  explicit Solver(int64_t budget) : budget(budget) {}

  /// Whether terms, which have the largest step first, can add up to `sum`. A
  /// search that outlasts the budget gives up, and presumes so.
  bool mayReach(std::span<const Term> terms, int64_t sum);
  bool hasGivenUp() const { return budget < 0; }

private:
  int64_t budget;
};

} // namespace

/// A number whose product with `value` is 1 modulo the coprime `modulus`.
static int64_t invert(int64_t value, int64_t modulus) {
  int64_t inverse = 1;
  for (int64_t other = 0; modulus != 0;) {
    inverse = std::exchange(other, inverse - (value / modulus * other));
    value = std::exchange(modulus, value % modulus);
  }
  return inverse;
}

bool Solver::mayReach(std::span<const Term> terms, int64_t sum) {
  if (terms.empty())
    return sum == 0;
  const Term &term = terms.front();
  std::span<const Term> rest = terms.subspan(1);
  int64_t least = 0, most = 0, divisor = 0;
  for (const Term &later : rest) {
    least += later.step * later.least;
    most += later.step * later.most;
    divisor = std::gcd(divisor, later.step);
  }
  int64_t common = std::gcd(term.step, divisor);
  if (sum % common != 0)
    return false;

  // Only one count in each period leaves the rest a multiple of their divisor.
  int64_t period = std::max<int64_t>(divisor / common, 1);
  int64_t first = std::max(term.least, (sum - most) / term.step);
  __int128_t solution =
      __int128_t{sum / common} * invert(term.step / common, period);
  first +=
      static_cast<int64_t>((((solution - first) % period) + period) % period);
  int64_t last = std::min(term.most, (sum - least) / term.step);
  for (int64_t count = first; count <= last; count += period)
    if (--budget < 0 || mayReach(rest, sum - (count * term.step)))
      return true;
  return false;
}

/// Searches for a nibble that two buffers share.
static bool mayOverlap(const Argument &first, const Argument &second) {
  auto getEnd = [](const Argument &buffer) {
    return buffer.bits +
           getStorageBytes(buffer.type,
                           getSpan(buffer.sizes, buffer.strides).value_or(0));
  };
  if (std::max(first.bits, second.bits) >=
      std::min(getEnd(first), getEnd(second)))
    return false;

  // The counts are the first buffer's indices less the second's.
  std::vector<Term> terms;
  auto addTerms = [&](const Argument &buffer, int64_t Term::*bound, int sign) {
    auto add = [&](int64_t step, int64_t size) {
      auto term = std::ranges::find(terms, step, &Term::step);
      (term == terms.end() ? terms.emplace_back(Term{step}) : *term).*bound +=
          sign * (size - 1);
    };
    int64_t nibbles = getStorageBytes(buffer.type, 2);
    add(1, nibbles);
    for (size_t axis = 0; axis < buffer.sizes.size(); ++axis)
      if (buffer.sizes[axis] > 1 && buffer.strides[axis] > 0)
        add(buffer.strides[axis] * nibbles, buffer.sizes[axis]);
  };
  addTerms(first, &Term::most, 1);
  addTerms(second, &Term::least, -1);
  std::ranges::sort(terms, std::greater(), &Term::step);
  constexpr int64_t budget = 100'000;
  return Solver(budget).mayReach(
      terms, 2 * static_cast<int64_t>(second.bits - first.bits));
}

/// Empty if each element of the buffer has memory of its own.
static std::string describeSelfOverlap(const Argument &buffer) {
  if (std::ranges::count(buffer.sizes, 0))
    return {};
  std::vector<Term> terms;
  for (size_t axis = 0; axis < buffer.sizes.size(); ++axis)
    if (int64_t last = buffer.sizes[axis] - 1; last > 0)
      terms.push_back({buffer.strides[axis], -last, last});
  std::ranges::sort(terms, std::greater(), &Term::step);

  constexpr int64_t budget = 10'000'000;
  Solver solver(budget);
  bool overlaps = !terms.empty() && terms.back().step == 0;
  // Each axis in turn is the first along which the two elements differ.
  for (std::span rest(terms); !overlaps && !rest.empty();
       rest = rest.subspan(1)) {
    rest.front().least = 1;
    overlaps = solver.mayReach(rest, 0);
  }
  if (!overlaps)
    return {};
  return std::string("is written, but some of its elements ") +
         (solver.hasGivenUp() ? "may " : "") + "share memory: its shape is " +
         formatShape(buffer.sizes) + ", and its strides are " +
         formatShape(buffer.strides);
}

Status plan::checkOverlap(const Entry &entry,
                          std::span<const Argument> arguments) {
  auto isExclusive = [&](size_t index) {
    return entry.arguments[index].isBuffer && !entry.arguments[index].mayAlias;
  };
  for (size_t written = 0; written < arguments.size(); ++written) {
    if (!entry.arguments[written].isWritten)
      continue;
    for (size_t other = 0; other < arguments.size(); ++other)
      if (other != written && isExclusive(written) && isExclusive(other) &&
          mayOverlap(arguments[written], arguments[other]))
        return entry.getArgumentError(
            written, "is written and overlaps argument " +
                         std::to_string(other) +
                         ", but neither is marked tile.may_alias");
    if (!entry.arguments[written].isRowMajor)
      if (std::string problem = describeSelfOverlap(arguments[written]);
          !problem.empty())
        return entry.getArgumentError(written, problem);
  }
  return {};
}
