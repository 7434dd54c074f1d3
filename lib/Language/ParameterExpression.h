//===- ParameterExpression.h - Expressions over kernel parameters ---------===//

#ifndef TILE_LIB_LANGUAGE_PARAMETEREXPRESSION_H
#define TILE_LIB_LANGUAGE_PARAMETEREXPRESSION_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/Twine.h"

#include <optional>
#include <string>
#include <variant>

namespace tile {

/// An integer, or text such as a type's name.
using ParameterValue = std::variant<int64_t, std::string>;
using ParameterScope = llvm::StringMap<ParameterValue>;

/// An integer if `spelling` is a decimal one, else the text itself.
ParameterValue parseParameterValue(llvm::StringRef spelling);
std::string toString(const ParameterValue &value);
bool isParameterName(llvm::StringRef name);

/// Reads one line from left to right. It keeps the first failure, and what it
/// returns after that has no meaning.
class LineReader {
public:
  struct Failure {
    const char *place;
    std::string message;
  };

  LineReader(llvm::StringRef line, const ParameterScope &scope)
      : rest(line), scope(scope) {}

  /// Takes `token` if it comes next.
  bool accept(llvm::StringRef token);
  void expect(llvm::StringRef token);
  /// Only a comment may follow.
  void expectEnd();

  llvm::StringRef readName();
  /// A value as a declaration spells it: a bare word, or text in quotes.
  llvm::StringRef readLiteral();
  ParameterValue readExpression();
  /// An integer that is not used is 0, and only its syntax is checked.
  int64_t readInteger(bool isUsed = true);
  bool readCondition() { return readInteger() != 0; }

  /// Where the next token starts.
  const char *getPlace();
  /// What has not been read yet.
  llvm::StringRef getRest() const { return rest; }

  void fail(const char *place, const llvm::Twine &message);
  const std::optional<Failure> &getFailure() const { return failure; }

private:
  ParameterValue readBinary(int lowestPrecedence);
  ParameterValue readOperand();
  ParameterValue readCall(llvm::StringRef function);
  ParameterValue readList(const char *place);
  llvm::StringRef readQuoted();

  ParameterValue apply(llvm::StringRef op, const ParameterValue &left,
                       const ParameterValue &right, const char *place);
  int64_t applyToIntegers(llvm::StringRef op, int64_t left, int64_t right,
                          const char *place);
  ParameterValue limitText(std::string text, const char *place);
  int64_t getInteger(const ParameterValue &value, const char *place);
  /// Fails, unless the value is in a branch that is not taken.
  int64_t rejectValue(const char *place, const llvm::Twine &message);

  llvm::StringRef rest;
  const ParameterScope &scope;
  std::optional<Failure> failure;
  bool isTaken = true;
  int depth = 0;
};

} // namespace tile

#endif // TILE_LIB_LANGUAGE_PARAMETEREXPRESSION_H
