//===- LoopParts.cpp - What rewrites that cut a loop share ----------------===//

#include "Dispatch/LoopParts.h"

#include "PassSupport.h"
#include "tile/Dialect/Tile/Analysis/Rereads.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

Value tile::buildTripCount(ImplicitLocOpBuilder &builder, scf::ForOp loop) {
  Facts facts;
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  std::optional<int64_t> most = getMostTrips(loop, facts);
  if (most == getLeastTrips(loop, facts))
    return constant(*most);
  Value lower = loop.getLowerBound();
  Value upper =
      builder.createOrFold<arith::MaxSIOp>(loop.getUpperBound(), lower);
  Value length = builder.createOrFold<arith::SubIOp>(upper, lower);
  // Facts would not find these two bounds.
  length = builder.createOrFold<arith::MaxSIOp>(length, constant(0));
  Value trips =
      builder.createOrFold<arith::CeilDivUIOp>(length, loop.getStep());
  return most ? builder.createOrFold<arith::MinSIOp>(trips, constant(*most))
              : trips;
}

Value tile::createStack(ImplicitLocOpBuilder &builder, int64_t count,
                        ArrayRef<int64_t> shape, Type element, int inner) {
  Coordinates all = {count};
  llvm::append_range(all, shape);
  Value stack = createBuffer(builder, builder.getLoc(), all, element);
  setBufferLayout(stack, getPitchedLayout(all, inner + 1, all[inner + 1]));
  return stack;
}

TileWindow tile::getTileOfStack(ImplicitLocOpBuilder &builder, Value stack,
                                Value number) {
  ArrayRef<int64_t> shape = cast<MemRefType>(stack.getType()).getShape();
  SmallVector<Value> indices(shape.size(),
                             arith::ConstantIndexOp::create(builder, 0));
  indices.front() = number;
  return {stack, indices, shape.drop_front()};
}
