//===- ConvModel.cpp - Chooses a convolution's tiling ---------------------===//

#include "GemmModel.h"
#include "tile/Library/Conv.h"

using namespace llvm;
using namespace tile;

std::vector<std::string> ConvRequest::getParameterNames() {
  std::vector<std::string> names = GemmRequest::getParameterNames();
  names.insert(names.end(), {"UNIT", "CELL", "CACHED"});
  return names;
}

Result<std::vector<ParameterValues>> ConvRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  ParameterValues values = {
      {"BM", "128"}, {"BN", "64"}, {"BK", "32"}, {"UNIT", "32"}};
  for (const auto &[name, value] : fixed)
    values[name] = value;
  return std::vector{values};
}
