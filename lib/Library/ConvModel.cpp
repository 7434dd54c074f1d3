//===- ConvModel.cpp - Chooses a convolution's kernel and tiling ----------===//

#include "tile/Library/Conv.h"

using namespace tile;

llvm::ArrayRef<llvm::StringLiteral> ConvRequest::getParameterNames() {
  return {};
}

Source ConvRequest::getTemplate() const { return {}; }

Result<std::vector<ParameterValues>> ConvRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  return Error{"the library has no convolution kernel"};
}
