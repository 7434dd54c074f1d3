//===- Request.cpp - What all requests for a library kernel have ----------===//

#include "tile/Library/Request.h"

#include "tile/Compiler/PlanCache.h"
#include "tile/Library/Attention.h"
#include "tile/Library/Conv.h"
#include "tile/Library/Gemm.h"
#include "tile/Library/Rowwise.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

namespace {

struct Operation {
  /// Of a class with `parse(leading..., words)` and `getParameterNames()`.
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
        [](StringRef parameter) {
          return is_contained(Class::getParameterNames(), parameter);
        }};
  }

  StringLiteral name;
  Result<std::unique_ptr<Request>> (*parse)(ArrayRef<std::string> words);
  bool (*hasParameter)(StringRef parameter);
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
  return found && found->hasParameter(name);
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
  source.parameters.insert(chosen.begin(), chosen.end());
  return source;
}

Result<KernelDescription>
Request::describe(const Machine &machine, const ParameterValues &fixed) const {
  auto choices = chooseParameters(machine, fixed, 1);
  if (!choices)
    return choices.error();
  KernelDescription kernel{getKind(),
                           getKernelName(),
                           getOperands(),
                           getAccumulatorType(),
                           machine.target->name.str(),
                           getSource(choices->front())};
  kernel.planKey =
      getPlanKey(kernel.source, {.arch = machine.target->chip.str()});
  return kernel;
}

Result<Compilation> Request::compile(const Machine &machine,
                                     const ParameterValues &fixed,
                                     PlanCache *cache) const {
  auto choices = chooseParameters(machine, fixed, 1);
  if (!choices)
    return choices.error();
  return (cache ? *cache : PlanCache::getDefault())
      .compile(getSource(choices->front()),
               {.arch = machine.target->chip.str()});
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
  auto choices = chooseParameters(machine, fixed, 1);
  if (!choices)
    return choices.error();
  const ParameterValues &chosen = choices->front();

  Source kernel = getSource(chosen);
  return Source{formatv("// {0}\n// For {1}: {2}\n\n{3}", str(),
                        machine.target->name, formatParameters(chosen),
                        writeDefaults(kernel.contents, kernel.parameters)),
                "<" + getKernelName() + ".tile>"};
}
