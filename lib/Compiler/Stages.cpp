//===- Stages.cpp - From settled programs to PTX and plans ----------------===//

#include "tile/Compiler/Stages.h"

#include "Backend.h"
#include "PlanEmitter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Compiler/Pipeline.h"

using namespace mlir;
using namespace tile;

static LogicalResult lower(ModuleOp module, const Target &target,
                           function_ref<bool(StringRef)> keeps) {
  PassManager early(module.getContext());
  early.addPass(createSymbolDCEPass());
  addPasses(early, target.name, PipelinePart::Variants, PipelinePart::Variants);
  if (failed(early.run(module)))
    return failure();
  for (auto variant : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (variant.isPublic() && !keeps(variant.getName()))
      variant.erase();
  PassManager late(module.getContext());
  addPasses(late, target.name, PipelinePart::Operands, PipelinePart::Lowering);
  return late.run(module);
}

LogicalResult tile::runStages(ModuleOp module, const Target &target,
                              Stage stage, function_ref<bool(StringRef)> keeps,
                              Compilation &result) {
  if (stage > Stage::Tile && failed(lower(module, target, keeps)))
    return failure();
  if (stage <= Stage::NVVM) {
    llvm::raw_string_ostream stream(result.ir);
    module.print(stream);
    return success();
  }

  for (plan::Entry &entry : result.plan.entries)
    if (failed(emitVariants(module, entry)))
      return failure();
  FailureOr<std::string> code = translateKernels(module, target, stage);
  if (failed(code))
    return failure();
  (stage == Stage::PTX ? result.plan.ptx : result.ir) = std::move(*code);
  return success();
}
