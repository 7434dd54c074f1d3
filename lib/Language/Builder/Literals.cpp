//===- Literals.cpp - Operators on what is known while compiling ----------===//

#include "Builder/Literals.h"

#include "tile/Language/Limits.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::language;

std::optional<double> language::getReal(const Object &object) {
  if (const auto *real = object.get<double>())
    return *real;
  if (const auto *integer = object.get<Integer>())
    return static_cast<double>(integer->value);
  return std::nullopt;
}

template <typename T>
static std::optional<bool> compare(StringRef op, T a, T b) {
  return llvm::StringSwitch<std::optional<bool>>(op)
      .Case("==", a == b)
      .Case("!=", a != b)
      .Case("<", a < b)
      .Case("<=", a <= b)
      .Case(">", a > b)
      .Case(">=", a >= b)
      .Default(std::nullopt);
}

/// Stops as soon as the result is too large for 64 bits.
static __int128 raise(int64_t base, int64_t power) {
  constexpr int64_t enough = 64;
  __int128 result = 1;
  for (power = std::min(power, enough + (power % 2));
       power > 0 && result == static_cast<int64_t>(result); --power)
    result *= base;
  return result;
}

static Object foldIntegers(Emitter &e, StringRef op, int64_t a, int64_t b) {
  if (std::optional<bool> truth = compare(op, a, b))
    return *truth;
  bool divides = op == "/" || op == "%";
  bool shifts = op == "<<" || op.starts_with(">>");
  if (divides && b == 0)
    return e.error("this divides by zero");
  if (shifts && (b < 0 || b > 63))
    return e.error("cannot shift by " + Twine(b) + " bits");
  if (op == "**" && b < 0)
    return e.error("an integer has no negative powers; write the base as a "
                   "float, such as '2.0'");
  __int128 wide = a;
  __int128 rest = divides ? ((wide % b) + b) % b : 0;
  int64_t bits = shifts ? b : 0;
  __int128 result =
      llvm::StringSwitch<__int128>(op)
          .Case("+", wide + b)
          .Case("-", wide - b)
          .Case("*", wide * b)
          .Case("/", divides ? (wide - rest) / b : 0)
          .Case("%", rest)
          .Case("**", op == "**" ? raise(a, b) : 0)
          .Case("&", a & b)
          .Case("|", a | b)
          .Case("^", a ^ b)
          .Case("<<", wide << bits)
          .Case(">>", a >> bits)
          .Case(">>>", static_cast<int64_t>(static_cast<uint64_t>(a) >> bits))
          .Cases({"maximum", "fmax"}, std::max(a, b))
          .Cases({"minimum", "fmin"}, std::min(a, b));
  if (result != static_cast<int64_t>(result))
    return e.error("the result does not fit 64 bits");
  return Integer{.value = static_cast<int64_t>(result),
                 .isRounded = op == "/" && rest != 0};
}

LogicalResult language::checkAsFloat(Emitter &e, const Object &literal) {
  const auto *integer = literal.get<Integer>();
  if (!integer || !integer->isRounded)
    return success();
  return e.fail("this quotient of integers was rounded down to " +
                Twine(integer->value) +
                "; for a fraction, write one side as a float, such as '1.0'");
}

static std::optional<Object> foldReals(StringRef op, double a, double b) {
  if (std::optional<bool> truth = compare(op, a, b))
    return *truth;
  double rest = std::fmod(a, b);
  auto result =
      llvm::StringSwitch<std::optional<double>>(op)
          .Case("+", a + b)
          .Case("-", a - b)
          .Case("*", a * b)
          .Case("/", a / b)
          .Case("%", rest != 0 && (rest < 0) != (b < 0)
                         ? rest + b
                         : std::copysign(rest, b))
          .Case("**", std::pow(a, b))
          .Case("maximum", std::isunordered(a, b) ? NAN : std::max(a, b))
          .Case("minimum", std::isunordered(a, b) ? NAN : std::min(a, b))
          .Case("fmax", std::fmax(a, b))
          .Case("fmin", std::fmin(a, b))
          .Default(std::nullopt);
  return result ? std::optional<Object>(*result) : std::nullopt;
}

/// A parameter may be a type or a word, so the two compare by their names.
static std::optional<std::string> getSpelling(const Object &object) {
  if (const auto *word = object.get<Word>())
    return word->text;
  if (const auto *type = object.get<Type>())
    return describe(*type);
  return std::nullopt;
}

static Object foldLists(Emitter &e, StringRef op, const Object &a,
                        const Object &b) {
  if (op == "+" && a.is<List>() && b.is<List>())
    return makeList(e, splice({a, b}));
  if (op != "*" || !a.is<List>())
    return e.error("lists can only be joined with '+', and repeated as in "
                   "'[x] * 4'");
  std::optional<int64_t> times =
      expectInteger(e, "the number of repeats", b, 0, kMaxUnrolling);
  if (!times)
    return nullptr;
  SmallVector<Object> items;
  for (int64_t time = 0; time < *times && std::ssize(items) <= kMaxUnrolling;
       ++time)
    llvm::append_range(items, a.getItems());
  return makeList(e, items);
}

/// The value of an i64 or a literal that is too small to make anything wrap.
static std::optional<int64_t> getSmallIndex(const Object &object) {
  const Tile *tile = object.get<Tile>();
  if (tile && !(*tile)->value.getType().isIndex())
    return std::nullopt;
  std::optional<int64_t> value = object.getInteger();
  return value && llvm::isInt<32>(*value) ? value : std::nullopt;
}

/// Static sizes are constants of i64, and unrolled loops do much arithmetic on
/// them. Building and folding an op for each step would give the same.
static std::optional<Object> foldIndices(Emitter &e, StringRef op,
                                         const Object &a, const Object &b) {
  std::optional<int64_t> left = getSmallIndex(a);
  std::optional<int64_t> right = left ? getSmallIndex(b) : std::nullopt;
  if (!right)
    return std::nullopt;
  if (std::optional<bool> truth = compare(op, *left, *right))
    return *truth;
  if (!llvm::is_contained<StringRef>(
          {"+", "-", "*", "/", "%", "maximum", "minimum"}, op))
    return std::nullopt;
  std::optional<int64_t> result =
      foldIntegers(e, op, *left, *right).getInteger();
  return result ? Object(std::make_shared<TileState>(e.getIndex(*result)))
                : Object();
}

std::optional<Object> language::foldBinary(Emitter &e, StringRef op,
                                           const Object &a, const Object &b) {
  bool isLogic = op == "&&" || op == "||";
  if (a.is<Integer>() && b.is<Integer>() && !isLogic)
    return foldIntegers(e, op, a.get<Integer>()->value,
                        b.get<Integer>()->value);
  if (op == "==" || op == "!=") {
    if (a.is<Type>() && b.is<Type>())
      return (*a.get<Type>() == *b.get<Type>()) == (op == "==");
    if (a.is<None>() || b.is<None>())
      return (a.is<None>() == b.is<None>()) == (op == "==");
    // Nor need a parameter that may be a word hold one.
    if ((getSpelling(a) || getSpelling(b)) &&
        !a.is<Closure, const Builtin *>() && !b.is<Closure, const Builtin *>())
      return (getSpelling(a) == getSpelling(b)) == (op == "==");
  }
  if (a.is<List>() || b.is<List>())
    return foldLists(e, op, a, b);
  if (isLogic) {
    std::optional<bool> left = a.getTruth();
    std::optional<bool> right = b.getTruth();
    if (!left || !right)
      return std::nullopt;
    return op == "&&" ? *left && *right : *left || *right;
  }
  if (getReal(a) && getReal(b))
    return failed(checkAsFloat(e, a)) || failed(checkAsFloat(e, b))
               ? Object()
               : foldReals(op, *getReal(a), *getReal(b));
  return foldIndices(e, op, a, b);
}
