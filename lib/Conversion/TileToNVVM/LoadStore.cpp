//===- LoadStore.cpp - ld, st, ldmatrix and stmatrix ----------------------===//

#include "Addressing.h"
#include "Lowering.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

using Registers = SmallVector<int64_t>;

namespace {

/// One `ld` or `st` of a few words. LLVM has no predicated access, and branches
/// around each would keep it from batching them, so those are inline PTX.
class VectorAccess {
public:
  VectorAccess(Emitter &emitter, Value pointer, ValueRange words)
      : emitter(emitter), pointer(pointer), words(words),
        bits(words.front().getType().getIntOrFloatBitWidth()) {}

  /// Where the predicate fails, the words keep their values.
  Values load(const Int &predicate);
  void store(const Int &predicate);

private:
  bool isShared() const {
    return cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace() ==
           kSharedSpace;
  }
  int64_t getCount() const { return std::ssize(words); }
  unsigned getAlignment() const { return words.size() * bits / 8; }
  Type getMemoryType() const {
    Type word = words.front().getType();
    return words.size() == 1 ? word : VectorType::get({getCount()}, word);
  }
  /// Such as `shared.v4.b32`, and `{$0, $1, $2, $3}`.
  std::string getSuffix() const;
  std::string getWordList() const;
  char getWordConstraint() const {
    return bits <= 16 ? 'h' : (bits == 32 ? 'r' : 'l');
  }
  /// The words, the address and the predicate, as inline PTX takes them.
  Values getAsmOperands(const Int &predicate);

  Emitter &emitter;
  Value pointer;
  Values words;
  unsigned bits;
};

} // namespace

std::string VectorAccess::getSuffix() const {
  return llvm::formatv(
      "{0}{1}.b{2}", isShared() ? "shared" : "global",
      words.size() > 1 ? ".v" + std::to_string(words.size()) : "", bits);
}

std::string VectorAccess::getWordList() const {
  std::string list =
      llvm::join(llvm::map_range(
                     llvm::seq(getCount()),
                     [](int64_t index) { return "$" + std::to_string(index); }),
                 ", ");
  return words.size() > 1 ? "{" + list + "}" : list;
}

Values VectorAccess::getAsmOperands(const Int &predicate) {
  Values operands = words;
  // PTX has no registers of 8 bits.
  if (bits == 8)
    operands[0] = LLVM::ZExtOp::create(emitter, emitter.getI16Type(), words[0]);
  operands.push_back(LLVM::PtrToIntOp::create(
      emitter, emitter.getIntegerType(isShared() ? 32 : 64), pointer));
  operands.push_back(emitter.i1(predicate));
  return operands;
}

Values VectorAccess::load(const Int &predicate) {
  if (predicate.is(1)) {
    Value loaded =
        LLVM::LoadOp::create(emitter, getMemoryType(), pointer, getAlignment());
    if (words.size() == 1)
      return {loaded};
    return llvm::map_to_vector(llvm::seq(getCount()),
                               [&](int64_t index) -> Value {
                                 return LLVM::ExtractElementOp::create(
                                     emitter, loaded, emitter.i32(index));
                               });
  }
  std::string constraints;
  for (size_t i = 0; i < words.size(); ++i)
    constraints += {'=', getWordConstraint(), ','};
  for (size_t i = 0; i < words.size(); ++i)
    constraints += std::to_string(i) + ",";
  Values operands = getAsmOperands(predicate);
  Values loaded = emitter.inlinePtx(
      llvm::formatv("@${0} ld.{1} {2}, [${3}];", 2 * words.size() + 1,
                    getSuffix(), getWordList(), 2 * words.size())
          .str(),
      constraints + (isShared() ? "r,b" : "l,b"), operands,
      ValueRange(operands).take_front(words.size()).getTypes());
  if (bits == 8)
    loaded[0] = LLVM::TruncOp::create(emitter, emitter.getI8Type(), loaded[0]);
  return loaded;
}

void VectorAccess::store(const Int &predicate) {
  if (predicate.is(1)) {
    Value stored = words.front();
    if (words.size() > 1) {
      stored = LLVM::PoisonOp::create(emitter, getMemoryType());
      for (int64_t index : llvm::seq(getCount()))
        stored = LLVM::InsertElementOp::create(emitter, stored, words[index],
                                               emitter.i32(index));
    }
    LLVM::StoreOp::create(emitter, stored, pointer, getAlignment());
    return;
  }
  std::string constraints;
  for (size_t i = 0; i < words.size(); ++i)
    constraints += {getWordConstraint(), ','};
  emitter.inlinePtx(llvm::formatv("@${0} st.{1} [${2}], {3};", words.size() + 1,
                                  getSuffix(), words.size(), getWordList())
                        .str(),
                    constraints + (isShared() ? "r,b" : "l,b"),
                    getAsmOperands(predicate), {});
}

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
      op.getFill()
          ? operands.getFill().front()
          : emitter
                .fromWords(Int(0).get(emitter, 8 * getElementBytes(element)),
                           element)
                .front();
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

  Values fillWords = emitter.toWords(Values(access.getWidth(), fill));
  for (const Registers &vector :
       getVectors(layout, access.getDim(), access.getWidth())) {
    Int predicate =
        addressing.isInTile(vector[0]) & addressing.isInMemory(vector[0]);
    if (!predicate.is(0))
      receive(vector,
              VectorAccess(emitter, addressing.getAddress(vector[0]), fillWords)
                  .load(predicate));
  }
  return emitter.pack(scalars, op.getType());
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

  Int isWriter = addressing.getThread().isFirstReplica(layout);
  for (const Registers &vector :
       getVectors(layout, access.getDim(), access.getWidth())) {
    Int predicate = isWriter & addressing.isInTile(vector[0]) &
                    addressing.isInMemory(vector[0]);
    if (!predicate.is(0))
      VectorAccess(emitter, addressing.getAddress(vector[0]),
                   emitter.toWords(gather(scalars, vector)))
          .store(predicate);
  }
}

void tile::addLoadStoreLowerings(Lowerings &lowerings) {
  lowerings.add(lowerLoad);
  lowerings.add(lowerStore);
}
