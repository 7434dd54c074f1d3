//===- Request.cpp - What all requests for a library kernel have ----------===//

#include "tile/Library/Request.h"

#include "GemmModel.h"
#include "tile/Library/Gemm.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

ArrayRef<StringLiteral> Request::getOperations() {
  static constexpr StringLiteral operations[] = {"gemm"};
  return operations;
}

bool Request::hasParameter(StringRef operation, StringRef name) {
  return operation == "gemm" &&
         GemmTiling().getParameters().contains(name.str());
}

Result<std::unique_ptr<Request>> Request::parse(StringRef operation,
                                                ArrayRef<std::string> words) {
  if (operation != "gemm")
    return tile::Error{formatv("the library has no '{0}'; it has {1}",
                               operation, join(getOperations(), ", "))};
  Result<GemmRequest> gemm = GemmRequest::parse(words);
  if (!gemm)
    return gemm.error();
  return {std::make_unique<GemmRequest>(*gemm)};
}

/// Leaves out the lines that expansion emptied, and repeated blank lines.
static std::string compact(StringRef expanded, StringRef original) {
  std::string text;
  for (StringRef line : split(expanded, '\n')) {
    auto [before, rest] = original.split('\n');
    original = rest;
    if (!line.empty() || (before.empty() && !text.ends_with("\n\n")))
      text += line.str() + '\n';
  }
  return StringRef(text).trim().str() + '\n';
}

Result<Source> Request::generate(const Machine &machine,
                                 const ParameterValues &fixed) const {
  auto choices = chooseParameters(machine, fixed, 1);
  if (!choices)
    return choices.error();
  const ParameterValues &chosen = choices->front();

  Source kernel = getTemplate();
  kernel.parameters.insert(chosen.begin(), chosen.end());
  Result<std::string> expanded =
      expandParameters(kernel.contents, kernel.name, kernel.parameters);
  if (!expanded)
    return expanded.error();
  return Source{formatv("// {0}\n// For {1}: {2}\n\n{3}", str(),
                        machine.target->name, formatParameters(chosen),
                        compact(*expanded, kernel.contents)),
                "<" + getKernelName() + ">"};
}
