//===- ScheduleOps.cpp - The ops in which passes write a schedule ---------===//

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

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
