//===- KernelRun.h - Runs a library kernel on the simulator -----*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_LIBRARY_KERNELRUN_H
#define TILE_TEST_UNITTESTS_LIBRARY_KERNELRUN_H

#include "../Expect.h"
#include "tile/Library/Request.h"
#include "tile/Runner/Run.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Casting.h"

#include <cmath>

namespace tile {

/// A request, written as `tile-gen` takes it but with no -D before parameters,
/// and its arguments. Inputs start as random numbers, and the output as NaN.
class KernelRun {
public:
  explicit KernelRun(llvm::StringRef text) : text(text) {
    auto [operation, rest] = text.split(' ');
    std::vector<std::string> keys;
    for (llvm::StringRef word : llvm::split(rest, ' ')) {
      if (llvm::isUpper(word.front()))
        fixed.emplace(word.split('='));
      else
        keys.push_back(word.str());
    }
    request = take(Request::parse(operation, keys));
    for (const Operand &operand : request->getOperands()) {
      arguments.push_back(take(Array::create(operand.type, operand.shape)));
      if (operand.isOutput)
        arguments.back().fill(encodeReal(operand.type, NAN));
      else
        arguments.back().fillRandom(arguments.size());
    }
  }

  void scale(size_t argument, double factor) const {
    const Array &array = arguments[argument];
    array.forEachPosition(
        [&](int64_t at) { array.setReal(at, factor * array.getReal(at)); });
  }

  /// A right value, and how far from it the kernel may be before it rounds.
  struct Wanted {
    double value;
    double slack = 0;
  };

  testing::AssertionResult gives(const std::vector<Wanted> &wanted,
                                 const std::string &arch) const {
    auto fail = [&] {
      return testing::AssertionFailure() << text << " on " << arch << ": ";
    };
    Result<Source> source = request->generate(take(Machine::get(arch)), fixed);
    if (!source)
      return fail() << source.error().message;
    Status ran =
        runOnDevice(*createSimulator(), *source, {.arch = arch}, arguments);
    if (!ran)
      return fail() << ran.error().message;

    const Array &output = arguments.back();
    ElementType type = output.getType();
    if (output.getNumElements() != std::ssize(wanted))
      return fail() << "the output has the wrong size";
    for (auto [at, one] : llvm::enumerate(wanted)) {
      double got = output.getReal(static_cast<int64_t>(at));
      double rounding = isFloat(type) && one.value != 0
                            ? getEpsilon(type) / 2 * std::abs(one.value) +
                                  getLeastPositive(type)
                            : 0;
      if (std::isnan(one.value) ? !std::isnan(got)
          : std::isinf(one.value)
              ? got != one.value
              : !(std::abs(got - one.value) <= rounding + one.slack))
        return fail() << "element " << at << " is " << got << ", not "
                      << one.value;
    }
    return testing::AssertionSuccess();
  }

  std::string text;
  ParameterValues fixed;
  std::unique_ptr<Request> request;
  std::vector<Array> arguments;
};

class OnEachGeneration : public testing::TestWithParam<std::string> {};

inline auto getGenerations() {
  return testing::Values("sm_70", "sm_80", "sm_90", "sm_100");
}

} // namespace tile

#endif // TILE_TEST_UNITTESTS_LIBRARY_KERNELRUN_H
