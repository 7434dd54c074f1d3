//===- Generate.h - A library kernel from one line of text ------*- C++ -*-===//

#ifndef TILE_LIBRARY_GENERATE_H
#define TILE_LIBRARY_GENERATE_H

#include "tile/Library/Request.h"

namespace tile {

/// The kernel for a request such as "gemm m=? n=64 k=64", with its parameters
/// chosen for `Machine::get(arch, device)` and to agree with `fixed`.
Result<Source> generateKernel(llvm::StringRef request, llvm::StringRef arch,
                              const ParameterValues &fixed = {},
                              const CudaDevice *device = nullptr);

} // namespace tile

#endif // TILE_LIBRARY_GENERATE_H
