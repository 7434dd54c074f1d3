//===- tile-compile.cpp - Compiles tile programs --------------------------===//

#include "Common/Tool.h"

using namespace llvm;
using namespace tile;

namespace {
enum class Format : uint8_t { Tile, NVVM, LLVM, PTX, Cubin, Plan };
} // namespace

static cl::OptionCategory category("Options");
static cl::opt<std::string> inputPath(cl::Positional, cl::Required,
                                      cl::desc("FILE"), cl::cat(category));
static cl::opt<std::string> outputPath("o", cl::init("-"),
                                       cl::desc("Where to write the result"),
                                       cl::value_desc("file"),
                                       cl::cat(category));
static cl::opt<std::string>
    arch("arch", cl::desc("The target (default: the GPU's, else sm_90)"),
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
static cl::opt<Format> outputFormat(
    "emit", cl::desc("What to write"), cl::init(Format::PTX),
    cl::values(
        clEnumValN(Format::Tile, "tile", "plain MLIR, with parameters set"),
        clEnumValN(Format::NVVM, "nvvm", "MLIR after the whole pipeline"),
        clEnumValN(Format::LLVM, "llvm", "optimised LLVM IR"),
        clEnumValN(Format::PTX, "ptx", "PTX (the default)"),
        clEnumValN(Format::Cubin, "cubin", "machine code, through ptxas"),
        clEnumValN(Format::Plan, "plan", "JSON with all that a launch needs")),
    cl::cat(category));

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

static Status run() {
  Result<std::string> target = resolveArch(arch);
  if (!target)
    return target.error();
  Result<Source> source = readSource(inputPath, definitions);
  if (!source)
    return source.error();
  Result<Compilation> compilation =
      compile(*source, {.arch = *target, .entry = entry, .explain = explain},
              getStage());
  if (!compilation)
    return compilation.error();
  printRemarks(*compilation);
  Result<std::string> output = render(*compilation);
  if (!output)
    return output.error();
  return writeFiles({{outputPath, std::move(*output)}});
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category, "Compiles tile programs to PTX"))
    return 1;
  return finish(run());
}
