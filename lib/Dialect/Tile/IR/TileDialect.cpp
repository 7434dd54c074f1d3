//===- TileDialect.cpp - The tile dialect and its types -------------------===//

#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "tile/Dialect/Tile/IR/Rotation.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/InliningUtils.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/IR/Phases.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

#include "tile/Dialect/Tile/IR/TileDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/Tile/IR/TileTypes.cpp.inc"

/// The version of the language, in text and in bytecode. It rises when stored
/// programs would need rewriting to keep their meaning.
static constexpr uint64_t kVersion = 1;

static LogicalResult
checkVersion(uint64_t version, function_ref<InFlightDiagnostic()> emitError) {
  if (version >= 1 && version <= kVersion)
    return success();
  return emitError()
         << "this is version " << version
         << " of tile IR, but the newest that this release reads is "
         << kVersion;
}

namespace {

struct TileBytecodeInterface : BytecodeDialectInterface {
  explicit TileBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(kVersion);
  }
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)) ||
        failed(checkVersion(version, [&] { return reader.emitError(); })))
      return nullptr;
    return std::make_unique<DialectVersion>();
  }
};

struct TileInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

struct TileAsmInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &os) const final {
    auto layout = dyn_cast<LayoutAttr>(attribute);
    if (!layout)
      return AliasResult::NoAlias;
    if (layout.getValue().getSize(Axis::Lane) == 1)
      os << "buffer";
    else
      os << (layout.getValue().getSize(Axis::Offset) > 1 ? "columns"
                                                         : "registers");
    return AliasResult::OverridableAlias;
  }
};

} // namespace

void TileDialect::initialize() {
  registerAttributes();
  addTypes<
#define GET_TYPEDEF_LIST
#include "tile/Dialect/Tile/IR/TileTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tile/Dialect/Tile/IR/TileOps.cpp.inc"
      >();
  addInterfaces<TileBytecodeInterface, ConstantsStayInside,
                TileInlinerInterface, TileAsmInterface>();
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

static LogicalResult verifySplitCosts(Operation *op, Attribute attribute) {
  constexpr int64_t mostTime = int64_t{1} << 48;
  auto costs = dyn_cast<DenseI64ArrayAttr>(attribute);
  if (isa<scf::ForOp>(op) && costs && costs.size() == kNumSplitCosts &&
      llvm::all_of(costs.asArrayRef(),
                   [&](int64_t x) { return x >= 0 && x <= mostTime; }) &&
      costs[kNumSplitCosts - 1] >= 1 &&
      costs[kNumSplitCosts - 1] <= kMaxOccupancy)
    return success();
  return op->emitError() << "'" << kSplitCostsAttr
                         << "' belongs on an scf.for, as an array<i64> of "
                         << kNumSplitCosts - 1
                         << " times from 0 to 2^48 and an occupancy from 1 to "
                         << kMaxOccupancy;
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  StringRef name = attribute.getName();
  auto verifyCount = [&](int64_t limit, int64_t least = 1) -> LogicalResult {
    auto count = dyn_cast<IntegerAttr>(attribute.getValue());
    if (!count || isa<BoolAttr>(count) || count.getValue().ult(least) ||
        count.getValue().ugt(limit))
      return op->emitError() << "'" << name << "' must be an integer from "
                             << least << " to " << limit;
    return success();
  };
  auto verifyLoopCount = [&](int64_t limit,
                             int64_t least = 1) -> LogicalResult {
    if (!isa<scf::ForOp>(op))
      return op->emitError() << "'" << name << "' belongs on an scf.for";
    return verifyCount(limit, least);
  };
  if (name == kOccupancyAttr || name == kClusterAttr) {
    if (!isa<GridOp>(op))
      return op->emitError() << "'" << name << "' belongs on a tile.grid";
    return verifyCount(name == kClusterAttr ? kMaxCluster : kMaxOccupancy);
  }
  if (name == kVersionAttr && isa<ModuleOp>(op)) {
    auto version = dyn_cast<IntegerAttr>(attribute.getValue());
    if (!version || isa<BoolAttr>(version))
      return op->emitError() << "'" << name << "' must be an integer";
    return checkVersion(version.getValue().getLimitedValue(),
                        [&] { return op->emitError(); });
  }
  if (name == kPhaseAttr && isa<ModuleOp>(op))
    return verifyPhase(cast<ModuleOp>(op));
  if (name == kStagesAttr)
    return verifyLoopCount(kMaxStages);
  if (name == kSplitAttr)
    return verifyLoopCount(kMaxSplit, kOpenSplit);
  if (name == kSplitCostsAttr)
    return verifySplitCosts(op, attribute.getValue());
  if (name == kCacheAttr)
    return verifyCacheHint(op);
  if (llvm::is_contained({kPrecisionAttr, kDelayAttr, kOrderAttr, kSwapAttr},
                         name) &&
      !isa<ProductOpInterface>(op))
    return op->emitError() << "'" << name << "' belongs on a product";
  if (name == kDelayAttr || name == kOrderAttr) {
    auto number = dyn_cast<IntegerAttr>(attribute.getValue());
    int64_t limit = name == kDelayAttr ? 1 : 1000;
    if (!number || !number.getType().isSignlessInteger(64) ||
        number.getValue().ugt(limit))
      return op->emitError()
             << "'" << name << "' must be an integer from 0 to " << limit;
    return success();
  }
  if (name == kSwapAttr) {
    if (!isa<BoolAttr>(attribute.getValue()))
      return op->emitError() << "'" << name << "' must be true or false";
    return success();
  }
  if (name == kPrecisionAttr) {
    if (attribute.getValue() != StringAttr::get(getContext(), kFastPrecision))
      return op->emitError()
             << "'" << name << "' must be \"" << kFastPrecision << "\"";
    return success();
  }
  if ((name == kSteadyAttr && isa<scf::IfOp>(op)) ||
      (name == kGuardedAttr && isa<memref::ReinterpretCastOp>(op)) ||
      (name == kRotatedAttr && isa<LoadOp, StoreOp>(op)) ||
      (name == kPartialStatesAttr && isa<memref::AllocOp>(op)) ||
      (name == kPartBoundAttr && isa<arith::MaxSIOp, arith::MinSIOp>(op)) ||
      (name == kStagedAttr && isa<AtomicOp>(op)) ||
      (name == kZeroPaddedAttr && isa<memref::SubViewOp>(op)))
    return success();
  if (name == kArchAttr || name == kVariantOfAttr) {
    auto text = dyn_cast<StringAttr>(attribute.getValue());
    if (!text)
      return op->emitError() << "'" << name << "' must be a string";
    if (name == kArchAttr)
      if (llvm::Error error = Target::lookup(text).takeError())
        return op->emitError() << llvm::toString(std::move(error));
    return success();
  }
  if (isCompilerAttribute(op->getName(), name))
    return op->emitOpError()
           << "cannot have the compiler's attribute '" << name << "'";
  return op->emitOpError(describeUnknownAttribute(op->getName(), name));
}

LogicalResult TileDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned index,
                                                    NamedAttribute attribute) {
  Type type = cast<FunctionOpInterface>(op).getArgumentTypes()[index];
  return ArgumentFacts::verify(attribute, type, [&] {
    return op->emitError() << "argument " << index << ": ";
  });
}

void tile::registerProgramDialects(DialectRegistry &registry) {
  registry.insert<TileDialect, affine::AffineDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect,
                  index::IndexDialect, math::MathDialect, memref::MemRefDialect,
                  scf::SCFDialect, tensor::TensorDialect>();
  func::registerInlinerExtension(registry);
}

bool tile::isSharedMemRef(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && isa_and_present<SharedAttr>(memref.getMemorySpace());
}

bool tile::isGlobalMemRef(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && (!memref.getMemorySpace() ||
                    isa<ViewAttr, LocatedAttr>(memref.getMemorySpace()));
}

bool tile::isView(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && isa_and_present<ViewAttr>(memref.getMemorySpace());
}

LocatedAttr tile::getLocatedAttr(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? dyn_cast_if_present<LocatedAttr>(memref.getMemorySpace())
                : nullptr;
}

bool tile::isTmemRef(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && isa_and_present<TmemAttr>(memref.getMemorySpace());
}

LayoutAttr tile::getLayoutAttr(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return dyn_cast_if_present<LayoutAttr>(tensor.getEncoding());
  if (isSharedMemRef(type))
    return cast<SharedAttr>(cast<MemRefType>(type).getMemorySpace())
        .getLayout();
  return {};
}

const Layout &tile::getLayout(Value value) {
  LayoutAttr layout = getLayoutAttr(value.getType());
  assert(layout && "layouts are not inferred yet");
  return layout.getValue();
}

ShapedType tile::withLayout(Type type, const Layout &layout) {
  auto attribute = LayoutAttr::get(type.getContext(), layout);
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.cloneWithEncoding(attribute);
  return MemRefType(
      MemRefType::Builder(cast<MemRefType>(type))
          .setMemorySpace(SharedAttr::get(type.getContext(), attribute)));
}

int64_t tile::getElementBytes(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (!element.isIntOrFloat())
    return sizeof(int64_t);
  return llvm::divideCeilSigned(int64_t{element.getIntOrFloatBitWidth()}, 8);
}

int64_t tile::getBufferAlignment(MemRefType type) {
  LayoutAttr layout = getLayoutAttr(type);
  return (layout ? layout.getValue().getSwizzle() : Swizzle()).getPeriod();
}

int64_t tile::getBufferBytes(MemRefType type) {
  LayoutAttr layout = getLayoutAttr(type);
  int64_t elements =
      layout ? layout.getValue().getSize(Axis::Offset) : type.getNumElements();
  int64_t alignment = getBufferAlignment(type);
  return llvm::divideCeilSigned(elements * getElementBytes(type), alignment) *
         alignment;
}
