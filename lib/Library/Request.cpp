//===- Request.cpp - What all requests for a library kernel have ----------===//

#include "tile/Library/Request.h"

#include "tile/Compiler/PlanCache.h"
#include "tile/Language/Language.h"
#include "tile/Library/Attention.h"
#include "tile/Library/Conv.h"
#include "tile/Library/Gemm.h"
#include "tile/Library/Rowwise.h"
#include "tile/Tuning/Candidates.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

namespace {

struct Operation {
  /// Of a class with `parse(leading..., words)`.
  template <typename Class, auto... Leading>
  static constexpr Operation of(StringLiteral name) {
    return {
        name,
        [](ArrayRef<std::string> words) -> Result<std::unique_ptr<Request>> {
          Result<Class> request = Class::parse(Leading..., words);
          if (!request)
            return request.error();
          return {std::make_unique<Class>(std::move(*request))};
        },
        [] {
          Class request;
          ((request.operation = Leading), ...);
          return request.getParameterNames();
        }};
  }

  StringLiteral name;
  Result<std::unique_ptr<Request>> (*parse)(ArrayRef<std::string> words);
  std::vector<std::string> (*getParameterNames)();
};

} // namespace

/// The library's operations.
using Rowwise = RowwiseRequest::Operation;

constexpr Operation kOperations[] = {
    Operation::of<GemmRequest>("gemm"),
    Operation::of<ConvRequest>("conv"),
    Operation::of<AttentionRequest>("attention"),
    Operation::of<RowwiseRequest, Rowwise::Softmax>("softmax"),
    Operation::of<RowwiseRequest, Rowwise::RmsNorm>("rmsnorm"),
    Operation::of<RowwiseRequest, Rowwise::Transpose>("transpose"),
};

static const Operation *findOperation(StringRef name) {
  const auto *found = std::ranges::find(kOperations, name, &Operation::name);
  return found == std::end(kOperations) ? nullptr : found;
}

ArrayRef<StringLiteral> Request::getOperations() {
  static const auto names = map_to_vector(
      kOperations, [](const Operation &operation) { return operation.name; });
  return names;
}

bool Request::hasParameter(StringRef operation, StringRef name) {
  const Operation *found = findOperation(operation);
  return found && is_contained(found->getParameterNames(), name);
}

Result<std::unique_ptr<Request>> Request::parse(StringRef operation,
                                                ArrayRef<std::string> words) {
  if (const Operation *found = findOperation(operation))
    return found->parse(words);
  return tile::Error{formatv("the library has no '{0}'; it has {1}", operation,
                             join(getOperations(), ", "))};
}

Source Request::getSource(const ParameterValues &chosen) const {
  Source source = getTemplate();
  for (const auto &[name, value] : chosen)
    source.parameters[name] = value;
  return source;
}

std::vector<std::string> Request::getParameterNames() const {
  Source kernel = getTemplate();
  std::vector<std::string> names;
  for (const ParameterDeclaration &parameter :
       language::KernelFile(kernel.contents, kernel.name).getParameters())
    if (!kernel.parameters.contains(parameter.name))
      names.push_back(parameter.name);
  return names;
}

Result<Source> Request::getOpenSource(const Machine &,
                                      const ParameterValues &fixed) const {
  if (Status valid = verify(); !valid)
    return valid.error();
  Source kernel = getTemplate();
  if (fixed.empty())
    return kernel;
  std::vector<std::string> names = getParameterNames();
  for (const auto &[name, value] : fixed) {
    auto size = kernel.parameters.find(name);
    bool isRange = size != kernel.parameters.end() && size->second == "?" &&
                   StringRef(value).contains("..");
    if (!isRange && !is_contained(names, name))
      return tile::Error{formatv("{0} has no parameter '{1}'; it has {2}",
                                 getKernelName(), name, join(names, ", "))};
    kernel.parameters[name] = value;
  }
  if (Result<plan::Entry> signature = readSignature(kernel); !signature)
    return signature.error();
  return kernel;
}

Result<std::vector<ParameterValues>>
Request::chooseParameters(const Machine &machine, const ParameterValues &fixed,
                          size_t count) const {
  Result<Source> kernel = getOpenSource(machine, fixed);
  if (!kernel)
    return kernel.error();
  auto candidates = rankSettings(*kernel, machine.getOptions(), count);
  if (!candidates)
    return candidates.error();
  std::vector<ParameterValues> choices;
  for (Candidate &candidate : *candidates)
    choices.emplace_back(std::move(candidate.settings))
        .insert(fixed.begin(), fixed.end());
  return choices;
}

Result<KernelDescription>
Request::describe(const Machine &machine, const ParameterValues &fixed) const {
  Result<Source> source = getOpenSource(machine, fixed);
  if (!source)
    return source.error();
  return KernelDescription{getKind(),
                           getKernelName(),
                           getOperands(),
                           getAccumulatorType(),
                           machine.target->name.str(),
                           *source,
                           getPlanKey(*source, machine.getOptions())};
}

Result<Compilation> Request::compile(const Machine &machine,
                                     const ParameterValues &fixed,
                                     PlanCache *cache) const {
  Result<Source> source = getOpenSource(machine, fixed);
  if (!source)
    return source.error();
  return (cache ? *cache : PlanCache::getDefault())
      .compile(*source, machine.getOptions());
}

/// Makes `values` the defaults of a kernel's parameters, and declares the sizes
/// among them.
static std::string writeDefaults(StringRef kernel, ParameterValues values) {
  std::string text;
  for (StringRef line : split(kernel.rtrim(), '\n')) {
    auto [head, rest] = line.split(" = ");
    auto given = head.consume_front("param ") ? values.extract(head.str())
                                              : ParameterValues::node_type();
    if (!given) {
      text += line.str() + '\n';
      continue;
    }
    std::string value = given.mapped();
    if (rest.starts_with('"'))
      value = formatv("\"{0}\"", value).str();
    else if (rest.starts_with("true") || rest.starts_with("false"))
      value = value == "0" ? "false" : "true";
    text +=
        formatv("param {0} = {1};{2}\n", head, value, rest.split(';').second);
  }
  std::string sizes;
  for (const auto &[name, value] : values)
    if (value != "?")
      sizes += formatv("param {0} = {1};\n", name, value);
  return sizes.empty() ? text : sizes + '\n' + text;
}

Result<Source> Request::generate(const Machine &machine,
                                 const ParameterValues &fixed) const {
  Result<Source> kernel = getOpenSource(machine, fixed);
  if (!kernel)
    return kernel;
  // In the text a static batch size can no longer be told from other sizes, so
  // what must not depend on it is settled here.
  if (fixed.contains("SPLIT") && fixed.at("SPLIT") == "1" &&
      !is_contained(make_second_range(kernel->parameters), "?"))
    if (auto choices = chooseParameters(machine, fixed, 1))
      for (const auto &[name, value] : choices->front())
        if (kernel->contents.find("param " + name + " = auto") !=
            std::string::npos)
          kernel->parameters[name] = value;
  Source text{"// " + str() + "\n\n", "<" + getKernelName() + ".tile>"};
  // No text can state the range of a size as `-D` does.
  std::erase_if(kernel->parameters, [&](const auto &parameter) {
    return StringRef(parameter.second).contains("..") &&
           text.parameters.insert(parameter).second;
  });
  text.contents += writeDefaults(kernel->contents, kernel->parameters);
  return text;
}
