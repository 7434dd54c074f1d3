//===- Emitter.cpp - Builds one thread's code -----------------------------===//

#include "Emitter.h"

#include "Lowering.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t kAllLanes = -1;

Ints Thread::getCoordinates(const Layout &layout) const {
  Ints coordinates(layout.getRank());
  for (const Digit &digit : layout.getDigits())
    if (digit.axis != Axis::Register && !digit.isReplicated())
      coordinates[digit.dim] += (digit.axis == Axis::Lane ? lane : warp) /
                                digit.weight % digit.size * digit.stride;
  return coordinates;
}

Int Thread::isFirstReplica(const Layout &layout) const {
  Int replica;
  for (const Digit &digit : layout.getDigits())
    if (digit.isReplicated())
      replica +=
          (digit.axis == Axis::Lane ? lane : warp) / digit.weight % digit.size;
  return equals(replica, 0);
}

Int tile::locate(const Layout &layout, Axis axis, ArrayRef<Int> coordinates) {
  Int index;
  for (const Digit &digit : layout.getDigits())
    if (digit.axis == axis && !digit.isReplicated())
      index +=
          coordinates[digit.dim] / digit.stride % digit.size * digit.weight;
  return index;
}

Type tile::getStorageType(Type element) {
  int64_t bytes = getElementBytes(element);
  if (bytes == 1 || element.isIndex())
    return IntegerType::get(element.getContext(), 8 * bytes);
  return element;
}

SmallVector<Type> tile::getRegisterTypes(RankedTensorType type) {
  int64_t count = getLayoutAttr(type).getValue().getSize(Axis::Register);
  Type element = type.getElementType();
  int64_t perWord = kWordBytes / getElementBytes(element);
  if (perWord < 2 || count % perWord != 0 || element.isInteger(1))
    return SmallVector<Type>(count, element);
  return SmallVector<Type>(count / perWord,
                           VectorType::get({perWord}, getStorageType(element)));
}

Values tile::gather(ValueRange values, ArrayRef<int64_t> indices) {
  return llvm::map_to_vector(indices,
                             [&](int64_t index) { return values[index]; });
}

Value Emitter::getZero(Type element) {
  return fromWords(Int(0).get(*this, 8 * getElementBytes(element)), element)
      .front();
}

Value Emitter::choose(const Int &condition, Value a, Value b) {
  if (condition.getConstant())
    return condition.is(0) ? b : a;
  return arith::SelectOp::create(*this, i1(condition), a, b);
}

static Int rereadThreadIndex(Emitter &emitter) {
  Value index = emitter.inlinePtx("mov.u32 $0, %tid.x;", "=r", {},
                                  emitter.getI32Type())[0];
  return {emitter, index, 0, kMaxWarps * kWarpSize - 1};
}

Int Emitter::getThreadIndex() {
  // If the two attempts of a block shared addresses, those of the second would
  // hold registers all through the first.
  for (Operation *op = getBlock()->getParentOp(); op; op = op->getParentOp())
    if (op->hasAttr(kSecondAttemptAttr))
      return rereadThreadIndex(*this);
  return {*this, NVVM::ThreadIdXOp::create(*this, getI32Type()), 0,
          kMaxWarps * kWarpSize - 1};
}

static Thread splitIndex(const Int &index, int64_t warps) {
  return {index % kWarpSize, index / kWarpSize % warps};
}

Thread Emitter::getThread(int64_t warps) {
  return splitIndex(getThreadIndex(), warps);
}

Thread Emitter::rereadThread(const Layout &layout) {
  return splitIndex(rereadThreadIndex(*this), layout.getSize(Axis::Warp));
}

Int Emitter::getUniformWarp() {
  Operation *op = getBlock()->getParentOp();
  auto kernel = isa<LLVM::LLVMFuncOp>(op)
                    ? cast<LLVM::LLVMFuncOp>(op)
                    : op->getParentOfType<LLVM::LLVMFuncOp>();
  // Shuffles cannot be merged or hoisted, so the kernel has one, at its start.
  Block &entry = kernel.front();
  auto marked = [](Operation &candidate) {
    return candidate.hasAttr(kUniformWarpAttr);
  };
  auto found = llvm::find_if(entry, marked);
  Value warp = found == entry.end() ? Value() : found->getResult(0);
  if (!warp) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&entry);
    warp = shuffle(NVVM::ShflKind::idx, i32(getThreadIndex() / kWarpSize), 0);
    warp.getDefiningOp()->setAttr(kUniformWarpAttr, getUnitAttr());
  }
  return {*this, warp, 0, kMaxWarps - 1};
}

Value Emitter::getSharedMemory(int64_t offset) {
  return addBytes(LLVM::AddressOfOp::create(
                      *this,
                      LLVM::LLVMPointerType::get(getContext(), kSharedSpace),
                      kSharedMemoryName),
                  offset);
}

Value Emitter::addBytes(Value pointer, const Int &bytes) {
  if (bytes.is(0))
    return pointer;
  auto type = cast<LLVM::LLVMPointerType>(pointer.getType());
  unsigned bits = type.getAddressSpace() == kGlobalSpace ? 64 : 32;
  return LLVM::GEPOp::create(*this, type, getI8Type(), pointer,
                             ValueRange(bytes.get(*this, bits)));
}

Value Emitter::bitcast(Value value, Type type) {
  if (auto earlier = value.getDefiningOp<LLVM::BitcastOp>())
    value = earlier.getArg();
  if (value.getType() == type)
    return value;
  return LLVM::BitcastOp::create(*this, type, value);
}

Value Emitter::toStorage(Value scalar) {
  Type storage = getStorageType(scalar.getType());
  if (storage == scalar.getType())
    return scalar;
  if (scalar.getType().isInteger(1))
    return LLVM::ZExtOp::create(*this, storage, scalar);
  if (auto earlier = scalar.getDefiningOp<UnrealizedConversionCastOp>();
      earlier && earlier.getInputs().getTypes() == TypeRange(storage))
    return earlier.getOperand(0);
  return UnrealizedConversionCastOp::create(*this, storage, scalar)
      .getResult(0);
}

Value Emitter::fromStorage(Value stored, Type element) {
  if (stored.getType() == element)
    return stored;
  if (element.isInteger(1))
    return LLVM::TruncOp::create(*this, element, stored);
  return UnrealizedConversionCastOp::create(*this, element, stored)
      .getResult(0);
}

/// The vector whose elements these are, in order, or null.
static Value findSourceVector(ValueRange elements) {
  Value source;
  for (auto [index, element] : llvm::enumerate(elements)) {
    auto extract = element.getDefiningOp<LLVM::ExtractElementOp>();
    APInt position;
    if (!extract || (source && extract.getVector() != source) ||
        !matchPattern(extract.getPosition(), m_ConstantInt(&position)) ||
        position != index ||
        extract.getVector().getType().getNumElements() != std::ssize(elements))
      return {};
    source = extract.getVector();
  }
  return source;
}

Value Emitter::buildVector(ValueRange scalars) {
  Values stored = llvm::map_to_vector(
      scalars, [&](Value scalar) { return toStorage(scalar); });
  if (stored.size() == 1)
    return stored.front();
  if (Value source = findSourceVector(stored))
    return source;
  Value vector = LLVM::PoisonOp::create(
      *this, VectorType::get({std::ssize(stored)}, stored.front().getType()));
  for (int64_t index : llvm::seq(std::ssize(stored)))
    vector =
        LLVM::InsertElementOp::create(*this, vector, stored[index], i32(index));
  return vector;
}

void Emitter::splitVector(Value vector, Type element, Values &scalars) {
  auto type = dyn_cast<VectorType>(vector.getType());
  if (!type) {
    scalars.push_back(fromStorage(vector, element));
    return;
  }
  for (int64_t index : llvm::seq(type.getNumElements()))
    scalars.push_back(fromStorage(
        LLVM::ExtractElementOp::create(*this, vector, i32(index)), element));
}

Values Emitter::unpack(ValueRange registers, Type tile) {
  Values scalars;
  for (Value word : registers)
    splitVector(word, getElementTypeOrSelf(tile), scalars);
  return scalars;
}

Values Emitter::pack(ValueRange scalars, Type tile) {
  size_t count = getRegisterTypes(cast<RankedTensorType>(tile)).size();
  if (count == scalars.size())
    return scalars;
  size_t perWord = scalars.size() / count;
  return llvm::map_to_vector(llvm::seq(count), [&](size_t word) {
    return buildVector(scalars.slice(word * perWord, perWord));
  });
}

Values Emitter::toWords(ValueRange scalars) {
  int64_t bytes = getElementBytes(scalars.front().getType());
  int64_t perWord =
      std::clamp<int64_t>(kWordBytes / bytes, 1, std::ssize(scalars));
  Type type = getIntegerType(8 * bytes * perWord);
  Values words;
  for (; !scalars.empty(); scalars = scalars.drop_front(perWord))
    words.push_back(bitcast(buildVector(scalars.take_front(perWord)), type));
  return words;
}

Values Emitter::fromWords(ValueRange words, Type element) {
  Type type = getStorageType(element);
  int64_t perWord =
      getElementBytes(words.front().getType()) / getElementBytes(type);
  if (perWord > 1)
    type = VectorType::get({perWord}, type);
  Values scalars;
  for (Value word : words)
    splitVector(bitcast(word, type), element, scalars);
  return scalars;
}

Value Emitter::shuffle(NVVM::ShflKind kind, Value scalar, const Int &operand) {
  int64_t lastLane = kind == NVVM::ShflKind::up ? 0 : kWarpSize - 1;
  auto move = [&](Value word) -> Value {
    return NVVM::ShflOp::create(*this, getI32Type(), i32(kAllLanes), word,
                                i32(operand), i32(lastLane), kind, UnitAttr());
  };
  Value word = toWords(scalar).front();
  int64_t bytes = getElementBytes(word.getType());
  if (bytes > kWordBytes) {
    Values halves = fromWords(word, getI32Type());
    word = bitcast(buildVector({move(halves[0]), move(halves[1])}),
                   word.getType());
  } else if (bytes < kWordBytes) {
    word = LLVM::TruncOp::create(
        *this, word.getType(),
        move(LLVM::ZExtOp::create(*this, getI32Type(), word)));
  } else {
    word = move(word);
  }
  return fromWords(word, scalar.getType()).front();
}

void Emitter::syncWarp() { NVVM::SyncWarpOp::create(*this, i32(kAllLanes)); }

Int Emitter::elect() {
  return wrap(NVVM::ElectSyncOp::create(*this, getI1Type(), Value()));
}

void Emitter::fenceAsyncProxy() {
  NVVM::FenceProxyOp::create(
      *this, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(getContext(), NVVM::SharedSpace::shared_cta));
}

void Emitter::when(const Int &condition, function_ref<void()> build) {
  if (condition.is(0))
    return;
  InsertionGuard guard(*this);
  if (!condition.getConstant())
    setInsertionPointToStart(
        scf::IfOp::create(*this, i1(condition)).thenBlock());
  build();
}

Type Emitter::getStructType(TypeRange fields) {
  return LLVM::LLVMStructType::getLiteral(getContext(),
                                          llvm::to_vector(fields));
}

Values Emitter::getFields(Value aggregate) {
  auto type = dyn_cast<LLVM::LLVMStructType>(aggregate.getType());
  if (!type)
    return {aggregate};
  return llvm::map_to_vector(
      llvm::seq(std::ssize(type.getBody())), [&](int64_t field) -> Value {
        return LLVM::ExtractValueOp::create(*this, aggregate, field);
      });
}

Values Emitter::inlinePtx(StringRef text, StringRef constraints,
                          ValueRange operands, TypeRange results) {
  SmallVector<Type> type(results);
  if (results.size() > 1)
    type = {getStructType(results)};
  auto op = LLVM::InlineAsmOp::create(
      *this, type, operands, text,
      (constraints + (constraints.empty() ? "" : ",") + "~{memory}").str(),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
      /*operand_attrs=*/nullptr);
  return results.empty() ? Values() : getFields(op.getRes());
}
