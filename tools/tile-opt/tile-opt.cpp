//===- tile-opt.cpp - Runs passes on tile programs ------------------------===//

#include "Common/Tool.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tile/Compiler/Frontend.h"
#include "tile/InitAll.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace tile;

static cl::list<std::string> definitions("D", cl::Prefix,
                                         cl::desc("Set a kernel parameter"),
                                         cl::value_desc("NAME=VALUE"));

/// The path that one of MLIR's own options holds.
static PathOption getPathOption(StringRef name) {
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  return {"--" + name.str(), *static_cast<cl::opt<std::string> *>(option)};
}

static Status checkFiles(const std::string &input, const std::string &output,
                         const mlir::MlirOptMainConfig &config) {
  const mlir::tracing::DebugConfig &debug = config.getDebugConfig();
  return checkDistinctFiles(
      {{"the program", input}, {"--irdl-file", config.getIrdlFile().str()}},
      {{"-o", output},
       {"--mlir-generate-reproducer", config.getReproducerFilename().str()},
       getPathOption("mlir-pass-pipeline-crash-reproducer"),
       {"--remarks-output-file", config.getRemarksOutputFile()},
       {"--log-actions-to", debug.getLogActionsTo().str()},
       {"--profile-actions-to", debug.getProfileActionsTo().str()}});
}

int main(int argc, char **argv) {
  initializeTool(argv[0]);
  mlir::DialectRegistry registry;
  tile::registerAllDialects(registry);
  tile::registerAllPasses();
  auto [inputPath, outputPath] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs passes on tile programs\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, inputPath, outputPath, registry));

  if (Status status = checkFiles(inputPath, outputPath, config); !status)
    return finish(status);
  Result<Source> source = readSource(inputPath, definitions);
  if (!source)
    return finish(source.error());
  if (Status status =
          checkDistinctFiles(listImports(*source), {{"-o", outputPath}});
      !status)
    return finish(status);
  Result<std::string> text = preprocess(*source);
  if (!text)
    return finish(text.error());
  // Expected diagnostics must come from MLIR's own handler.
  if (!config.shouldVerifyDiagnostics()) {
    mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
    if (Status status = checkDroppedAttributes(*text, source->name, context);
        !status)
      return finish(status);
  }

  OutputFile output{outputPath};
  raw_string_ostream buffered(output.contents);
  if (failed(mlir::MlirOptMain(
          outputPath == "-" ? outs() : static_cast<raw_ostream &>(buffered),
          MemoryBuffer::getMemBuffer(*text, source->name), registry, config)))
    return 1;
  return finish(writeFiles(output));
}
