//===- VectorAccess.cpp - One instruction that reaches memory -------------===//

#include "VectorAccess.h"

#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

Value tile::createCachePolicy(Emitter &emitter, Operation *op) {
  std::optional<CacheHint> hint = getCacheHint(op);
  if (hint.value_or(CacheHint::EvictNormal) == CacheHint::EvictNormal)
    return {};
  // It has no side effect, and so may leave a loop.
  return LLVM::InlineAsmOp::create(
             emitter, emitter.getI64Type(), ValueRange(),
             ("createpolicy.fractional.L2::" + stringifyCacheHint(*hint) +
              ".b64 $0;")
                 .str(),
             "=l", /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getRes();
}

Type VectorAccess::getMemoryType() const {
  Type word = words.front().getType();
  return words.size() == 1 ? word : VectorType::get({getCount()}, word);
}

std::string VectorAccess::getVector() const {
  return words.size() > 1 ? ".v" + std::to_string(words.size()) : "";
}

std::string VectorAccess::getSuffix() const {
  return llvm::formatv("{0}{1}{2}.b{3}", getSpace(),
                       policy ? ".L2::cache_hint" : "", getVector(), bits);
}

std::string VectorAccess::getPolicyOperand(size_t number) const {
  return policy ? ", $" + std::to_string(number) : "";
}

Value VectorAccess::getAddress() {
  return LLVM::PtrToIntOp::create(
      emitter, emitter.getIntegerType(isShared() ? 32 : 64), pointer);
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
  operands.push_back(getAddress());
  operands.push_back(emitter.i1(predicate));
  if (policy)
    operands.push_back(policy);
  return operands;
}

Values VectorAccess::load(const Int &predicate) {
  if (predicate.is(1) && !policy) {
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
  return update(llvm::formatv("ld.{0} {1}, [${2}]{3};", getSuffix(),
                              getWordList(), 2 * words.size(),
                              getPolicyOperand(2 * words.size() + 2))
                    .str(),
                predicate);
}

Values VectorAccess::update(StringRef text, const Int &predicate) {
  std::string constraints;
  for (size_t i = 0; i < words.size(); ++i)
    constraints += {'=', getWordConstraint(), ','};
  for (size_t i = 0; i < words.size(); ++i)
    constraints += std::to_string(i) + ",";
  Values operands = getAsmOperands(predicate);
  Values loaded = emitter.inlinePtx(
      llvm::formatv("@${0} {1}", 2 * words.size() + 1, text).str(),
      constraints + getAddressConstraint() + (policy ? ",b,l" : ",b"), operands,
      ValueRange(operands).take_front(words.size()).getTypes());
  if (bits == 8)
    loaded[0] = LLVM::TruncOp::create(emitter, emitter.getI8Type(), loaded[0]);
  return loaded;
}

void VectorAccess::store(const Int &predicate) {
  if (predicate.is(1) && !policy) {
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
  write("st." + getSuffix(), predicate);
}

void VectorAccess::write(StringRef opcode, const Int &predicate) {
  std::string constraints;
  for (size_t i = 0; i < words.size(); ++i)
    constraints += {getWordConstraint(), ','};
  emitter.inlinePtx(llvm::formatv("@${0} {1} [${2}], {3}{4};", words.size() + 1,
                                  opcode, words.size(), getWordList(),
                                  getPolicyOperand(words.size() + 2))
                        .str(),
                    constraints + getAddressConstraint() +
                        (policy ? ",b,l" : ",b"),
                    getAsmOperands(predicate), {});
}

void VectorAccess::reduce(StringRef operation, StringRef type,
                          const Int &predicate) {
  write(llvm::formatv("red.relaxed.gpu.{0}.{1}{2}.{3}", getSpace(), operation,
                      getVector(), type)
            .str(),
        predicate);
}

Values VectorAccess::fetch(StringRef operation, StringRef type, StringRef order,
                           const Int &predicate) {
  return update(llvm::formatv("atom.{0}.gpu.{1}.{2}{3}.{4} {5}, [${6}], {5};",
                              order, getSpace(), operation, getVector(), type,
                              getWordList(), 2 * words.size())
                    .str(),
                predicate);
}

Value VectorAccess::loadRelaxed() {
  return emitter
      .inlinePtx(
          "ld.relaxed.gpu." + getSuffix() + " $0, [$1];",
          std::string{'=', getWordConstraint(), ',', getAddressConstraint()},
          getAddress(), getMemoryType())
      .front();
}

Value VectorAccess::compareAndSwap(Value expected, Value wanted,
                                   StringRef order, const Int &predicate) {
  return emitter
      .inlinePtx(
          llvm::formatv("@$4 atom.{0}.gpu.{1}.cas.b{2} $0, [$3], $0, $2;",
                        order, getSpace(), bits)
              .str(),
          llvm::formatv("={0},0,{0},{1},b", getWordConstraint(),
                        getAddressConstraint())
              .str(),
          {expected, wanted, getAddress(), emitter.i1(predicate)},
          getMemoryType())
      .front();
}
