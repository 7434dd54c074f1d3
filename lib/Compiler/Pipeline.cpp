//===- Pipeline.cpp - The one definition of the pass pipeline -------------===//

#include "tile/Compiler/Pipeline.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"

using namespace mlir;

void tile::buildLowerToNVVMPipeline(OpPassManager &manager, StringRef arch) {
  manager.addPass(createInlinerPass());
}

void tile::registerCompilerDialects(DialectRegistry &registry) {
  registerProgramDialects(registry);
  registry.insert<LLVM::LLVMDialect, NVVM::NVVMDialect>();
}

void tile::registerCompilerPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
}
