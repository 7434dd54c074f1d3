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
  pointer = memref.pointer;
  for (const Int &coordinate : memref.origin)
    origin.push_back(coordinate.withBits(32));
  origin[otherDim] += groupStart;
}

Value Descriptors::get(int64_t start, int64_t k, int64_t fixedBits) {
  constexpr int64_t addressMask = 0x3FFFF;
  // Rows are evenly spaced, so a step along them is a constant, as is one that
  // leaves a constant column.
  Ints base = origin;
  Coordinates step(origin.size(), 0);
  step[otherDim] = start;
  step[kDim] = k;
  if (origin[panels.inner].getConstant() || !isTransposed()) {
    base[panels.inner] += std::exchange(step[panels.inner], 0);
  }
  Int offset = locate(buffer, Axis::Offset, base) * elementBytes;
  Int address(emitter,
              LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(), pointer));
  auto bits = static_cast<int64_t>(
      getMatrixDescriptor(buffer, elementBytes, kDim, step) | fixedBits);
  Values halves = {emitter.i32((address & addressMask) / kDescriptorUnit +
                               offset / kDescriptorUnit +
                               static_cast<int32_t>(bits)),
                   emitter.i32(bits >> 32)};
  Value high = LLVM::ShlOp::create(
      emitter, LLVM::ZExtOp::create(emitter, emitter.getI64Type(), halves[1]),
      Int(32).get(emitter, 64));
  return LLVM::OrOp::create(
      emitter, high,
      LLVM::ZExtOp::create(emitter, emitter.getI64Type(), halves[0]));
}
