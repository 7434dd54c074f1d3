//===- LanguageGenerator.cpp - Writes random .tile programs ---------------===//

#include "LanguagePrograms.h"
#include "Mutator.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace llvm;
using namespace tile::fuzz;

namespace {

/// An index of the program, and the axis of the arrays that it counts along.
struct Counter {
  bool isWhole() const { return lo == 0 && hi == size; }

  std::string name;
  /// The axis's size in a signature.
  std::string sizeName;
  int64_t size, lo, hi;
  /// What follows `in`.
  std::string range;
};
using Counters = SmallVector<const Counter *, 3>;

/// An expression of f32, whose values are integers up to `bound` in magnitude.
struct Term {
  std::string text;
  double bound;
};

class Generator {
public:
  explicit Generator(uint64_t seed) : random(seed) {}

  std::string run(StringRef arch);

private:
  int64_t draw(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  }
  bool chance(int percent) { return draw(0, 99) < percent; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[draw(0, std::ssize(choices) - 1)];
  }

  std::string addArgument(const Twine &type, const Twine &contents);
  std::string addTable(StringRef size, ArrayRef<int64_t> values);
  std::string addArray(StringRef type, const Counters &axes);
  Counter makeCounter(StringRef name, bool mayBeRagged);

  std::string makeIndex(const Counter &counter);
  Term makeRead(const Counters &axes);
  std::string makeMask(const Counters &axes, int depth);
  Term makeTerm(const Counters &axes, int depth);
  /// A term that a 16-bit float holds.
  Term makeOperand(const Counters &axes, StringRef type);
  /// Returns a variable that a loop along `k` has made.
  Term addLoop(const Counter &i, const Counter &j, const Counter &k,
               bool isCausal);
  void addOutput(const Counter &i, const Counter &j, const Term &value);

  std::mt19937_64 random;
  SmallVector<std::string> parameters;
  std::string header;
  std::string body;
  int variables = 0;
};

} // namespace

std::string Generator::addArgument(const Twine &type, const Twine &contents) {
  std::string name = "a" + std::to_string(parameters.size());
  parameters.push_back((name + ": " + type).str());
  header += ("// argument: " + contents + "\n").str();
  return name;
}

std::string Generator::addTable(StringRef size, ArrayRef<int64_t> values) {
  return addArgument(
      "i32[" + size + "]",
      formatv("{0} = {1:$[ ]}", values.size(), iterator_range(values)));
}

std::string Generator::addArray(StringRef type, const Counters &axes) {
  SmallVector<std::string> names;
  SmallVector<std::string> extents;
  for (const Counter *axis : axes) {
    names.push_back(axis->sizeName);
    extents.push_back(formatv("{0}:{1}..{2}", axis->size, axis->lo, axis->hi));
  }
  return addArgument(type + "[" + join(names, ", ") + "]", join(extents, " "));
}

Counter Generator::makeCounter(StringRef name, bool mayBeRagged) {
  int64_t size = chance(5) ? 0 : chance(30) ? 8 * draw(1, 5) : draw(1, 37);
  Counter counter{name.str(), chance(25) ? std::to_string(size) : name.upper(),
                  size, 0, size};
  std::string span = "0.." + counter.sizeName;
  if (chance(65)) {
    counter.lo = chance(50) ? 0 : draw(0, size / 2);
    counter.hi = draw((counter.lo + size) / 2, size);
    std::string lo = std::to_string(counter.lo);
    std::string hi = std::to_string(counter.hi);
    if (mayBeRagged && chance(40)) {
      int64_t middle = draw(counter.lo, counter.hi);
      std::string starts =
          addTable("G + 1", {counter.lo, middle, middle, counter.hi});
      counter.range = formatv("tiles({0}[g]..{0}[g + 1])", starts);
      return counter;
    }
    if (chance(40))
      hi = addArgument("i64", "= " + hi);
    else if (chance(60))
      hi = addTable("1", counter.hi) + "[0]";
    span = lo + ".." + hi;
  }
  // An array always gives the size.
  addArray("f32", {&counter});
  counter.range =
      formatv(chance(15) ? "reversed(tiles({0}))" : "tiles({0})", span);
  return counter;
}

/// Within the range it names no NaN, and behind it only NaN.
std::string Generator::makeIndex(const Counter &counter) {
  const std::string &name = counter.name;
  if (chance(60))
    return name;
  if (chance(35)) {
    SmallVector<int64_t> rows;
    for (int64_t row = 0; row < counter.size; ++row)
      rows.push_back(row >= counter.lo && row < counter.hi
                         ? (chance(10) ? -1 : draw(counter.lo, counter.hi - 1))
                         : row);
    return addTable(counter.sizeName, rows) + "[" + name + "]";
  }
  if (counter.isWhole() && chance(50))
    return formatv("{0} * {1} + {2}", name, draw(1, 2), draw(-3, 3));
  if (chance(30))
    return formatv("{0} - {1}", counter.lo + counter.hi - 1, name);
  return formatv("({0} - {1}) {2} {3} + {1}", name, counter.lo,
                 pick({"/", "%"}), pick({2, 3, 16, 64}));
}

Term Generator::makeRead(const Counters &axes) {
  bool isTransposed = axes.size() == 2 && chance(30);
  Counters stored = isTransposed ? Counters(reverse(axes)) : axes;
  std::string array = addArray(pick({"f16", "bf16", "f32"}), stored);
  auto indices = map_to_vector(
      stored, [&](const Counter *axis) { return makeIndex(*axis); });
  return {formatv("f32({0}[{1}]{2})", array, join(indices, ", "),
                  isTransposed ? ".T" : ""),
          4};
}

static std::string getIndices(const Counters &axes, size_t axis) {
  if (axes.size() == 1)
    return axes[0]->name;
  return axes[axis]->name + (axis == 0 ? "[:, None]" : "[None, :]");
}

std::string Generator::makeMask(const Counters &axes, int depth) {
  StringRef comparison = pick({"<", "<=", ">", ">=", "==", "!="});
  if (chance(50))
    return formatv("{0} {1} {2}", makeTerm(axes, depth - 1).text, comparison,
                   draw(-1, 1));
  return formatv("{0} * {1} {2} {3} + {4}", getIndices(axes, 0),
                 pick({1, 1, 2, -1}), comparison,
                 axes.size() == 2 ? getIndices(axes, 1) : "9", draw(-5, 5));
}

Term Generator::makeTerm(const Counters &axes, int depth) {
  if (depth <= 0 || chance(25))
    return makeRead(axes);
  Term first = makeTerm(axes, depth - 1);
  Term second = {std::to_string(draw(-3, 3)), 3};
  size_t axis = draw(0, std::ssize(axes) - 1);
  if (chance(20)) {
    second = {"f32(" + getIndices(axes, axis) + " % 5)", 4};
  } else if (axes.size() == 2 && chance(30)) {
    second = makeTerm({axes[axis]}, depth - 1);
    second.text += axis == 0 ? "[:, None]" : "[None, :]";
  } else if (chance(50)) {
    second = makeTerm(axes, depth - 1);
  }
  double larger = std::max(first.bound, second.bound);
  switch (draw(0, 3)) {
  case 0:
    return {formatv("where({0}, {1}, {2})", makeMask(axes, depth), first.text,
                    second.text),
            larger};
  case 1:
    return {formatv("{0}({1}, {2})", pick({"maximum", "minimum"}), first.text,
                    second.text),
            larger};
  case 2:
    if (first.bound * second.bound <= 64)
      return {"(" + first.text + " * " + second.text + ")",
              first.bound * second.bound};
    [[fallthrough]];
  default:
    return {"(" + first.text + pick({" + ", " - "}) + second.text + ")",
            first.bound + second.bound};
  }
}

Term Generator::makeOperand(const Counters &axes, StringRef type) {
  // A plain read is what becomes a buffer.
  if (chance(50)) {
    std::string array = addArray(type, axes);
    return {formatv("{0}[{1}, {2}]", array, makeIndex(*axes[0]),
                    makeIndex(*axes[1])),
            4};
  }
  Term term = makeTerm(axes, 1);
  return {type.str() + "(" + term.text + ")", term.bound};
}

Term Generator::addLoop(const Counter &i, const Counter &j, const Counter &k,
                        bool isCausal) {
  std::string name = "v" + std::to_string(variables++);
  // How far `i.end` reaches depends on the tiles, so a mask must end the loop.
  std::string seen = isCausal     ? "k[None, :] <= i[:, None]"
                     : chance(30) ? makeMask({&i, &k}, 1)
                                  : "";
  auto hide = [&](const std::string &text, StringRef with) {
    return seen.empty()
               ? text
               : formatv("where({0}, {1}, {2})", seen, text, with).str();
  };
  auto loop = [&](const Twine &start, const Twine &step) {
    StringRef hints = pick({"", "", " with(stages = 1)", " with(stages = 3)"});
    body += ("    " + start + "\n    for k in " + k.range + hints +
             " {\n      " + step + "\n    }\n")
                .str();
  };
  double trips = std::max<double>(1, static_cast<double>(k.size));

  if (chance(50)) {
    StringRef type = pick({"f16", "f16", "bf16"});
    Term a = makeOperand({&i, &k}, type);
    bool isTransposed = chance(50);
    Term b =
        makeOperand(isTransposed ? Counters{&j, &k} : Counters{&k, &j}, type);
    b.text += isTransposed ? ".T" : "";
    std::string product =
        seen.empty() || chance(50)
            ? hide(a.text, "0") + " @ " + b.text
            : formatv("matmul({0}, {1}, where = {2})", a.text, b.text, seen)
                  .str();
    loop("var " + name + " = zeros(i, j);", name + " += " + product + ";");
    return {name, a.bound * b.bound * trips};
  }
  Term term = makeTerm({&i, &k}, 2);
  if (chance(30)) {
    // An online softmax, whose weights are powers of two.
    loop(formatv("var {0}_top, {0} = full(-4, i), zeros(i);", name),
         formatv(
             "let x = {1};\n      let top = maximum({0}_top, x.max(1));\n      "
             "{0} = {0} * exp2({0}_top - top) + exp2(x - top[:, "
             "None]).sum(1);\n      {0}_top = top;",
             name, hide("clip(" + term.text + ", -4, 4)", "-inf")));
    return {"rint(" + name + " * 256)[:, None]", 256 * trips};
  }
  std::string start = "var " + name + " = zeros(i);";
  if (chance(50)) {
    StringRef kind = pick({"max", "min"});
    loop(start, formatv("{0} = {1}imum({0}, {2}.{1}(1));", name, kind,
                        hide(term.text, "0")));
  } else {
    loop(start,
         name + " += " + hide(term.text, "0") +
             pick({".sum(1);", ".reduce(1, fn(a, b) { return a + b; });"}));
  }
  return {name + "[:, None]", term.bound * trips};
}

void Generator::addOutput(const Counter &i, const Counter &j,
                          const Term &value) {
  constexpr double exact = 1 << 24;
  // Unlike a gather's, these indices never repeat.
  auto place = [&](const Counter &counter) {
    return chance(75) ? counter.name
                      : std::to_string(counter.lo + counter.hi - 1) + " - " +
                            counter.name;
  };
  if (chance(30) &&
      value.bound * static_cast<double>(i.size * j.size + 1) < exact) {
    size_t axis = draw(0, 1);
    const Counter &kept = axis == 0 ? j : i;
    body +=
        formatv("    atomic {0}[{1}] += {2}.sum({3});\n",
                addArray("f32", {&kept}), makeIndex(kept), value.text, axis);
    return;
  }
  bool isTransposed = chance(25);
  const Counter &rows = isTransposed ? j : i;
  const Counter &columns = isTransposed ? i : j;
  body +=
      formatv("    {0}[{1}, {2}] {3} {4}{5};\n",
              addArray("f32", {&rows, &columns}), place(rows), place(columns),
              pick({"=", "=", "+="}), value.text, isTransposed ? ".T" : "");
}

std::string Generator::run(StringRef arch) {
  Counter i = makeCounter("i", /*mayBeRagged=*/true);
  Counter j = makeCounter("j", /*mayBeRagged=*/false);
  Counter k = makeCounter("k", /*mayBeRagged=*/false);
  bool isRagged = StringRef(i.range).contains("[g]");
  bool isCausal = chance(25);
  if (isCausal) {
    k = i;
    k.name = "k";
    k.range = formatv("tiles({0}..i.end)", i.lo);
  }
  Term result = makeTerm({&i, &j}, 1);
  for (int64_t loops = draw(1, 2); loops > 0; --loops) {
    Term carried = addLoop(i, j, k, isCausal);
    result = {"(" + result.text + " + " + carried.text + ")",
              result.bound + carried.bound};
  }
  for (int64_t outputs = draw(1, 2); outputs > 0; --outputs)
    addOutput(i, j, result);

  std::string text = "// arch: " + arch.str() + "\n";
  for (int choice = 0; choice < 2; ++choice) {
    text += "// tiles:";
    for (StringRef name : {"i", "j", "k"})
      text += formatv(" {0}={1}", name,
                      pick({"auto", "16", "16", "32", "64", "8", "24", "5"}));
    text += "\n";
  }
  return text + header +
         formatv("{0}kernel random({1}) {{\n  grid {2}i in {3}, j in {4} "
                 "{{\n{5}  }\n}\n",
                 chance(25) ? "fastmath " : "",
                 join(parameters, ",\n              "),
                 isRagged ? "g in 0..G, " : "", i.range, j.range, body)
             .str();
}

std::string tile::fuzz::generateLanguageProgram(uint64_t seed, StringRef arch) {
  return Generator(seed).run(arch);
}

std::string tile::fuzz::mutateLanguage(StringRef program, uint64_t seed,
                                       StringRef arch) {
  static constexpr StringLiteral strangers[] = {"0",
                                                "-1",
                                                "3",
                                                "1e30",
                                                "4194305",
                                                "9223372036854775807",
                                                "None",
                                                "true",
                                                "inf",
                                                "\"fast\"",
                                                "f16",
                                                "i4",
                                                "i64",
                                                "bool",
                                                "e4m3",
                                                "f64",
                                                "[]",
                                                "[i, j]",
                                                "i.end",
                                                "0..4",
                                                "tiles(8)",
                                                "zeros(4, 4)",
                                                "shared(f16, 16, 16)",
                                                "fn(x) { return x; }"};
  auto isWord = [](char c) { return isAlnum(c) || c == '_'; };
  SmallVector<std::string> pieces;
  SmallVector<size_t> words;
  SmallVector<size_t> symbols;
  for (StringRef rest = program; !rest.empty();
       rest = rest.substr(pieces.back().size())) {
    bool isComment = rest.starts_with("//");
    if (!isComment && !isSpace(rest[0]))
      (isWord(rest[0]) ? words : symbols).push_back(pieces.size());
    pieces.emplace_back(isComment         ? rest.split('\n').first
                        : isWord(rest[0]) ? rest.take_while(isWord)
                                          : rest.take_front());
  }

  std::mt19937_64 random(seed);
  auto pick = [&](const auto &choices) {
    return choices[random() % std::size(choices)];
  };
  for (uint64_t changes = 1 + (random() % 2);
       changes > 0 && !words.empty() && !symbols.empty(); --changes) {
    // Most changes keep the syntax, so that the mutant reaches the builder.
    uint64_t kind = random() % 10;
    if (kind < 4)
      pieces[pick(words)] = pick(strangers);
    else if (kind < 7)
      pieces[pick(words)] = pieces[pick(words)];
    else if (kind < 9)
      pieces[pick(words)] += pick(std::array{".T", "[:, None]", "[0]", ".sum()",
                                             " / 2", " @ i", ".shape", " < 1"});
    else
      pieces[pick(symbols)] = random() % 2 ? pieces[pick(symbols)] : "";
  }
  return (kArchComment + arch + "\n" + join(pieces, "")).str();
}
