//===- Bufferize.cpp - From functions on tensors to programs --------------===//

#include "Bufferize.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/FuncBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"

using namespace mlir;
using namespace mlir::bufferization;

void tile::registerBufferization(DialectRegistry &registry) {
  registry.insert<BufferizationDialect>();
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  func_ext::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerBufferizableOpInterfaceExternalModels(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
}

/// A constant would become a global, which programs do not have.
static LogicalResult replaceBySplat(arith::ConstantOp constant) {
  auto splat = dyn_cast<SplatElementsAttr>(constant.getValue());
  if (!splat)
    return constant.emitError("a program holds no tables of data: pass this "
                              "tensor as an argument");
  for (OpOperand &use : llvm::make_early_inc_range(constant->getUses())) {
    OpBuilder builder(use.getOwner());
    Value scalar = arith::ConstantOp::create(builder, constant.getLoc(),
                                             splat.getSplatValue<TypedAttr>());
    use.set(tensor::SplatOp::create(builder, constant.getLoc(), scalar,
                                    constant.getType()));
  }
  constant.erase();
  return success();
}

LogicalResult tile::prepareBufferization(ModuleOp module,
                                         OpPassManager &passes) {
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    if (isa_and_present<TileDialect>(op->getDialect()))
      return op->emitError("tile ops cannot share a module with linalg on "
                           "tensors, only with linalg on memrefs");
    if (auto function = dyn_cast<func::FuncOp>(op);
        function && !function.isExternal())
      for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
        if (isa<TensorType>(type) &&
            !function.getArgAttr(index,
                                 BufferizationDialect::kWritableAttrName))
          function.setArgAttr(index, BufferizationDialect::kWritableAttrName,
                              BoolAttr::get(op->getContext(), false));
    auto constant = dyn_cast<arith::ConstantOp>(op);
    return constant && isa<TensorType>(constant.getType())
               ? replaceBySplat(constant)
               : success();
  });

  OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion = LayoutMapOption::IdentityLayoutMap;
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createOneShotBufferizePass(options));
  passes.addPass(
      createBufferResultsToOutParamsPass({.modifyPublicFunctions = true}));
  return failure(result.wasInterrupted());
}
