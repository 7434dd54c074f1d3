//===- ParameterExpression.cpp - Expressions over kernel parameters -------===//

#include "ParameterExpression.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace llvm;
using namespace tile;

namespace {

constexpr int kMaxDepth = 100;
constexpr size_t kMaxTextBytes = 4096;

struct Operator {
  StringLiteral spelling;
  int precedence;
};

/// An operator comes before any that is a prefix of it.
constexpr Operator kOperators[] = {
    {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<=", 4}, {">=", 4}, {"<", 4},
    {">", 4},  {"+", 5},  {"-", 5},  {"*", 6},  {"/", 6},  {"%", 6}};

} // namespace

static bool isNameCharacter(char c) { return isAlnum(c) || c == '_'; }

bool tile::isParameterName(StringRef name) {
  return !name.empty() && !isDigit(name[0]) && all_of(name, isNameCharacter);
}

ParameterValue tile::parseParameterValue(StringRef spelling) {
  int64_t integer = 0;
  if (spelling.getAsInteger(10, integer))
    return spelling.str();
  return integer;
}

std::string tile::toString(const ParameterValue &value) {
  if (const auto *integer = std::get_if<int64_t>(&value))
    return std::to_string(*integer);
  return std::get<std::string>(value);
}

const char *LineReader::getPlace() {
  rest = rest.ltrim();
  return rest.data();
}

void LineReader::fail(const char *place, const Twine &message) {
  if (!failure)
    failure = Failure{place, message.str()};
  rest = rest.drop_front(rest.size());
}

int64_t LineReader::rejectValue(const char *place, const Twine &message) {
  if (isTaken)
    fail(place, message);
  return 0;
}

bool LineReader::accept(StringRef token) {
  rest = rest.ltrim();
  return rest.consume_front(token);
}

void LineReader::expect(StringRef token) {
  if (!accept(token))
    fail(getPlace(), "expected '" + token + "'");
}

void LineReader::expectEnd() {
  if (!accept("//") && !rest.empty())
    fail(getPlace(), "expected the end of the line");
}

StringRef LineReader::readName() {
  const char *place = getPlace();
  StringRef name = rest.take_while(isNameCharacter);
  rest = rest.drop_front(name.size());
  if (!isParameterName(name))
    fail(place, "expected a name");
  return name;
}

/// The opening quote has been read.
StringRef LineReader::readQuoted() {
  StringRef text = rest.take_until([](char c) { return c == '"'; });
  rest = rest.drop_front(text.size());
  expect("\"");
  return text;
}

StringRef LineReader::readLiteral() {
  if (accept("\""))
    return readQuoted();
  StringRef word = rest.take_until(
      [](char c) { return isSpace(c) || StringRef(",[]/").contains(c); });
  rest = rest.drop_front(word.size());
  if (word.empty())
    fail(getPlace(), "expected a value");
  return word;
}

int64_t LineReader::getInteger(const ParameterValue &value, const char *place) {
  if (const auto *integer = std::get_if<int64_t>(&value))
    return *integer;
  return rejectValue(place,
                     "expected an integer, not '" + toString(value) + "'");
}

int64_t LineReader::readInteger(bool isUsed) {
  SaveAndRestore branch(isTaken, isTaken && isUsed);
  const char *place = getPlace();
  int64_t integer = getInteger(readExpression(), place);
  return isUsed ? integer : 0;
}

ParameterValue LineReader::limitText(std::string text, const char *place) {
  if (text.size() <= kMaxTextBytes)
    return text;
  return rejectValue(place, "the text is longer than the limit of " +
                                Twine(kMaxTextBytes) + " bytes");
}

ParameterValue LineReader::readExpression() {
  SaveAndRestore nested(depth, depth + 1);
  const char *place = getPlace();
  ParameterValue value = readBinary(1);
  if (!accept("?"))
    return value;
  auto readBranch = [&](bool taken) {
    SaveAndRestore branch(isTaken, isTaken && taken);
    return readExpression();
  };
  bool condition = getInteger(value, place) != 0;
  ParameterValue ifTrue = readBranch(condition);
  expect(":");
  ParameterValue ifFalse = readBranch(!condition);
  return condition ? ifTrue : ifFalse;
}

ParameterValue LineReader::readBinary(int lowestPrecedence) {
  ParameterValue left = readOperand();
  while (true) {
    const char *place = getPlace();
    const Operator *op = find_if(kOperators, [&](const Operator &candidate) {
      return rest.starts_with(candidate.spelling);
    });
    if (op == std::end(kOperators) || op->precedence < lowestPrecedence ||
        rest.starts_with("//"))
      return left;
    rest = rest.drop_front(op->spelling.size());

    if (op->spelling != "&&" && op->spelling != "||") {
      left = apply(op->spelling, left, readBinary(op->precedence + 1), place);
      continue;
    }
    bool first = getInteger(left, place) != 0;
    bool isSettled = first == (op->spelling == "||");
    SaveAndRestore branch(isTaken, isTaken && !isSettled);
    bool second = getInteger(readBinary(op->precedence + 1), place) != 0;
    left = int64_t{isSettled ? first : second};
  }
}

ParameterValue LineReader::readOperand() {
  SaveAndRestore nested(depth, depth + 1);
  const char *place = getPlace();
  if (depth > kMaxDepth) {
    fail(place, "the expression is nested too deeply; the limit is " +
                    Twine(kMaxDepth / 2));
    return {};
  }
  if (accept("\""))
    return readQuoted().str();
  if (accept("!"))
    return int64_t{getInteger(readOperand(), place) == 0};
  if (accept("-"))
    return apply("-", int64_t{0}, readOperand(), place);
  if (accept("(")) {
    ParameterValue value = readExpression();
    expect(")");
    return value;
  }

  StringRef word = rest.take_while(isNameCharacter);
  rest = rest.drop_front(word.size());
  if (!isParameterName(word)) {
    int64_t integer = 0;
    if (word.getAsInteger(10, integer))
      fail(place, word.empty() ? "expected an expression"
                               : "expected an integer of at most 64 bits");
    return integer;
  }
  if (accept("("))
    return readCall(word);
  auto found = scope.find(word);
  if (found == scope.end())
    return rejectValue(place, "unknown parameter '" + word +
                                  "' (text goes in double quotes)");
  return found->second;
}

ParameterValue LineReader::readList(const char *place) {
  std::string pattern = toString(readExpression());
  expect(",");
  int64_t index = readInteger();
  expect(",");
  int64_t end = readInteger();
  expect(")");
  std::string list;
  for (ListSeparator comma; index < end && list.size() <= kMaxTextBytes;
       ++index) {
    list += StringRef(comma);
    list += join(split(pattern, '*'), std::to_string(index));
  }
  return limitText(std::move(list), place);
}

ParameterValue LineReader::readCall(StringRef function) {
  const char *place = function.data();
  if (function == "list")
    return readList(place);
  if (function == "bits") {
    std::string type = toString(readExpression());
    expect(")");
    StringRef width =
        StringRef(type).drop_while(isAlpha).take_while(llvm::isDigit);
    int64_t bits = 0;
    if (width.getAsInteger(10, bits))
      return rejectValue(place, "'" + type + "' is not an element type");
    return bits;
  }
  if (!is_contained({"min", "max", "ceildiv", "gcd"}, function))
    fail(place, "unknown function '" + function +
                    "'; the known ones are min, max, ceildiv, gcd, bits "
                    "and list");
  ParameterValue left = readExpression();
  expect(",");
  ParameterValue right = readExpression();
  expect(")");
  return apply(function, left, right, place);
}

ParameterValue LineReader::apply(StringRef op, const ParameterValue &left,
                                 const ParameterValue &right,
                                 const char *place) {
  if (failure)
    return {};
  if (op == "==" || op == "!=")
    return int64_t{(left == right) == (op == "==")};
  if (op == "+" && (std::holds_alternative<std::string>(left) ||
                    std::holds_alternative<std::string>(right)))
    return limitText(toString(left) + toString(right), place);
  int64_t first = getInteger(left, place);
  return applyToIntegers(op, first, getInteger(right, place), place);
}

int64_t LineReader::applyToIntegers(StringRef op, int64_t left, int64_t right,
                                    const char *place) {
  std::optional<int64_t> result;
  if (op == "gcd") {
    uint64_t divisor = std::gcd(AbsoluteValue(left), AbsoluteValue(right));
    if (std::in_range<int64_t>(divisor))
      result = divisor;
  } else if (!is_contained({"/", "%", "ceildiv"}, op)) {
    result = StringSwitch<std::optional<int64_t>>(op)
                 .Case("+", checkedAdd(left, right))
                 .Case("-", checkedSub(left, right))
                 .Case("*", checkedMul(left, right))
                 .Case("min", std::min(left, right))
                 .Case("max", std::max(left, right))
                 .Case("<", left < right)
                 .Case("<=", left <= right)
                 .Case(">", left > right)
                 .Case(">=", left >= right);
  } else if (right == 0) {
    return rejectValue(place, "division by zero");
  } else if (!divideSignedWouldOverflow(left, right)) {
    result = StringSwitch<int64_t>(op)
                 .Case("/", left / right)
                 .Case("%", left % right)
                 .Default(divideCeilSigned(left, right));
  }
  return result ? *result : rejectValue(place, "the result overflows 64 bits");
}
