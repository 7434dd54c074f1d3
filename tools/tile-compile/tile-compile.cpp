//===- tile-compile.cpp - Compiles tile programs --------------------------===//

#include "Common/Tool.h"
#include "tile/Compiler/EmitC.h"
#include "tile/Compiler/LayoutsPage.h"
#include "tile/Driver/Tuner.h"
#include "tile/Driver/TuningCache.h"
#include "tile/Library/Generate.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace tile;

namespace {
enum class Format : uint8_t { Tile, NVVM, LLVM, PTX, Cubin, Plan, C, Layouts };
} // namespace

static cl::OptionCategory category("Options");
static cl::opt<std::string> inputPath(cl::Positional, cl::desc("FILE"),
                                      cl::cat(category));
static cl::opt<std::string>
    request("request",
            cl::desc("Compile the library's kernel for this, and no file"),
            cl::value_desc("'gemm m=? ...'"), cl::cat(category));
static cl::opt<std::string> outputPath("o", cl::init("-"),
                                       cl::desc("Where to write the result"),
                                       cl::value_desc("file"),
                                       cl::cat(category));
static cl::opt<std::string>
    arch("arch",
         cl::desc("The target (default: the GPU's, else sm_90). For C, a list "
                  "with commas"),
         cl::value_desc("sm_NN"), cl::cat(category));
static cl::opt<std::string> entry("entry",
                                  cl::desc("Compile only this program"),
                                  cl::value_desc("name"), cl::cat(category));
static cl::list<std::string> definitions("D", cl::Prefix,
                                         cl::desc("Set a kernel parameter"),
                                         cl::value_desc("NAME=VALUE"),
                                         cl::cat(category));
static cl::opt<bool> explain("explain",
                             cl::desc("Print each choice, and its reasons"),
                             cl::cat(category));
static cl::opt<bool> tuned("tuned",
                           cl::desc("Use the settings that --tune has found"),
                           cl::cat(category));
static cl::opt<unsigned>
    candidates("candidates",
               cl::desc("Print the N most promising settings of the parameters "
                        "instead of code"),
               cl::value_desc("N"), cl::cat(category));
static cl::opt<Format> outputFormat(
    "emit", cl::desc("What to write"), cl::init(Format::PTX),
    cl::values(
        clEnumValN(Format::Tile, "tile", "plain MLIR, with parameters set"),
        clEnumValN(Format::NVVM, "nvvm", "MLIR after the whole pipeline"),
        clEnumValN(Format::LLVM, "llvm", "optimised LLVM IR"),
        clEnumValN(Format::PTX, "ptx", "PTX (the default)"),
        clEnumValN(Format::Cubin, "cubin", "machine code, through ptxas"),
        clEnumValN(Format::Plan, "plan", "JSON with all that a launch needs"),
        clEnumValN(Format::C, "c", "C with the code and a launch function"),
        clEnumValN(Format::Layouts, "layouts", "HTML that draws the layouts")),
    cl::cat(category));
static cl::opt<std::string>
    headerPath("header", cl::desc("With --emit=c, where to write a header"),
               cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string>
    functionName("name", cl::desc("With --emit=c, what functions start with"),
                 cl::value_desc("identifier"), cl::cat(category));

static cl::opt<std::string> depfilePath(
    "depfile",
    cl::desc("Where to list the files that the result depends on, for Make"),
    cl::value_desc("file"), cl::cat(category));

static Stage getStage() {
  switch (outputFormat) {
  case Format::Tile:
    return Stage::Tile;
  case Format::NVVM:
    return Stage::NVVM;
  case Format::LLVM:
    return Stage::LLVM;
  default:
    return Stage::PTX;
  }
}

static Result<std::string> render(const Compilation &compilation) {
  const Plan &plan = compilation.plan;
  switch (outputFormat) {
  case Format::PTX:
    return plan.ptx;
  case Format::Plan:
    return plan.toJson();
  case Format::Cubin: {
    Result<Cubin> cubin = assemble(plan.ptx, plan.arch);
    if (!cubin)
      return cubin.error();
    if (explain)
      errs() << cubin->log;
    return cubin->bytes;
  }
  default:
    return compilation.ir;
  }
}

static Status checkOptions(ArrayRef<StringRef> archs) {
  if (inputPath.empty() == request.empty())
    return tile::Error{"give either a file or --request"};
  if (outputFormat != Format::C &&
      (archs.size() > 1 || !headerPath.empty() || !functionName.empty()))
    return tile::Error{
        "only --emit=c takes several archs, --header and --name"};
  if (candidates > 0 && (tuned || outputFormat.getNumOccurrences()))
    return tile::Error{"--candidates takes neither --tuned nor --emit"};
  if (archs.size() > 1 && is_contained(archs, ""))
    return tile::Error{"the list of archs has an empty item"};
  return {};
}

static Status checkFiles(const Source &source) {
  std::vector<PathOption> inputs = listImports(source);
  inputs.push_back({"the program", inputPath});
  return checkDistinctFiles(inputs, {{"-o", outputPath},
                                     {"--header", headerPath},
                                     {"--depfile", depfilePath}});
}

static std::string escapeForMake(StringRef path) {
  SmallString<128> absolute(path);
  std::ignore = sys::fs::make_absolute(absolute);
  std::string text;
  for (char c : absolute)
    text += std::string(c == ' ' || c == '#' ? "\\" : c == '$' ? "$" : "") + c;
  return text;
}

static Status write(const Source &source, std::vector<OutputFile> files) {
  if (!depfilePath.empty()) {
    std::string rule = escapeForMake(outputPath) + ":";
    for (const PathOption &file : listImports(source))
      rule += " " + escapeForMake(file.path);
    files.push_back({depfilePath, rule + "\n"});
  }
  return writeFiles(files);
}

static Result<Source> generate(StringRef target, Status &foundTuned) {
  ParameterValues fixed;
  for (StringRef definition : definitions)
    if (Status status = parseParameterDefinition(definition, fixed); !status)
      return status.error();
  return tuned
             ? generateTunedKernel(request, target, fixed, nullptr, foundTuned)
             : generateKernel(request, target, fixed);
}

static Result<std::string> listCandidates(const Source &source,
                                          const CompileOptions &options) {
  auto settings = listSettings(source, options, candidates);
  if (!settings)
    return settings.error();
  std::string text;
  for (const ParameterValues &setting : *settings)
    text += formatParameters(setting) + '\n';
  return text;
}

static Status writeOutput(const Source &source, Result<std::string> text) {
  return text ? write(source, {{outputPath, std::move(*text)}}) : text.error();
}

static Status writeC(const Source &source, ArrayRef<Plan> plans) {
  Result<CFiles> text = emitC(source, plans, functionName);
  if (!text)
    return text.error();
  std::vector<OutputFile> files = {{outputPath, text->implementation}};
  if (!headerPath.empty())
    files.push_back({headerPath, text->header});
  return write(source, files);
}

static Status run() {
  SmallVector<StringRef> archs;
  StringRef(arch).split(archs, ',');
  if (Status status = checkOptions(archs); !status)
    return status;
  Result<Source> source =
      request.empty() ? readSource(inputPath, definitions) : Source();
  if (Status status = checkFiles(source ? *source : Source()); !status)
    return status;
  std::vector<Plan> plans;
  for (StringRef name : archs) {
    Result<std::string> target = resolveArch(name);
    if (!target)
      return target.error();
    Status foundTuned;
    if (!request.empty())
      source = generate(*target, foundTuned);
    if (!source)
      return source.error();
    const CompileOptions options{
        .arch = *target, .entry = entry, .explain = explain};
    if (candidates > 0)
      return writeOutput(*source, listCandidates(*source, options));
    // Each target has its own winner.
    Source program = *source;
    if (tuned && request.empty())
      foundTuned = useTunedSettings(program, options);
    if (!foundTuned)
      errs() << "warning: " << foundTuned.error().message << '\n';
    if (outputFormat == Format::Layouts)
      return writeOutput(*source, drawLayouts(program, options));
    Result<Compilation> compilation = compile(program, options, getStage());
    if (!compilation)
      return compilation.error();
    printRemarks(*compilation);
    if (outputFormat != Format::C)
      return writeOutput(*source, render(*compilation));
    plans.push_back(std::move(compilation->plan));
  }
  return writeC(*source, plans);
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category, "Compiles tile programs to PTX"))
    return 1;
  return finish(run());
}
