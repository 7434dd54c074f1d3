//===- Rotated.cpp - Loads and stores of rotated rows ---------------------===//
//
// Most vectors of registers are aligned vectors of memory. The few that wrap
// round the tile, or that an edge cuts, move an element at a time, in a branch
// that other warps skip.
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"
#include "Lowering.h"
#include "VectorAccess.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/Rotation.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

namespace {

/// One thread's part of a rotated row. A vector goes by its first register.
class RotatedRow {
public:
  RotatedRow(Emitter &emitter, Addressing &addressing, const Layout &layout,
             int64_t elementBytes);

  SmallVector<SmallVector<int64_t>> getVectors() const {
    return tile::getVectors(layout, dim, width);
  }
  Value getAddress(int64_t vector) {
    return emitter.addBytes(addressing.getAddress(vector),
                            (rotation * elementBytes).withBits(64));
  }
  Int isWhole(int64_t vector);
  /// It is not whole, but some of its elements may exist.
  Int isCut(int64_t vector);
  /// Calls `access` with each address that an element may have, and whether it
  /// has that one. They differ by constants, which costs less than to select.
  void locate(int64_t vector, int64_t element,
              function_ref<void(Value, const Int &)> access);

private:
  Int getPlace(int64_t vector) const {
    return first + layout.getCoordinates(Axis::Register, vector)[dim];
  }
  Int staysInTile(int64_t vector) const {
    return getPlace(vector) + rotation < length - width + 1;
  }

  Emitter &emitter;
  Addressing &addressing;
  const Layout &layout;
  int dim;
  int64_t length;
  int64_t elementBytes;
  int64_t width;
  Int first;
  Int rotation;
};

} // namespace

RotatedRow::RotatedRow(Emitter &emitter, Addressing &addressing,
                       const Layout &layout, int64_t elementBytes)
    : emitter(emitter), addressing(addressing), layout(layout),
      dim(layout.getRank() - 1), length(layout.getShape().back()),
      elementBytes(elementBytes), width(kVectorBytes / elementBytes),
      first(addressing.getThread().getCoordinates(layout)[dim]) {
  Int address(emitter, LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(),
                                                addressing.getAddress(0)));
  rotation = ((0 - address) & (kVectorBytes - 1)) / elementBytes;
}

Int RotatedRow::isWhole(int64_t vector) {
  return staysInTile(vector) &
         addressing.isInMemory(vector, dim, rotation, rotation + (width - 1));
}

Int RotatedRow::isCut(int64_t vector) {
  Int mayExist = select(
      staysInTile(vector),
      addressing.isInMemory(vector, dim, rotation + (width - 1), rotation),
      getPlace(vector) < length);
  return select(isWhole(vector), 0, mayExist);
}

void RotatedRow::locate(int64_t vector, int64_t element,
                        function_ref<void(Value, const Int &)> access) {
  Int place = getPlace(vector);
  for (int64_t offset : {element, element - length}) {
    Int moved = place + rotation;
    Int exists = offset == element ? moved < length - element
                                   : (length - element - 1 < moved) &
                                         (place < length - element);
    exists &= addressing.isInMemory(vector, dim, rotation + offset,
                                    rotation + offset);
    if (!exists.is(0))
      access(emitter.addBytes(getAddress(vector), offset * elementBytes),
             exists);
  }
}

static Values lowerRotatedLoad(LoadOp op, Operands<LoadOp> operands,
                               Emitter &emitter) {
  const Layout &layout = getLayout(op);
  Type element = op.getType().getElementType();
  Addressing addressing(emitter, op.getWindow(), operands.getSource(),
                        operands.getIndices(), layout, op.getAccessAttr());
  RotatedRow row(emitter, addressing, layout, getElementBytes(element));
  Value fill =
      op.getFill() ? operands.getFill().front() : emitter.getZero(element);
  Value policy = createCachePolicy(emitter, op);
  SmallVector<SmallVector<int64_t>> vectors = row.getVectors();
  Values fillWords = emitter.toWords(Values(vectors.front().size(), fill));

  // A branch waits for what it loads, so all whole vectors start before it.
  SmallVector<Values> loaded;
  for (ArrayRef<int64_t> vector : vectors) {
    Int isWhole = row.isWhole(vector[0]);
    loaded.push_back(isWhole.is(0)
                         ? fillWords
                         : VectorAccess(emitter, row.getAddress(vector[0]),
                                        fillWords, policy)
                               .load(isWhole));
  }
  Values scalars(layout.getSize(Axis::Register));
  for (auto [vector, words] : llvm::zip_equal(vectors, loaded)) {
    if (Int isCut = row.isCut(vector[0]); !isCut.is(0)) {
      auto branch =
          scf::IfOp::create(emitter, ValueRange(words).getTypes(),
                            emitter.i1(isCut), /*withElseRegion=*/true);
      OpBuilder::InsertionGuard guard(emitter);
      emitter.setInsertionPointToStart(branch.thenBlock());
      Values parts;
      for (int64_t index : llvm::seq(std::ssize(vector))) {
        Values part = emitter.toWords(fill);
        row.locate(vector[0], index, [&](Value address, const Int &exists) {
          part = VectorAccess(emitter, address, part, policy).load(exists);
        });
        parts.push_back(emitter.fromWords(part, element).front());
      }
      scf::YieldOp::create(emitter, emitter.toWords(parts));
      emitter.setInsertionPointToStart(branch.elseBlock());
      scf::YieldOp::create(emitter, words);
      words = branch.getResults();
    }
    for (auto [reg, scalar] :
         llvm::zip_equal(vector, emitter.fromWords(words, element)))
      scalars[reg] = scalar;
  }
  return emitter.pack(scalars, op.getType());
}

static void lowerRotatedStore(StoreOp op, Operands<StoreOp> operands,
                              Emitter &emitter) {
  const Layout &layout = getLayout(op.getValue());
  Type type = op.getValue().getType();
  Addressing addressing(emitter, op.getWindow(), operands.getTarget(),
                        operands.getIndices(), layout, op.getAccessAttr());
  RotatedRow row(emitter, addressing, layout, getElementBytes(type));
  Values scalars = emitter.unpack(operands.getValue(), type);
  Value policy = createCachePolicy(emitter, op);
  Int isWriter = addressing.getThread().isFirstReplica(layout);
  auto store = [&](Value address, ValueRange values, const Int &predicate) {
    if (!predicate.is(0))
      VectorAccess(emitter, address, emitter.toWords(values), policy)
          .store(predicate);
  };
  for (ArrayRef<int64_t> vector : row.getVectors()) {
    store(row.getAddress(vector[0]), gather(scalars, vector),
          isWriter & row.isWhole(vector[0]));
    emitter.when(isWriter & row.isCut(vector[0]), [&] {
      for (int64_t index : llvm::seq(std::ssize(vector)))
        row.locate(vector[0], index, [&](Value address, const Int &exists) {
          store(address, scalars[vector[index]], exists);
        });
    });
  }
}

void tile::addRotatedLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerRotatedLoad, +[](LoadOp op) { return op->hasAttr(kRotatedAttr); });
  lowerings.add(
      lowerRotatedStore, +[](StoreOp op) { return op->hasAttr(kRotatedAttr); });
}
