//===- Pipeline.cpp - The one definition of the pass pipeline -------------===//

#include "tile/Compiler/Pipeline.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Conversion/TileToNVVM/Passes.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Target/Target.h"

using namespace mlir;
using namespace tile;

static void addVariantPasses(OpPassManager &manager, StringRef arch) {
  manager.addPass(createCheckProgramPass({arch.str()}));
  manager.addPass(createSymbolDCEPass());
  manager.addPass(createNormalizePass());
  manager.addPass(createPackNibblesPass());
  manager.addPass(createShareLoopsPass());
  manager.addPass(createKeepTilesPass());
  manager.addPass(createCSEPass());
  manager.addPass(createFoldExponentsPass());
  manager.addPass(createSwapProductsPass());
  manager.addPass(createUnrollFillsPass());
  manager.addPass(createBufferOperandsPass());
  manager.addPass(createChooseStagesPass());
  manager.addPass(createMakeVariantsPass());
}

static void addOperandPasses(OpPassManager &manager, StringRef) {
  manager.addPass(createRaiseAccessesPass());
  manager.addPass(createEnforceRulesPass());
  manager.addPass(createFoldViewsPass());
  manager.addPass(createRepackOperandsPass());
  manager.addPass(createFoldViewsPass());
}

static void addDecidingPasses(OpPassManager &manager, StringRef) {
  manager.addPass(createSplitReductionsPass());
  manager.addPass(createDispatchPass());
  manager.addPass(createAllocateTmemPass());
  manager.addPass(createInferLayoutsPass());
  manager.addPass(createStageStoresPass());
  manager.addPass(createSplitGemmsPass());
  manager.addPass(createCSEPass());
  manager.addPass(createPrefetchLoadsPass());
  manager.addPass(createMaterializeScratchPass());

  manager.addPass(createAssignBufferLayoutsPass());
  manager.addPass(createPairProductsPass());
  manager.addPass(createPredicateTailsPass());
  manager.addPass(createPlanIndexedAccessesPass());

  manager.addPass(createSpecializeWarpsPass());
  manager.addPass(createPipelineLoopsPass());
  manager.addPass(createAwaitCopiesPass());
  manager.addPass(createSplitBarriersPass());
  manager.addPass(createAllocateSharedPass());
  manager.addPass(createRetryBlocksPass());
  manager.addPass(createScheduleProductsPass());
  manager.addPass(createSpecializeProductsPass());
  manager.addPass(createInsertBarriersPass());
  manager.addPass(createOverlapLaunchesPass());
  manager.addPass(createOrderTmemPass());
}

static void addDistributingPasses(OpPassManager &manager, StringRef) {
  manager.addPass(createNarrowIndicesPass());
  manager.addPass(createPeelInteriorPass());
  manager.addPass(createMultiplyReciprocalsPass());
  manager.addPass(createDistributeGridsPass());
  manager.addPass(createScheduleTilesPass());
}

static void addLoweringPasses(OpPassManager &manager, StringRef) {
  manager.addPass(createOutlineKernelsPass());
  manager.addPass(createConvertTileToNVVMPass());
}

void tile::addPasses(OpPassManager &manager, StringRef arch, PipelinePart first,
                     PipelinePart last) {
  static constexpr std::array parts = {addVariantPasses, addOperandPasses,
                                       addDecidingPasses, addDistributingPasses,
                                       addLoweringPasses};
  for (auto part = static_cast<size_t>(first);
       part <= static_cast<size_t>(last); ++part)
    parts[part](manager, arch);
}

void tile::buildLowerToNVVMPipeline(OpPassManager &manager, StringRef arch) {
  addPasses(manager, arch, PipelinePart::Variants, PipelinePart::Lowering);
}

void tile::registerCompilerDialects(DialectRegistry &registry) {
  registerProgramDialects(registry);
  registry.insert<TileGPUDialect, LLVM::LLVMDialect, NVVM::NVVMDialect>();
}

namespace {
struct LowerToNVVMOptions : PassPipelineOptions<LowerToNVVMOptions> {
  Option<std::string> arch{*this, "arch", llvm::cl::desc("The target"),
                           llvm::cl::init(tile::Target::kDefaultName.str())};
};
} // namespace

void tile::registerCompilerPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  registerSymbolDCEPass();
  registerTilePasses();
  registerTileGPUPasses();
  registerTileConversionPasses();
  PassPipelineRegistration<LowerToNVVMOptions>(
      "tile-lower-to-nvvm",
      "Compiles tile programs to host code and NVVM kernels",
      [](OpPassManager &manager, const LowerToNVVMOptions &options) {
        buildLowerToNVVMPipeline(manager, options.arch);
      });
}
