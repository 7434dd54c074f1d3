//===- Backend.cpp - From NVVM kernels, through LLVM, to PTX --------------===//

#include "Backend.h"

#include "Differences.h"
#include "HighHalves.h"
#include "InvariantOperands.h"
#include "PtxVersion.h"
#include "SignedBits.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace tile;

/// Kernels arrive unrolled and vectorised, and ptxas schedules them, so LLVM
/// only cleans up. Reassociation is left out because it would move the
/// constants that address arithmetic keeps last for instructions to absorb.
static constexpr StringLiteral kOptimizations =
    "always-inline,"
    "function(nvvm-intr-range,sroa<modify-cfg>,infer-address-spaces,early-cse,"
    "simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<allowspeculation>,loop-rotate),correlated-propagation,"
    "simplifycfg,early-cse,instcombine<no-verify-fixpoint>,adce,simplifycfg),"
    "globaldce";

/// Passes of LLVM's code generator that do not run.
static constexpr StringLiteral kSkippedPasses[] = {
    // They make a counter, and so hold a register, for each address in a loop.
    "canon-freeze", "loop-reduce"};

// LLVM offers both of these only as options of the whole process, which would
// change the code of any other compiler that shares this LLVM.
namespace {

class CodeGenerator : public llvm::legacy::PassManager {
public:
  void add(llvm::Pass *pass) override {
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (info && llvm::is_contained(kSkippedPasses, info->getPassArgument()))
      delete pass;
    else
      PassManager::add(pass);
  }
};

struct ShortPointers : llvm::TargetMachine {
  /// Gives shared memory 32-bit addresses.
  static void enable(llvm::TargetMachine &machine) {
    auto *layout =
        const_cast<llvm::DataLayout *>(&(machine.*&ShortPointers::DL));
    std::destroy_at(layout);
    std::construct_at(layout,
                      machine.getTargetTriple().computeDataLayout("shortptr"));
  }
};

} // namespace

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(const Target &target) {
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *nvptx = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();

  llvm::TargetOptions options;
  // Emits `mul.rn` and `add.rn`, which ptxas does not fuse either.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  std::unique_ptr<llvm::TargetMachine> machine(nvptx->createTargetMachine(
      triple, target.chip, "+ptx" + std::to_string(target.ptxVersion), options,
      std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Default));
  ShortPointers::enable(*machine);
  return machine;
}

/// Makes the PTX name a line of tile IR for each instruction, and nothing more:
/// real debug information would stop ptxas from optimising.
static LogicalResult addLineInformation(ModuleOp kernels) {
  kernels.walk([](Operation *op) {
    auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
    if (!place)
      return;
    // PTX has no escape for a quote.
    if (place.getFilename().getValue().contains('"')) {
      std::string name = place.getFilename().str();
      llvm::replace(name, '"', '\'');
      place = FileLineColLoc::get(op->getContext(), name, place.getLine(),
                                  place.getColumn());
    }
    op->setLoc(place);
  });
  PassManager manager(kernels.getContext());
  manager.enableVerifier(false);
  manager.addPass(LLVM::createDIScopeForLLVMFuncOpPass(
      {LLVM::DIEmissionKind::DebugDirectivesOnly}));
  return manager.run(kernels);
}

static std::unique_ptr<llvm::Module>
exportKernels(ModuleOp module, const llvm::TargetMachine &machine,
              llvm::LLVMContext &llvmContext) {
  MLIRContext *context = module.getContext();
  registerBuiltinDialectTranslation(*context);
  registerLLVMDialectTranslation(*context);
  registerNVVMDialectTranslation(*context);

  auto kernels = module.lookupSymbol<ModuleOp>(kKernelsModuleName);
  if (!kernels) {
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    kernels = ModuleOp::create(builder, module.getLoc());
  }
  if (failed(addLineInformation(kernels)))
    return nullptr;
  kernels->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(context,
                      machine.createDataLayout().getStringRepresentation()));
  kernels->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                   StringAttr::get(context, machine.getTargetTriple().str()));
  return translateModuleToLLVMIR(kernels, llvmContext, kKernelsModuleName);
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kOptimizations));
  passes.run(module, modules);
}

/// Without a handler, LLVM prints an error and ends the process.
static void collectError(const llvm::DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
  stream << "\n";
}

/// Code is for a whole family of chips, unless it uses what only one has.
static const Target &chooseChip(ModuleOp module, const Target &target) {
  auto visit = [](Operation *op) {
    auto isInteger = [](auto product) {
      return product && product.getKind() == NVVM::Tcgen05MMAKind::I8;
    };
    return isInteger(dyn_cast<NVVM::Tcgen05MMAOp>(op)) ||
                   isInteger(dyn_cast<NVVM::Tcgen05MMAWsOp>(op))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return target.hasIntegerTcgen05() && module.walk(visit).wasInterrupted()
             ? target.getExactChip()
             : target;
}

static uint64_t getMostParameterBytes(const llvm::Module &module) {
  const llvm::DataLayout &layout = module.getDataLayout();
  uint64_t most = 0;
  for (const llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    uint64_t bytes = 0;
    for (const llvm::Argument &argument : function.args()) {
      llvm::Type *type = argument.hasByValAttr() ? argument.getParamByValType()
                                                 : argument.getType();
      llvm::Align alignment = argument.hasByValAttr()
                                  ? argument.getParamAlign().valueOrOne()
                                  : layout.getABITypeAlign(type);
      bytes = llvm::alignTo(bytes, alignment) + layout.getTypeAllocSize(type);
    }
    most = std::max(most, bytes);
  }
  return most;
}

FailureOr<std::string>
tile::translateKernels(ModuleOp module, const Target &target, Stage stage) {
  std::unique_ptr<llvm::TargetMachine> machine =
      createTargetMachine(chooseChip(module, target));
  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(collectError, &errors);
  std::unique_ptr<llvm::Module> exported =
      exportKernels(module, *machine, context);
  if (!exported)
    return failure();
  optimize(*exported, *machine);
  separateHighHalves(*exported);
  separateDifferences(*exported);
  selectSignedBits(*exported);
  keepInvariantOperands(*exported);

  uint64_t parameterBytes = getMostParameterBytes(*exported);

  SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  if (stage == Stage::LLVM) {
    exported->print(stream, nullptr);
  } else {
    CodeGenerator passes;
    machine->addPassesToEmitFile(passes, stream, nullptr,
                                 llvm::CodeGenFileType::AssemblyFile);
    passes.run(*exported);
  }
  if (!errors.empty())
    return module.emitError() << "LLVM refused a kernel: " << errors;
  std::string code(text);
  if (stage == Stage::PTX)
    lowerPtxVersion(code, parameterBytes);
  return code;
}
