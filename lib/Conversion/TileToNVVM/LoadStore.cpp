//===- LoadStore.cpp - ld, st, ldmatrix and stmatrix ----------------------===//

#include "Addressing.h"
#include "Lowering.h"
#include "VectorAccess.h"
#include "tile/Dialect/Tile/IR/Rotation.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

using Registers = SmallVector<int64_t>;

/// Calls `move` for each instruction, with its address and the registers of
/// each of its one, two or four matrices.
static void
forEachMatrixGroup(Addressing &addressing, const Layout &layout,
                   AccessAttr access, int64_t elementBytes,
                   function_ref<void(Value, ArrayRef<Registers>)> move) {
  constexpr int64_t matrixRows = 8;
  bool isTransposed =
      static_cast<MatrixForm>(access.getMatrix()) == MatrixForm::Transposed;
  SmallVector<Registers> matrices;
  if (isTransposed) {
    for (int64_t reg = 0; reg < layout.getSize(Axis::Register); reg += 2)
      matrices.push_back({reg, reg + 1});
  } else {
    matrices = getVectors(layout, access.getDim(), 4 / elementBytes);
  }

  for (ArrayRef<Registers> left = matrices; !left.empty();) {
    ArrayRef<Registers> group =
        left.take_front(std::min<size_t>(4, llvm::bit_floor(left.size())));
    left = left.drop_front(group.size());
    // Each lane gives the address of one row of one matrix.
    SmallVector<Coordinates> offsets;
    for (const Registers &matrix : group)
      for (int64_t reg : ArrayRef(matrix).take_front(isTransposed ? 2 : 1))
        offsets.push_back(layout.getCoordinates(Axis::Register, reg));
    auto getRow = [&](const Thread &thread) {
      Int row = thread.lane % matrixRows;
      Int choice = thread.lane / matrixRows % std::ssize(group);
      if (isTransposed)
        choice = choice * 2 + row % 2;
      Ints element =
          Thread{isTransposed ? row / 2 : row * 4, thread.warp}.getCoordinates(
              layout);
      for (auto [dim, coordinate] : llvm::enumerate(element)) {
        // Only the differences depend on the lane, and later groups repeat
        // them.
        Int difference;
        for (int64_t index : llvm::seq<int64_t>(1, std::ssize(offsets)))
          difference =
              select(equals(choice, index),
                     offsets[index][dim] - offsets[0][dim], difference);
        coordinate = coordinate + difference + offsets[0][dim];
        // Rows of padding read the last real row again.
        int64_t span = std::cmp_equal(dim, access.getDim())
                           ? kVectorBytes / elementBytes
                           : 1;
        if (layout.isPadded(static_cast<int>(dim)))
          coordinate = clamp(coordinate, 0, layout.getShape()[dim] - span);
      }
      return element;
    };
    move(addressing.getSharedAddress(getRow), group);
  }
}

static NVVM::MMALayout getMatrixLayout(AccessAttr access) {
  return static_cast<MatrixForm>(access.getMatrix()) == MatrixForm::Transposed
             ? NVVM::MMALayout::col
             : NVVM::MMALayout::row;
}

static NVVM::LdStMatrixShapeAttr getMatrixShape(MLIRContext *context) {
  return NVVM::LdStMatrixShapeAttr::get(context, 8, 8);
}

static Values lowerLoad(LoadOp op, Operands<LoadOp> operands,
                        Emitter &emitter) {
  const Layout &layout = getLayout(op);
  AccessAttr access = op.getAccessAttr();
  Type element = op.getType().getElementType();
  Addressing addressing(emitter, op.getWindow(), operands.getSource(),
                        operands.getIndices(), layout, access);
  Value fill =
      op.getFill() ? operands.getFill().front() : emitter.getZero(element);
  Values scalars(layout.getSize(Axis::Register), fill);
  auto receive = [&](ArrayRef<int64_t> registers, ValueRange words) {
    for (auto [reg, scalar] :
         llvm::zip_equal(registers, emitter.fromWords(words, element)))
      scalars[reg] = scalar;
  };

  if (access.getMatrix()) {
    forEachMatrixGroup(
        addressing, layout, access, getElementBytes(element),
        [&](Value address, ArrayRef<Registers> group) {
          SmallVector<Type> words(group.size(), emitter.getI32Type());
          Value loaded = NVVM::LdMatrixOp::create(
              emitter,
              group.size() == 1 ? words[0] : emitter.getStructType(words),
              address, group.size(), getMatrixLayout(access),
              getMatrixShape(op.getContext()), NVVM::LdStMatrixEltType::B16);
          for (auto [matrix, word] :
               llvm::zip_equal(group, emitter.getFields(loaded)))
            receive(matrix, word);
        });
    return emitter.pack(scalars, op.getType());
  }

  Value policy = createCachePolicy(emitter, op);
  Values fillWords = emitter.toWords(Values(access.getWidth(), fill));
  for (const Registers &vector :
       getVectors(layout, access.getDim(), access.getWidth())) {
    Int predicate =
        addressing.isInTile(vector[0]) & addressing.isInMemory(vector[0]);
    if (!predicate.is(0))
      receive(vector, VectorAccess(emitter, addressing.getAddress(vector[0]),
                                   fillWords, policy)
                          .load(predicate));
  }
  return emitter.pack(scalars, op.getType());
}

namespace {
/// What a thread stores with one instruction, and whether it does.
struct Piece {
  Values words;
  Int predicate;
};
} // namespace

/// Stores a row whose pieces lie a warp's width apart from `address` on, so
/// that no instruction crosses a multiple of that width. The lanes beyond one
/// store each of their pieces an instruction later. The first piece need not
/// exist, so `address` may lie outside the memref.
static void storeRealigned(Emitter &emitter, Value address, ArrayRef<Piece> row,
                           const Int &lane, int64_t pieceBytes, Value policy) {
  int64_t warpBytes = kWarpSize * pieceBytes;
  Int lowBits(emitter,
              LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(), address));
  Int isLate = (lowBits & (warpBytes - 1)) < lane * pieceBytes;
  Value start =
      emitter.addBytes(address, select(isLate, -warpBytes, 0).withBits(64));
  Piece before{row.front().words, 0};
  for (int64_t step : llvm::seq(std::ssize(row) + 1)) {
    Piece own = step < std::ssize(row) ? row[step] : Piece{before.words, 0};
    Values words;
    for (auto [late, timely] : llvm::zip_equal(before.words, own.words))
      words.push_back(LLVM::SelectOp::create(emitter, isLate.get(emitter, 1),
                                             late, timely));
    if (Int predicate = select(isLate, before.predicate, own.predicate);
        !predicate.is(0))
      VectorAccess(emitter, emitter.addBytes(start, step * warpBytes), words,
                   policy)
          .store(predicate);
    before = own;
  }
}

static void lowerStore(StoreOp op, Operands<StoreOp> operands,
                       Emitter &emitter) {
  const Layout &layout = getLayout(op.getValue());
  AccessAttr access = op.getAccessAttr();
  Addressing addressing(emitter, op.getWindow(), operands.getTarget(),
                        operands.getIndices(), layout, access);
  Values scalars = emitter.unpack(operands.getValue(), op.getValue().getType());

  if (access.getMatrix()) {
    forEachMatrixGroup(
        addressing, layout, access, getElementBytes(op.getValue().getType()),
        [&](Value address, ArrayRef<Registers> group) {
          Values words =
              llvm::map_to_vector(group, [&](const Registers &matrix) {
                return emitter.toWords(gather(scalars, matrix)).front();
              });
          NVVM::StMatrixOp::create(
              emitter, address, words, getMatrixLayout(access),
              getMatrixShape(op.getContext()), NVVM::LdStMatrixEltType::B16);
        });
    return;
  }

  Value policy = createCachePolicy(emitter, op);
  Int isWriter = addressing.getThread().isFirstReplica(layout);
  auto getPredicate = [&](const Registers &vector) {
    return isWriter & addressing.isInTile(vector[0]) &
           addressing.isInMemory(vector[0]);
  };
  for (const WarpRow &row :
       getWarpRows(layout, access.getDim(), access.getWidth())) {
    if (access.getRealigned() && row.size() > 1) {
      auto pieces = llvm::map_to_vector<0>(row, [&](const Registers &vector) {
        return Piece{emitter.toWords(gather(scalars, vector)),
                     getPredicate(vector)};
      });
      storeRealigned(
          emitter, addressing.getAddress(row[0][0]), pieces,
          addressing.getThread().lane,
          access.getWidth() * getElementBytes(op.getValue().getType()), policy);
      continue;
    }
    for (const Registers &vector : row)
      if (Int predicate = getPredicate(vector); !predicate.is(0))
        VectorAccess(emitter, addressing.getAddress(vector[0]),
                     emitter.toWords(gather(scalars, vector)), policy)
            .store(predicate);
  }
}

void tile::addLoadStoreLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerLoad, +[](LoadOp op) { return !op->hasAttr(kRotatedAttr); });
  lowerings.add(
      lowerStore, +[](StoreOp op) { return !op->hasAttr(kRotatedAttr); });
}
