//===- Keys.h - The key=value words of a request ----------------*- C++ -*-===//

#ifndef TILE_LIB_LIBRARY_KEYS_H
#define TILE_LIB_LIBRARY_KEYS_H

#include "tile/Library/Request.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/Twine.h"

#include <functional>

namespace tile {

/// Converts the values of keys, and keeps the first error. A key that is absent
/// or wrong gives nothing.
class KeyReader {
public:
  KeyReader(llvm::ArrayRef<std::string> words,
            llvm::ArrayRef<llvm::StringRef> knownKeys);

  void require(llvm::StringRef key);
  /// A number from zero up, or `?`.
  std::optional<int64_t> getSize(llvm::StringRef key);
  /// Integers of any sign or `?`, joined by `x`.
  std::vector<int64_t> getList(llvm::StringRef key);
  /// A finite number.
  std::optional<double> getReal(llvm::StringRef key);
  std::optional<llvm::StringRef> getText(llvm::StringRef key);
  std::optional<llvm::StringRef>
  getChoice(llvm::StringRef key, llvm::ArrayRef<llvm::StringRef> choices);
  Precision getPrecision();

  const Status &getStatus() const { return status; }

private:
  void fail(const llvm::Twine &message);

  llvm::StringMap<llvm::StringRef> values;
  Status status;
};

/// The number, or `?`.
std::string formatSize(int64_t size);
/// Several, joined by `x`.
std::string formatSizes(llvm::ArrayRef<int64_t> sizes);
/// The same, of one member of each axis.
template <typename Axes, typename Member>
std::string formatSizes(const Axes &axes, Member member) {
  return formatSizes(llvm::map_to_vector(axes, std::mem_fn(member)));
}

/// As an MLIR literal, with the fewest digits that read back exactly.
std::string formatReal(double value);

/// With its key and a space before that, or nothing for the default.
std::string formatPrecision(Precision precision);

/// Leaves room to round any size or offset up to whole tiles.
constexpr uint64_t kMaxOperandBytes = uint64_t{1} << 60;

/// Checks that an operand is not too large to address. `cause` is the subject
/// of the message, as in "keys 'm' and 'k'".
Status verifyBytes(const Operand &operand, const llvm::Twine &cause);

/// Checks that no size of these keys is negative, and that no operand is too
/// large to address.
Status verifySizes(llvm::ArrayRef<std::pair<llvm::StringRef, int64_t>> sizes,
                   llvm::ArrayRef<Operand> operands);

/// As MLIR spells it.
std::string getMLIRName(ElementType type);

} // namespace tile

#endif // TILE_LIB_LIBRARY_KEYS_H
