//===- LinalgToTile.cpp - Replaces linalg ops by the library's kernels ----===//

#include "Bufferize.h"
#include "Fusion.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Iterators.h"
#include "tile/Import/Linalg/Passes.h"
#include "tile/Language/Language.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_CONVERTLINALGTOTILEPASS
#include "tile/Import/Linalg/Passes.h.inc"
} // namespace tile

static LogicalResult replaceLibraryOp(Operation *op, const Machine &machine) {
  FailureOr<Problem> problem = stateProblem(op);
  if (failed(problem))
    return failure();
  const Request &request = *problem->request;
  auto choices = request.chooseParameters(machine, {}, 1);
  if (!choices)
    return refuse(op) << choices.error().message;
  Source source = request.getSource(choices->front());
  Result<OwningOpRef<ModuleOp>> library = language::buildModule(
      source.contents, source.name, source.parameters, *op->getContext());
  if (!library)
    return refuse(op) << library.error().message;
  return replaceByKernel(
      op, *problem,
      (*library)->lookupSymbol<func::FuncOp>(request.getKernelName()));
}

/// The linalg ops that are not inside another.
static SmallVector<Operation *> collectLinalgOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa_and_present<linalg::LinalgDialect>(op->getDialect()))
      return WalkResult::advance();
    ops.push_back(op);
    return WalkResult::skip();
  });
  return ops;
}

static Result<Elementwise> matchElementwise(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return Elementwise::match(structured);
  return Error{"the library has no kernel for it"};
}

/// Reports every op that cannot be converted for what it is.
static LogicalResult checkOps(ModuleOp module) {
  LogicalResult result = success();
  for (Operation *op : collectLinalgOps(module)) {
    if (op->getParentOfType<GridOp>())
      result = refuse(op) << "it would be a launch inside a grid";
    else if (!llvm::all_of(op->getOperandTypes(), [](Type type) {
               auto memref = dyn_cast<MemRefType>(type);
               return !isa<ShapedType>(type) ||
                      (isGlobalMemRef(type) && memref.isStrided() &&
                       memref.getElementType().isIntOrFloat());
             }))
      result = refuse(op) << "its operands must be strided memrefs of "
                             "scalars, in the default memory space";
    else if (isLibraryOp(op))
      continue;
    else if (Result<Elementwise> member = matchElementwise(op); !member)
      result = refuse(op) << member.error().message;
  }
  return result;
}

/// Drops the workspace that fusion made needless. The canonicaliser would also
/// merge roundings.
static void removeDeadOps(ModuleOp module) {
  module.walk([](memref::DimOp dim) {
    if (!dim.getSource().getDefiningOp<memref::AllocOp>())
      return;
    OpBuilder builder(dim);
    dim.replaceAllUsesWith(builder.createOrFold<memref::DimOp>(
        dim.getLoc(), dim.getSource(), dim.getIndex()));
  });
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<memref::AllocOp>(op) && op->hasOneUse() &&
        isa<memref::DeallocOp>(*op->user_begin()))
      op->user_begin()->erase();
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

namespace {
struct ConvertLinalgToTilePass
    : tile::impl::ConvertLinalgToTilePassBase<ConvertLinalgToTilePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerProgramDialects(registry);
    registerBufferization(registry);
    registry.insert<linalg::LinalgDialect>();
  }

  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }

  LogicalResult bufferize(ModuleOp module) {
    auto isProgramOnTensors = [](func::FuncOp function) {
      return function.isPublic() && llvm::any_of(function.getArgumentTypes(),
                                                 llvm::IsaPred<TensorType>);
    };
    if (llvm::none_of(collectLinalgOps(module),
                      std::mem_fn(&Operation::getNumResults)) &&
        llvm::none_of(module.getOps<func::FuncOp>(), isProgramOnTensors))
      return success();
    OpPassManager passes(ModuleOp::getOperationName());
    if (failed(prepareBufferization(module, passes)))
      return failure();
    return runPipeline(passes, module);
  }

  LogicalResult convert(ModuleOp module) {
    Result<Machine> machine = Machine::get(arch);
    if (!machine)
      return emitError(module.getLoc(), machine.error().message);
    if (failed(bufferize(module)))
      return failure();
    module.walk([](memref::CopyOp copy) {
      OpBuilder builder(copy);
      if (copy.getSource() != copy.getTarget())
        linalg::CopyOp::create(builder, copy.getLoc(), copy.getSource(),
                               copy.getTarget());
      copy.erase();
    });

    LogicalResult result = checkOps(module);
    if (failed(result))
      return failure();
    for (Operation *op :
         llvm::filter_to_vector(collectLinalgOps(module), isLibraryOp))
      if (failed(replaceLibraryOp(op, *machine)))
        result = failure();
    if (failed(result))
      return failure();
    DenseSet<Operation *> replaced;
    for (Operation *op : collectLinalgOps(module))
      if (!replaced.contains(op))
        replaced.insert_range(replaceByGrid(*matchElementwise(op)));
    removeDeadOps(module);
    return success();
  }
};
} // namespace
