//===- TileToNVVM.cpp - Kernel functions, and the conversion pass ---------===//

#include "Lowering.h"
#include "MemRefs.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "tile/Conversion/ScalarsToLLVM/ScalarsToLLVM.h"
#include "tile/Conversion/TileToNVVM/Passes.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_CONVERTTILETONVVMPASS
#include "tile/Conversion/TileToNVVM/Passes.h.inc"
} // namespace tile

static constexpr int64_t kTensorMapBytes = 128;
static constexpr int64_t kTensorMapAlignment = 64;
/// The period of the widest swizzle.
static constexpr int64_t kSharedAlignment = 1024;

namespace {

class TileTypeConverter : public TypeConverter {
public:
  TileTypeConverter() {
    using Types = SmallVectorImpl<Type>;
    addConversion([](Type type) { return type; });
    addConversion([](RankedTensorType type, Types &types) {
      llvm::append_range(types, getRegisterTypes(type));
      return success();
    });
    addConversion([](MemRefType type, Types &types) {
      llvm::append_range(types, MemRef::getLoweredTypes(type));
      return success();
    });
    addConversion([](TensorMapType type) {
      return LLVM::LLVMPointerType::get(type.getContext());
    });
    addConversion([](ChannelType type, Types &types) {
      MLIRContext *context = type.getContext();
      Type i32 = IntegerType::get(context, 32);
      types.append({LLVM::LLVMPointerType::get(context, kSharedSpace),
                    LLVM::LLVMPointerType::get(context), i32, i32, i32});
      return success();
    });
  }
};

} // namespace

static void setLaunchBounds(LLVM::LLVMFuncOp kernel, LaunchOp launch) {
  using Dialect = NVVM::NVVMDialect;
  Builder builder(kernel);
  kernel->setAttr(Dialect::getKernelFuncAttrName(), builder.getUnitAttr());
  kernel->setAttr(Dialect::getReqntidAttrName(),
                  builder.getDenseI32ArrayAttr(
                      {static_cast<int32_t>(launch.getThreads())}));
  kernel->setAttr(
      Dialect::getMinctasmAttrName(),
      builder.getI32IntegerAttr(static_cast<int32_t>(launch.getBlocksPerSm())));
}

/// Replaces an outlined function by an `llvm.func` that holds its launch's
/// body, with a parameter for each part of each argument.
static void createKernel(func::FuncOp function,
                         const TypeConverter &converter) {
  Emitter emitter(function.getLoc(), function);
  auto launch = cast<LaunchOp>(function.front().front());
  SmallVector<Type> parameters;
  SmallVector<size_t> counts;
  for (Type type : function.getArgumentTypes()) {
    size_t before = parameters.size();
    if (type.isIntOrIndexOrFloat())
      parameters.push_back(getStorageType(type));
    else
      (void)converter.convertType(type, parameters);
    counts.push_back(parameters.size() - before);
  }
  auto kernel = LLVM::LLVMFuncOp::create(
      emitter, function.getName(),
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(emitter.getContext()),
                                  parameters));
  setLaunchBounds(kernel, launch);

  Block *entry = kernel.addEntryBlock(emitter);
  emitter.setInsertionPointToStart(entry);
  ValueRange left = entry->getArguments();
  for (auto [argument, count] :
       llvm::zip_equal(function.getArguments(), counts)) {
    ValueRange parts = left.take_front(count);
    left = left.drop_front(count);
    Type type = argument.getType();
    if (isa<TensorMapType>(type)) {
      unsigned index = cast<BlockArgument>(parts[0]).getArgNumber();
      kernel.setArgAttr(index, LLVM::LLVMDialect::getByValAttrName(),
                        TypeAttr::get(LLVM::LLVMArrayType::get(
                            emitter.getI8Type(), kTensorMapBytes)));
      kernel.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                        emitter.getI64IntegerAttr(kTensorMapAlignment));
      kernel.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                        emitter.getUnitAttr());
      emitter.when(equals(emitter.getThreadIndex(),
                          kWarpSize * (launch.getThreads() / kWarpSize - 1)),
                   [&] {
                     NVVM::PrefetchOp::create(emitter, /*cacheLevel=*/nullptr,
                                              /*evictPriority=*/nullptr,
                                              parts[0], /*predicate=*/nullptr,
                                              /*tensormap=*/true);
                   });
    }
    argument.replaceAllUsesWith(
        type.isIntOrIndexOrFloat()
            ? emitter.fromWords(parts, type).front()
            : UnrealizedConversionCastOp::create(emitter, type, parts)
                  .getResult(0));
  }

  std::array<Value, 2> grid = {
      NVVM::BlockIdXOp::create(emitter, emitter.getI32Type()),
      NVVM::GridDimXOp::create(emitter, emitter.getI32Type())};
  for (auto [argument, value] :
       llvm::zip_equal(launch.getBody()->getArguments(), grid))
    argument.replaceAllUsesWith(
        arith::IndexCastUIOp::create(emitter, emitter.getIndexType(), value));
  entry->getOperations().splice(entry->end(),
                                launch.getBody()->getOperations());
  LLVM::ReturnOp::create(emitter, ValueRange());
  function.erase();
  expandRoles(kernel);
  prepareAllGathers(kernel);
}

/// The casts that `createKernel` made of a kernel's parameters.
static Values lowerParameter(UnrealizedConversionCastOp,
                             Operands<UnrealizedConversionCastOp> operands,
                             Emitter &) {
  return llvm::map_to_vector(operands.getInputs(),
                             [](ValueRange part) { return part.front(); });
}

static LogicalResult convertKernels(ModuleOp kernels) {
  MLIRContext *context = kernels.getContext();
  TileTypeConverter converter;
  for (auto function :
       llvm::make_early_inc_range(kernels.getOps<func::FuncOp>()))
    createKernel(function, converter);
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernels.getLoc(), kernels.getBody());
  LLVM::GlobalOp::create(
      builder, LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
      /*isConstant=*/false, LLVM::Linkage::External, kSharedMemoryName,
      Attribute(), kSharedAlignment, kSharedSpace);

  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([&](Operation *op) {
    return !isa<TileDialect, TileGPUDialect>(op->getDialect()) &&
           converter.isLegal(op);
  });
  RewritePatternSet patterns(context);
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  Lowerings lowerings(converter, patterns);
  lowerings.add(lowerParameter);
  for (auto addFamily :
       {addAllGatherLowerings, addCombineLowerings, addCpAsyncLowerings,
        addElementwiseLowerings, addFiniteLowerings, addFmaLowerings,
        addIndexedLowerings, addLoadStoreLowerings, addMemRefLowerings,
        addMmaLowerings, addPrintLowerings, addRearrangeLowerings,
        addRoleLowerings, addRotatedLowerings, addTcgen05Lowerings,
        addChannelLowerings, addTmaLowerings, addUnpackLowerings,
        addWgmmaLowerings})
    addFamily(lowerings);

  // Folding could merge two roundings, or make a constant without a layout.
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  config.buildMaterializations = false;
  if (failed(
          applyPartialConversion(kernels, target, std::move(patterns), config)))
    return failure();
  removeBundles(kernels);
  return lowerScalarsToLLVM(kernels, getTarget(kernels));
}

namespace {
struct ConvertTileToNVVMPass
    : tile::impl::ConvertTileToNVVMPassBase<ConvertTileToNVVMPass> {
  LogicalResult run(ModuleOp module) override {
    // --symbol-dce removes it if there are no kernels.
    auto kernels = module.lookupSymbol<ModuleOp>(kKernelsModuleName);
    return kernels ? convertKernels(kernels) : success();
  }
};
} // namespace
