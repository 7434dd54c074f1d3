//===- OutlineKernels.cpp - Moves each launch into a function -------------===//

#include "PassSupport.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// PTX names have only letters, digits and underscores.
static std::string getKernelName(LaunchOp launch) {
  std::string name = launch->getParentOfType<func::FuncOp>().getName().str();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !llvm::isAlnum(c); }, '_');
  return (name.empty() || !llvm::isAlpha(name.front()) ? "tile_" : "") + name +
         "_kernel";
}

/// The earlier kernel that has the same code as `kernel`, or else `kernel`.
static func::FuncOp findEquivalent(func::FuncOp kernel, SymbolTable &kernels) {
  for (auto other : kernels.getOp()->getRegion(0).getOps<func::FuncOp>())
    if (other.getFunctionType() == kernel.getFunctionType() &&
        OperationEquivalence::isRegionEquivalentTo(
            &other.getBody(), &kernel.getBody(), OperationEquivalence::None))
      return other;
  return kernel;
}

static void outline(LaunchOp launch, SymbolTable &kernels) {
  Location loc = launch.getLoc();
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getRegion(), captured);
  SmallVector<Value> arguments;
  for (Value value : captured) {
    if (!matchPattern(value, m_Constant())) {
      arguments.push_back(value);
      continue;
    }
    Operation *constant =
        OpBuilder::atBlockBegin(launch.getBody()).clone(*value.getDefiningOp());
    replaceAllUsesInRegionWith(value, constant->getResult(0),
                               launch.getRegion());
  }

  OpBuilder builder(launch);
  auto kernel = func::FuncOp::create(
      loc, getKernelName(launch),
      builder.getFunctionType(ValueRange(arguments).getTypes(), {}));
  auto call = CallKernelOp::create(
      builder, loc, SymbolRefAttr::get(kernel), launch.getBlocks(), arguments,
      launch.getThreads(), launch.getSharedBytes(), launch.getClusterSize(),
      launch.getPersistent(),
      /*starts_early=*/!launch.getOps<AwaitLaunchesOp>().empty());

  Block *body = kernel.addEntryBlock();
  launch.getBlocksMutable().clear();
  launch->moveBefore(body, body->end());
  for (auto [value, parameter] :
       llvm::zip_equal(arguments, body->getArguments()))
    replaceAllUsesInRegionWith(value, parameter, launch.getRegion());
  builder.setInsertionPointToEnd(body);
  func::ReturnOp::create(builder, loc);

  func::FuncOp callee = findEquivalent(kernel, kernels);
  if (callee == kernel)
    kernels.insert(kernel);
  else
    kernel.erase();
  call.setKernelAttr(
      SymbolRefAttr::get(builder.getStringAttr(kKernelsModuleName),
                         {FlatSymbolRefAttr::get(callee)}));
}

namespace {
struct OutlineKernelsPass
    : tile::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  LogicalResult run(ModuleOp module) override {
    // A variant goes by its attribute, so a program of this name can yield it.
    SymbolTable symbols(module);
    if (Operation *namesake = symbols.lookup(kKernelsModuleName))
      if (failed(symbols.renameToUnique(namesake, {&symbols})))
        return failure();
    OwningOpRef<ModuleOp> holder =
        ModuleOp::create(module.getLoc(), kKernelsModuleName);
    SymbolTable kernels(*holder);
    // What is dead would hide that two kernels are the same.
    eraseDeadOps(module);
    for (LaunchOp launch : collect<LaunchOp>(module))
      outline(launch, kernels);
    module.push_back(holder.release());
    eraseDeadOps(module);
    return success();
  }
};
} // namespace
