//===- TileGPUOps.cpp - The ops that only passes make ---------------------===//

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "tile/Dialect/Tile/IR/Verifiers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

#include "tile/Dialect/TileGPU/IR/TileGPUDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/TileGPU/IR/TileGPUTypes.cpp.inc"

void TileGPUDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tile/Dialect/TileGPU/IR/TileGPUTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tile/Dialect/TileGPU/IR/TileGPUOps.cpp.inc"
      >();
  addInterfaces<ConstantsStayInside>();
}

void LaunchOp::build(OpBuilder &builder, OperationState &state, int64_t warps) {
  state.getOrAddProperties<Properties>().warps =
      builder.getI64IntegerAttr(warps);
  Block &body = state.addRegion()->emplaceBlock();
  body.addArgument(builder.getIndexType(), state.location);
  body.addArgument(builder.getIndexType(), state.location);
}

LogicalResult LaunchOp::verify() {
  if (getBody()->getNumArguments() != 2 ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError("needs two region arguments of type index");
  if (getWarps() < 1 || getWarps() > kMaxWarps ||
      getAddedWarps() > kMaxWarps - getWarps())
    return emitOpError() << "takes from 1 to " << kMaxWarps << " warps";
  return success();
}

LogicalResult RolesOp::verify() {
  if (getWarps().size() != getNumRegions() ||
      (getRegisters() && getRegisters()->size() != getNumRegions()))
    return emitOpError("needs one count for each role");
  return success();
}

void SlotOp::build(OpBuilder &builder, OperationState &state, Value ring,
                   Value index) {
  auto type = cast<MemRefType>(ring.getType());
  build(builder, state, type, ring, index, getBufferBytes(type));
}

void TmaStoreOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &getBufferMutable());
  // Memory that nothing else touches needs no barriers.
  if (getWriters())
    effects.emplace_back(MemoryEffects::Write::get());
  else
    effects.emplace_back(MemoryEffects::Write::get(), &getMapMutable());
}

AsyncUnit TmaLoadOp::getAsyncUnit() { return AsyncUnit::Tma; }
AsyncUnit TmaStoreOp::getAsyncUnit() { return AsyncUnit::Tma; }
AsyncUnit TmemGemmOp::getAsyncUnit() { return AsyncUnit::TensorCore; }

LogicalResult BytesOp::verify() {
  MemRefType source = getSource().getType();
  if (getAxis() >= source.getRank() || getType().getRank() != source.getRank())
    return emitOpError() << "needs an axis of " << source
                         << ", and a result of its rank";
  return success();
}

LogicalResult UnpackOp::verify() {
  RankedTensorType source = getSource().getType();
  if (failed(verifyDim(*this, source, getDim())))
    return failure();
  Coordinates expected(source.getShape());
  expected[getDim()] *= 2;
  return verifyShape(*this, "result", getType(), expected);
}

LogicalResult LocateOp::verify() {
  LocatedAttr located = getLocatedAttr(getType());
  if (!located || isView(getSource().getType()))
    return emitOpError("leads from a strided memref to one in #tile.located");
  return verifyMap(*this, located.getPosition().getValue(), getSymbols());
}

static ParseResult parseSameTypes(OpAsmParser &, ArrayRef<Type> operands,
                                  SmallVectorImpl<Type> &results) {
  llvm::append_range(results, operands);
  return success();
}

static void printSameTypes(OpAsmPrinter &, Operation *, TypeRange, TypeRange) {}

#define GET_OP_CLASSES
#include "tile/Dialect/TileGPU/IR/TileGPUOps.cpp.inc"
