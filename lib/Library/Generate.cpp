//===- Generate.cpp - A library kernel from one line of text --------------===//

#include "tile/Library/Generate.h"

#include "tile/Driver/TuningCache.h"
#include "llvm/ADT/StringExtras.h"

using namespace tile;

static Result<Source> generate(llvm::StringRef request, llvm::StringRef arch,
                               ParameterValues fixed, const CudaDevice *device,
                               Status *foundTuned) {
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
  if (foundTuned)
    *foundTuned = useTunedSettings(**parsed, *machine, fixed);
  return (*parsed)->generate(*machine, fixed);
}

Result<Source> tile::generateKernel(llvm::StringRef request,
                                    llvm::StringRef arch,
                                    const ParameterValues &fixed,
                                    const CudaDevice *device) {
  return generate(request, arch, fixed, device, nullptr);
}

Result<Source> tile::generateTunedKernel(llvm::StringRef request,
                                         llvm::StringRef arch,
                                         ParameterValues fixed,
                                         const CudaDevice *device,
                                         Status &found) {
  return generate(request, arch, std::move(fixed), device, &found);
}

Source tile::getTuningSubject(const Request &request,
                              const ParameterValues &fixed) {
  return {"// " + request.str() + " " + formatParameters(fixed) + "\n" +
          request.getTemplate().contents};
}

Status tile::useTunedSettings(const Request &request, const Machine &machine,
                              ParameterValues &fixed) {
  const CompileOptions options{.arch = machine.target->chip.str(),
                               .entry = request.getKernelName()};
  Result<ParameterValues> winner =
      findTunedSettings(getTuningSubject(request, fixed), options);
  if (!winner)
    if (Result<Source> text = request.generate(machine, fixed))
      winner = findTunedSettings(*text, options);
  if (!winner)
    return winner.error();
  for (const auto &[name, value] : *winner)
    fixed[name] = value;
  return {};
}
