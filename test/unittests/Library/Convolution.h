//===- Convolution.h - A convolution beside its nested loops ----*- C++ -*-===//
//
// The inputs are small integers, so every result is exact.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TEST_UNITTESTS_LIBRARY_CONVOLUTION_H
#define TILE_TEST_UNITTESTS_LIBRARY_CONVOLUTION_H

#include "../Expect.h"
#include "tile/Library/Conv.h"
#include "tile/Runner/Run.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tile {

/// A request, as `tile-gen conv` takes it but with no -D, and its arguments.
class Convolution {
public:
  explicit Convolution(llvm::StringRef text) : text(text) {
    for (llvm::StringRef word : llvm::split(text, ' '))
      if (llvm::isUpper(word.front()))
        fixed.emplace(word.split('='));
    compiled = request = parse(text);
    for (const Operand &operand : request.getOperands())
      arguments.push_back(create(operand));
  }

  static ConvRequest parse(llvm::StringRef text) {
    std::vector<std::string> keys;
    for (llvm::StringRef word : llvm::split(text, ' '))
      if (!llvm::isUpper(word.front()))
        keys.push_back(word.str());
    return take(ConvRequest::parse(keys));
  }

  /// Fills the gaps, and what lies around the array, with NaN or with 7.
  static Array create(const Operand &operand) {
    constexpr int64_t margin = 64;
    Array array = take(Array::createStrided(
        operand.type, operand.shape,
        operand.strides.empty() ? getRowMajorStrides(operand.shape)
                                : operand.strides,
        margin, margin));
    int64_t count =
        std::ssize(array.getStorage()) / getElementBytes(operand.type);
    for (int64_t at : llvm::seq(count))
      array.setBits(at - margin,
                    isFloat(operand.type) ? encodeReal(operand.type, NAN) : 7);
    if (!operand.isOutput)
      array.fillRandomIntegers(count, -2, 2);
    return array;
  }

  /// The output's storage as it should be afterwards.
  Array computeDirectly() const;
  testing::AssertionResult isRight(Device &device, const std::string &arch,
                                   bool specialize = true) const;

  std::string text;
  ParameterValues fixed;
  ConvRequest request;
  /// The same, perhaps with dynamic sizes.
  ConvRequest compiled;
  std::vector<Array> arguments;

private:
  int64_t getPosition(const Array &array, int64_t first, int64_t channel,
                      llvm::ArrayRef<int64_t> place) const {
    bool isLast = request.layout == ConvRequest::Layout::NHWC;
    llvm::ArrayRef<int64_t> strides = array.getStrides();
    int64_t position =
        first * strides[0] + channel * (isLast ? strides.back() : strides[1]);
    for (auto [index, stride] :
         llvm::zip(place, strides.drop_front(isLast ? 1 : 2)))
      position += index * stride;
    return position;
  }
};

inline auto getGenerations() {
  return testing::Values("sm_70", "sm_80", "sm_90", "sm_100");
}

} // namespace tile

#endif // TILE_TEST_UNITTESTS_LIBRARY_CONVOLUTION_H
