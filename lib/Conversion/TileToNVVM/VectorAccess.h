//===- VectorAccess.h - One instruction that reaches memory -----*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_VECTORACCESS_H
#define TILE_LIB_CONVERSION_TILETONVVM_VECTORACCESS_H

#include "Emitter.h"

namespace tile {

/// The operand by which an instruction obeys the op's cache hint, or null.
mlir::Value createCachePolicy(Emitter &emitter, mlir::Operation *op);

/// One access to a few words. LLVM has no predicated access, and branches
/// around each would keep it from batching them, so those are inline PTX.
class VectorAccess {
public:
  VectorAccess(Emitter &emitter, mlir::Value pointer, mlir::ValueRange words,
               mlir::Value policy = {})
      : emitter(emitter), pointer(pointer), policy(policy), words(words),
        bits(words.front().getType().getIntOrFloatBitWidth()) {}

  /// Where the predicate fails, the words keep their values.
  Values load(const Int &predicate);
  void store(const Int &predicate);
  /// Combines the words into memory by `red`, in PTX's terms.
  void reduce(llvm::StringRef operation, llvm::StringRef type,
              const Int &predicate);

  /// The same by `atom`, with that order. It returns what it found, or the
  /// words where the predicate fails.
  Values fetch(llvm::StringRef operation, llvm::StringRef type,
               llvm::StringRef order, const Int &predicate);

  /// These two take one word, which other threads may be updating. The second
  /// returns what it found, or `expected` where the predicate fails.
  mlir::Value loadRelaxed();
  mlir::Value compareAndSwap(mlir::Value expected, mlir::Value wanted,
                             llvm::StringRef order, const Int &predicate);

private:
  bool isShared() const {
    return mlir::cast<mlir::LLVM::LLVMPointerType>(pointer.getType())
               .getAddressSpace() == kSharedSpace;
  }
  int64_t getCount() const { return std::ssize(words); }
  unsigned getAlignment() const { return words.size() * bits / 8; }
  mlir::Type getMemoryType() const;
  /// Such as `shared`, `.v4`, `shared.v4.b32`, and `{$0, $1, $2, $3}`.
  llvm::StringRef getSpace() const { return isShared() ? "shared" : "global"; }
  std::string getVector() const;
  std::string getSuffix() const;
  std::string getWordList() const;
  char getWordConstraint() const {
    return bits <= 16 ? 'h' : (bits == 32 ? 'r' : 'l');
  }
  char getAddressConstraint() const { return isShared() ? 'r' : 'l'; }
  mlir::Value getAddress();
  /// What follows the other operands, if the policy is operand `number`.
  std::string getPolicyOperand(size_t number) const;
  /// The words, the address, the predicate and any policy, for inline PTX.
  Values getAsmOperands(const Int &predicate);
  /// An instruction that replaces the words, which are $0 and up.
  Values update(llvm::StringRef text, const Int &predicate);
  /// An instruction that takes the address and then the words.
  void write(llvm::StringRef opcode, const Int &predicate);

  Emitter &emitter;
  mlir::Value pointer;
  mlir::Value policy;
  Values words;
  unsigned bits;
};

/// A `cp.async` of 4, 8 or 16 bytes.
struct CpAsync {
  /// It reads only `bytesRead`, if that is given, and fills the rest with
  /// zeros.
  void issue(Emitter &emitter, mlir::Value to, mlir::Value from,
             mlir::Value bytesRead) const;

  int64_t bytes;
  /// Rows that overlap go through L1. They also tend to be short, and L2
  /// fetches the rest of each line for their neighbours.
  bool rowsOverlap = false;
};

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_VECTORACCESS_H
