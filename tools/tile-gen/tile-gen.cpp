//===- tile-gen.cpp - Prints a library kernel -----------------------------===//

#include "Common/Tool.h"
#include "tile/Library/Generate.h"

using namespace tile;
namespace cl = llvm::cl;

static cl::OptionCategory category("tile-gen options");
static cl::opt<std::string> operation(cl::Positional, cl::Required,
                                      cl::desc("<operation>"),
                                      cl::cat(category));
static cl::list<std::string> keys(cl::Positional, cl::desc("<key=value>..."),
                                  cl::cat(category));
static cl::opt<std::string>
    arch("arch", cl::desc("Target (default: the GPU present, else sm_90)"),
         cl::value_desc("sm_XX"), cl::cat(category));
static cl::list<std::string>
    definitions("D", cl::Prefix,
                cl::desc("Set a parameter; the others are chosen to suit it"),
                cl::value_desc("NAME=VALUE"), cl::cat(category));
static cl::opt<unsigned>
    candidates("candidates",
               cl::desc("Print the N most promising settings of the parameters "
                        "instead of the kernel"),
               cl::value_desc("N"), cl::cat(category));
static cl::opt<bool>
    tuned("tuned", cl::desc("Write in the settings that --tune has found"),
          cl::cat(category));
static cl::opt<std::string> output("o", cl::init("-"), cl::desc("Output file"),
                                   cl::value_desc("file"), cl::cat(category));

static Result<std::string> generate(const Request &request,
                                    const Machine &machine,
                                    const ParameterValues &fixed) {
  if (candidates == 0) {
    Result<Source> source = request.generate(machine, fixed);
    if (!source)
      return source.error();
    if (!source->parameters.empty())
      return Error{"the text cannot hold a size's range: give -D" +
                   formatParameters(source->parameters) +
                   " to the tool that compiles it"};
    return source->contents;
  }
  auto choices = request.chooseParameters(machine, fixed, candidates);
  if (!choices)
    return choices.error();
  std::string text;
  for (const ParameterValues &choice : *choices)
    text += formatParameters(choice) + '\n';
  return text;
}

static Status run() {
  if (tuned && candidates > 0)
    return Error{"--candidates does not take --tuned"};
  auto request = Request::parse(operation, keys);
  if (!request)
    return request.error();
  ParameterValues fixed;
  for (const std::string &definition : definitions)
    if (Status parsed = parseParameterDefinition(definition, fixed); !parsed)
      return parsed;

  Result<std::string> target = resolveArch(arch);
  if (!target)
    return target.error();
  auto device = CudaDevice::open();
  auto machine = Machine::get(*target, device ? device->get() : nullptr);
  if (!machine)
    return machine.error();

  if (tuned)
    if (Status found = useTunedSettings(**request, *machine, fixed); !found)
      llvm::errs() << "warning: " << found.error().message << '\n';
  Result<std::string> text = generate(**request, *machine, fixed);
  if (!text)
    return text.error();
  return writeFiles({{output, *text}});
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category,
                        "Prints a library kernel, as in\n"
                        "  tile-gen gemm m=4096 n=4096 k=? dtype=bf16\n"))
    return 1;
  return finish(run());
}
