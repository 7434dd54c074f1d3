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

/// What the tuner remembers a request's winner under. Unlike the generated
/// text, it stands for every form of the kernel.
Source getTuningSubject(const Request &request, const ParameterValues &fixed);

/// Adds to `fixed` the winner for that subject, or else for the generated text.
/// If it fails, with words for a warning, `fixed` stays as it is.
Status useTunedSettings(const Request &request, const Machine &machine,
                        ParameterValues &fixed);

/// `generateKernel` with those settings. `found` fails if there are none.
Result<Source> generateTunedKernel(llvm::StringRef request,
                                   llvm::StringRef arch, ParameterValues fixed,
                                   const CudaDevice *device, Status &found);

} // namespace tile

#endif // TILE_LIBRARY_GENERATE_H
