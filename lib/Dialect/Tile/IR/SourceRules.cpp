//===- SourceRules.cpp - What a program may be written in -----------------===//

#include "tile/Dialect/Tile/IR/SourceRules.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace tile;

static bool isCommonOp(Operation *op) {
  return isa_and_present<arith::ArithDialect, index::IndexDialect,
                         math::MathDialect>(op->getDialect()) ||
         isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp,
             scf::ConditionOp, memref::DimOp, memref::SubViewOp, memref::CastOp,
             tensor::SplatOp, func::CallOp, func::ReturnOp, IotaOp, BroadcastOp,
             ViewOp, AssumeOp, affine::AffineApplyOp, affine::AffineMinOp,
             affine::AffineMaxOp>(op);
}

bool tile::isDeviceOp(Operation *op) {
  return isa<AllocOp, AccessOpInterface, GemmOp, GemmAsyncOp, WaitOp, ReduceOp,
             TransposeOp, SliceOp, ConvertLayoutOp, CombineOp, YieldOp, ScanOp,
             AssociativeScanOp, DynamicSliceOp, ReshapeOp, JoinOp, SplitOp,
             MergeOp, PrintOp, tensor::ExtractOp, memref::LoadOp,
             memref::StoreOp>(op);
}

bool tile::isHostOp(Operation *op) {
  return isa<GridOp, cf::AssertOp, memref::AllocOp, memref::DeallocOp,
             memref::ReinterpretCastOp, memref::CollapseShapeOp,
             memref::ExpandShapeOp, memref::TransposeOp,
             memref::ExtractStridedMetadataOp,
             memref::ExtractAlignedPointerAsIndexOp>(op);
}

bool tile::mayPrecedeInnerGrid(Operation &op) {
  auto effects = getEffectsRecursively(&op);
  return effects && llvm::all_of(*effects, [](const auto &effect) {
           return isa<MemoryEffects::Read>(effect.getEffect());
         });
}

bool tile::suitsTensorMemory(Type element) {
  return isa<Float32Type, Float16Type, BFloat16Type, Float8E4M3FNType,
             Float8E5M2Type>(element) ||
         element.isSignlessInteger(32) || element.isSignlessInteger(8);
}

/// What to write in place of an op that the language lacks.
static StringRef getAdvice(StringRef op) {
  return llvm::StringSwitch<StringRef>(op)
      .Case("affine.for", "; use scf.for, which --lower-affine makes of it")
      .Cases({"affine.parallel", "scf.forall", "scf.parallel"},
             "; use tile.grid, or scf.for inside one")
      .StartsWith("affine.", "; --lower-affine rewrites it in arith and scf")
      .Cases({"scf.index_switch", "cf.br", "cf.cond_br", "cf.switch"},
             "; use scf.if, scf.for or scf.while")
      .Case("memref.copy", "; use tile.copy")
      .Case("memref.alloca", "; use tile.alloc")
      .EndsWith("atomic_rmw", "; use tile.atomic or tile.atomic_rmw")
      .StartsWith("linalg.", "; --convert-linalg-to-tile imports it")
      .StartsWith("tile_gpu.", ": only the compiler may write it")
      .Default("");
}

static LogicalResult checkKind(Operation *op) {
  if (!op->getParentOfType<func::FuncOp>())
    return isa<func::FuncOp>(op)
               ? success()
               : op->emitOpError("cannot stand outside a func.func");
  if (isa<index::CastSOp, index::CastUOp>(op) &&
      !llvm::all_of(
          llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
          [](Type type) { return type.isSignlessIntOrIndex(); }))
    return op->emitOpError("needs an integer type without a sign, such as i32");
  if (isCommonOp(op) || isDeviceOp(op) || isHostOp(op))
    return success();
  return op->emitOpError("is not part of the tile language")
         << getAdvice(op->getName().getStringRef());
}

static LogicalResult checkEncoding(Operation *op, Type anyType) {
  if (getLocatedAttr(anyType) ||
      anyType.getDialect().getNamespace() == "tile_gpu")
    return op->emitError() << "only the compiler may use the type " << anyType;
  auto type = dyn_cast<RankedTensorType>(anyType);
  if (!type || !type.getEncoding())
    return success();
  LayoutAttr pin = getLayoutAttr(type);
  if (!pin || pin.getValue().getShape() != type.getShape())
    return op->emitError() << "the encoding of " << type
                           << " must be a #tile.layout of that shape";
  const Layout &layout = pin.getValue();
  if (layout.getSize(Axis::Lane) != kWarpSize ||
      layout.getSize(Axis::Offset) != 1 || !layout.getSwizzle().isIdentity())
    return op->emitError("a register layout has 32 lanes, and no offset or "
                         "swizzle");
  if (layout.getSize(Axis::Block) != 1)
    return op->emitError("a register layout stays within one block");
  if (llvm::any_of(layout.getDigits(Axis::Register),
                   [](const Digit &digit) { return digit.isReplicated(); }))
    return op->emitError("a layout cannot repeat elements among registers");
  return success();
}

static LogicalResult checkEncodings(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  return success(llvm::all_of(
      types, [&](Type type) { return succeeded(checkEncoding(op, type)); }));
}

LogicalResult tile::checkHints(Operation *op) {
  for (StringRef hint : {kStagesAttr, kSplitAttr})
    if (op->hasAttr(hint) && !op->getParentOfType<GridOp>() &&
        op->getParentOfType<func::FuncOp>().isPublic())
      return op->emitError()
             << "'" << hint << "' belongs on an scf.for inside a tile.grid";
  return success();
}

/// No launch would check them, and no pass would see them.
static LogicalResult checkHelperHasNoFacts(func::FuncOp helper) {
  for (unsigned index : llvm::seq(helper.getNumArguments()))
    for (StringRef fact : ArgumentFacts::getNames())
      if (helper.getArgAttr(index, fact))
        return helper.emitError()
               << "argument " << index << ": '" << fact
               << "' belongs on an argument of a program, not of a helper";
  return success();
}

static LogicalResult checkAttributes(Operation *op, bool maySpecialize) {
  auto function = dyn_cast<func::FuncOp>(op);
  for (NamedAttribute attribute : op->getAttrs()) {
    StringRef name = attribute.getName();
    if (!isCompilerAttribute(op->getName(), name) ||
        (maySpecialize && function && name == kVariantOfAttr &&
         attribute.getValue() == function.getNameAttr()))
      continue;
    return op->emitOpError()
           << "has an attribute that only the compiler may set: remove '"
           << name << "'"
           << (name == kArchAttr ? ", and name the target with --arch" : "");
  }
  if (function && !function.isPublic() &&
      failed(checkHelperHasNoFacts(function)))
    return failure();
  return success(succeeded(verifyAttributeNames(op)) &&
                 succeeded(checkHints(op)));
}

LogicalResult tile::checkSource(ModuleOp module, bool maySpecialize) {
  // Outer ops come first: the text may not hold their terminators.
  WalkResult walked =
      module->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        return success((op == module || succeeded(checkKind(op))) &&
                       succeeded(checkAttributes(op, maySpecialize)) &&
                       succeeded(checkEncodings(op)));
      });
  return failure(walked.wasInterrupted());
}
