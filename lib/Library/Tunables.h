//===- Tunables.h - A kernel's integer parameters, by name ------*- C++ -*-===//

#ifndef TILE_LIB_LIBRARY_TUNABLES_H
#define TILE_LIB_LIBRARY_TUNABLES_H

#include "tile/Language/Parameters.h"
#include "tile/Runtime/Result.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <vector>

namespace tile {

/// A parameter that is still to be chosen.
constexpr int64_t kOpenParameter = -1;

/// Gives `value` to a parameter that is still open.
inline void settle(int64_t &parameter, int64_t value) {
  if (parameter == kOpenParameter)
    parameter = value;
}

/// A parameter of a kernel, and the member of `Tiling` that holds it.
template <typename Tiling>
struct Tunable {
  llvm::StringLiteral name;
  int64_t Tiling::*member;
  int64_t least, most;
};

/// The `count` tilings of least cost, best first. Their order settles ties.
template <typename Tiling, typename Cost>
std::vector<Tiling> takeCheapest(const std::vector<Tiling> &tilings,
                                 size_t count, Cost getCost) {
  std::vector<std::pair<std::invoke_result_t<Cost, Tiling>, size_t>> order;
  order.reserve(tilings.size());
  for (auto [index, tiling] : llvm::enumerate(tilings))
    order.emplace_back(getCost(tiling), index);
  llvm::sort(order);
  order.resize(std::min(order.size(), std::max<size_t>(count, 1)));
  std::vector<Tiling> cheapest;
  cheapest.reserve(order.size());
  for (const auto &entry : order)
    cheapest.push_back(tilings[entry.second]);
  return cheapest;
}

template <typename Tiling>
class Tunables {
public:
  constexpr explicit Tunables(llvm::ArrayRef<Tunable<Tiling>> fields)
      : fields(fields) {}

  llvm::SmallVector<llvm::StringLiteral> getNames() const {
    return llvm::map_to_vector(
        fields, [](const Tunable<Tiling> &field) { return field.name; });
  }

  /// Parameters that `values` lacks stay open.
  Result<Tiling> parse(llvm::StringRef kernel,
                       const ParameterValues &values) const {
    Tiling tiling;
    for (const auto &[name, value] : values) {
      const auto *field = std::ranges::find(fields, llvm::StringRef(name),
                                            &Tunable<Tiling>::name);
      if (field == fields.end())
        return Error{llvm::formatv("{0} has no parameter '{1}'; it has {2}",
                                   kernel, name, llvm::join(getNames(), ", "))};
      int64_t &slot = tiling.*field->member;
      if (llvm::StringRef(value).getAsInteger(10, slot) ||
          slot < field->least || slot > field->most)
        return Error{llvm::formatv(
            "parameter '{0}' takes an integer from {1} to {2}, not '{3}'", name,
            field->least, field->most, value)};
    }
    return tiling;
  }

  ParameterValues format(const Tiling &tiling) const {
    ParameterValues values;
    for (const Tunable<Tiling> &field : fields)
      values[field.name.str()] = std::to_string(tiling.*field.member);
    return values;
  }

  /// The `count` tilings of least cost, best first.
  template <typename Cost>
  std::vector<ParameterValues> rank(const std::vector<Tiling> &tilings,
                                    size_t count, Cost getCost) const {
    std::vector<ParameterValues> choices;
    for (const Tiling &tiling : takeCheapest(tilings, count, getCost))
      choices.push_back(format(tiling));
    return choices;
  }

private:
  llvm::ArrayRef<Tunable<Tiling>> fields;
};

/// Where `member` is open, replaces a tiling by one for each value that
/// `getValues` lists for it.
template <typename Tiling, typename Values>
void branchOn(std::vector<Tiling> &tilings, int64_t Tiling::*member,
              Values getValues) {
  std::vector<Tiling> branches;
  for (const Tiling &tiling : tilings) {
    if (tiling.*member != kOpenParameter) {
      branches.push_back(tiling);
      continue;
    }
    for (int64_t value : getValues(tiling))
      branches.emplace_back(tiling).*member = value;
  }
  tilings = std::move(branches);
}

/// The same, with one list of values for all.
template <typename Tiling>
void branchAmong(std::vector<Tiling> &tilings,
                 int64_t std::type_identity_t<Tiling>::*member,
                 llvm::ArrayRef<int64_t> values) {
  branchOn(tilings, member, [&](const Tiling &) { return values; });
}

/// 1, and the splits up to `most` that just fill each number of `waves`, given
/// the split that fills one.
inline llvm::SmallVector<int64_t>
listSplitsFilling(llvm::ArrayRef<double> waves, double perWave, double most) {
  llvm::SmallVector<int64_t> splits = {1};
  for (double count : waves)
    if (auto split = static_cast<int64_t>(std::min(count * perWave, most));
        split > splits.back())
      splits.push_back(split);
  return splits;
}

} // namespace tile

#endif // TILE_LIB_LIBRARY_TUNABLES_H
