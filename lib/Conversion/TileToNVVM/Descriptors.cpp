//===- Descriptors.cpp - How tensor cores find a shared operand -----------===//

#include "Descriptors.h"

#include "MemRefs.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "tile/Target/MatrixDescriptor.h"

using namespace mlir;
using namespace tile;

Descriptors::Descriptors(Emitter &emitter, Value operand, int summedAxis,
                         ValueRange lowered, const Int &groupStart)
    : emitter(emitter), buffer(getLayout(operand)),
      elementBytes(getElementBytes(operand.getType())),
      panels(Panels::match(buffer, elementBytes).value()) {
  MemRef memref(emitter, operand.getType(), lowered);
  SharedView view(memref.type, buffer.getShape());
  kDim = view.dims[summedAxis];
  otherDim = view.dims[1 - summedAxis];
  Ints origin;
  for (const Int &coordinate : memref.origin)
    origin.push_back(coordinate.withBits(32));
  origin[otherDim] += groupStart;
  firstColumn = origin[panels.inner];

  constexpr int64_t addressMask = 0x3FFFF;
  Int pointer(emitter, LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(),
                                                memref.pointer));
  Int start =
      (pointer & addressMask) / kDescriptorUnit +
      locate(buffer, Axis::Offset, origin) * elementBytes / kDescriptorUnit;
  // LLVM would hoist each descriptor out of its loop, to be spilled there, but
  // cannot see through inline PTX. ptxas would keep one that depends on the
  // warpgroup in ordinary registers, but a reduction's result is uniform.
  bool isUniform = groupStart.getConstant().has_value();
  address = Int(
      emitter, emitter
                   .inlinePtx(isUniform ? "" : "redux.sync.max.u32 $0, $1, -1;",
                              isUniform ? "=r,0" : "=r,r", emitter.i32(start),
                              emitter.getI32Type())
                   .front());
}

Int Descriptors::locateColumn(const Int &column) const {
  Ints place(buffer.getRank(), 0);
  place[panels.inner] = column;
  return locate(buffer, Axis::Offset, place) * elementBytes / kDescriptorUnit;
}

Value Descriptors::get(int64_t start, int64_t k, int64_t fixedBits) {
  // Rows are evenly spaced, so a step along them is a constant, as is one that
  // leaves a constant column, or goes by whole panels.
  Coordinates step(buffer.getRank(), 0);
  step[otherDim] = start;
  step[kDim] = k;
  Int low = address;
  if (firstColumn.getConstant() || !isTransposed() ||
      start * elementBytes % panels.bytes != 0)
    low += locateColumn(firstColumn + std::exchange(step[panels.inner], 0)) -
           locateColumn(firstColumn);
  auto bits = static_cast<int64_t>(
      getMatrixDescriptor(buffer, elementBytes, kDim, step) | fixedBits);
  Values halves = {emitter.i32(low + static_cast<int32_t>(bits)),
                   emitter.i32(bits >> 32)};
  Value high = LLVM::ShlOp::create(
      emitter, LLVM::ZExtOp::create(emitter, emitter.getI64Type(), halves[1]),
      Int(32).get(emitter, 64));
  return LLVM::OrOp::create(
      emitter, high,
      LLVM::ZExtOp::create(emitter, emitter.getI64Type(), halves[0]));
}
