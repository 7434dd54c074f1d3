//===- Values.h - An array's elements, for comparing ------------*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_RUNTIME_VALUES_H
#define TILE_TEST_UNITTESTS_RUNTIME_VALUES_H

#include "tile/Runtime/Array.h"

namespace tile {

using Values = std::vector<double>;

inline Values getValues(const Array &array) {
  Values values;
  array.forEachPosition(
      [&](int64_t at) { values.push_back(array.getReal(at)); });
  return values;
}

} // namespace tile

#endif // TILE_TEST_UNITTESTS_RUNTIME_VALUES_H
