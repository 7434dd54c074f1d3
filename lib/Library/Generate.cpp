//===- Generate.cpp - A library kernel from one line of text --------------===//

#include "tile/Library/Generate.h"

#include "llvm/ADT/StringExtras.h"

using namespace tile;

Result<Source> tile::generateKernel(llvm::StringRef request,
                                    llvm::StringRef arch,
                                    const ParameterValues &fixed,
                                    const CudaDevice *device) {
  auto [operation, rest] = llvm::getToken(request);
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(rest, words);
  Result<std::unique_ptr<Request>> parsed = Request::parse(
      operation, std::vector<std::string>(words.begin(), words.end()));
  if (!parsed)
    return parsed.error();
  Result<Machine> machine = Machine::get(arch, device);
  if (!machine)
    return machine.error();
  return (*parsed)->generate(*machine, fixed);
}
