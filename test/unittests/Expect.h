//===- Expect.h - GoogleTest helpers for results ----------------*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_EXPECT_H
#define TILE_TEST_UNITTESTS_EXPECT_H

#include "tile/Runtime/Result.h"

#include <gtest/gtest.h>

namespace tile {

/// The value of a result that the test cannot do without.
template <typename T>
T take(Result<T> result) {
  if (!result) {
    ADD_FAILURE() << result.error().message;
    std::abort();
  }
  return std::move(*result);
}

template <typename T>
testing::AssertionResult succeeds(const Result<T> &result) {
  if (result)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.error().message;
}

template <typename T>
testing::AssertionResult failsWith(const Result<T> &result,
                                   std::string_view words) {
  if (result)
    return testing::AssertionFailure() << "it succeeded";
  if (result.error().message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.error().message;
}

} // namespace tile

#endif // TILE_TEST_UNITTESTS_EXPECT_H
