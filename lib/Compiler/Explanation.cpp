//===- Explanation.cpp - Collects the remarks that passes make ------------===//

#include "tile/Compiler/Explanation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Remarks.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"

using namespace mlir;
using namespace tile;
using remark::detail::Remark;

namespace {

struct Listener : remark::detail::MLIRRemarkStreamerBase {
  explicit Listener(std::function<void(const Remark &)> onRemark)
      : onRemark(std::move(onRemark)) {}
  void streamOptimizationRemark(const Remark &remark) override {
    onRemark(remark);
  }

  std::function<void(const Remark &)> onRemark;
};

} // namespace

LogicalResult Explanation::listenTo(MLIRContext &context) {
  auto record = [this](const Remark &remark) {
    std::string line = formatLocation(remark.getLocation());
    if (!line.empty())
      line += ": ";
    llvm::ListSeparator separator("; ");
    for (const Remark::Arg &argument : remark.getArgs())
      line += StringRef(separator).str() + argument.val;
    // Copies of one op, as a pipeline makes them, say the same thing.
    auto &lines = (remark.getCombinedCategoryName().ends_with(kVariantOfAttr)
                       ? linesOfVariant
                       : linesOfProgram)[remark.getFunction()];
    if (!llvm::is_contained(lines, line))
      lines.push_back(line);
  };
  const std::string category = "tile";
  return remark::enableOptimizationRemarks(
      context, std::make_unique<Listener>(record),
      std::make_unique<remark::RemarkEmittingPolicyAll>(),
      {.passed = category,
       .missed = category,
       .analysis = category,
       .failed = category});
}

std::string Explanation::str(ModuleOp module) const {
  std::string text;
  auto early = linesOfProgram;
  for (auto variant : module.getOps<func::FuncOp>()) {
    auto program = variant->getAttrOfType<StringAttr>(kVariantOfAttr);
    auto lines = std::exchange(
        early[program ? program.getValue() : variant.getName()], {});
    llvm::append_range(lines, linesOfVariant.lookup(variant.getName()));
    if (!lines.empty())
      text += "variant " + variant.getName().str() + ":\n" +
              llvm::join(lines, "\n") + "\n";
  }
  return text;
}
