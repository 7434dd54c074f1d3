//===- Mutator.cpp - Damages programs, as a careless edit might -----------===//

#include "Mutator.h"

#include "tile/Compiler/Compiler.h"
#include "tile/Language/Language.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace llvm;
using namespace tile;
using namespace tile::fuzz;

constexpr StringLiteral kNumbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "5",
                                      "8",
                                      "16",
                                      "17",
                                      "32",
                                      "64",
                                      "100",
                                      "257",
                                      "-1",
                                      "?",
                                      "65536",
                                      "2147483647",
                                      "4294967296",
                                      "9223372036854775807",
                                      "-9223372036854775808"};

/// Words that can stand for one another.
constexpr StringLiteral kFamilies[] = {
    "f8E4M3FN f8E5M2 f16 bf16 f32 f64 tf32 f128",
    "i1 i4 i8 i16 i32 i64 i7 ui8 si32 index f32",
    "tile.shared tile.tmem",
    "fma mma wgmma tcgen05 cp_async tma registers",
    "transpose_a transpose_b",
    "add mul maximumf minnumf maxsi minui and",
    "arith.addi arith.subi arith.muli arith.divsi arith.remui arith.ceildivsi",
    "arith.addi arith.floordivsi arith.shli arith.shrsi",
    "arith.addi arith.minsi arith.maxui arith.xori",
    "arith.addf arith.mulf arith.divf arith.remf arith.maximumf math.powf",
    "tile.stages tile.split tile.align tile.multiple_of tile.at_most"};

/// Text that can follow a word, at least in some places.
constexpr std::pair<StringLiteral, StringLiteral> kAdditions[] = {
    {"tile.gemm", " via fma"},   {"tile.gemm", " via mma"},
    {"tile.gemm", " via wgmma"}, {"tile.gemm", " via tcgen05"},
    {"tile.copy", " via tma"},   {"tile.copy", " via cp_async"},
    {"}", " {tile.stages = 3}"}, {"}", " {tile.stages = 32}"},
    {"}", " {tile.split = 3}"}};

namespace {

class Mutator {
public:
  Mutator(StringRef program, uint64_t seed);
  void change();
  std::string str() const;

private:
  using Line = std::vector<std::string>;

  size_t below(size_t count) { return random() % count; }
  /// A token that `wanted` accepts, or null if some tries find none.
  std::string *findToken(function_ref<bool(StringRef)> wanted);
  /// Everywhere, the change tends to keep the types consistent.
  void replace(std::string &token, StringRef by, bool everywhere);
  void changeWord();
  void changeValue();
  void changeLines();
  void addWords();

  std::mt19937_64 random;
  std::vector<Line> lines;
};

} // namespace

/// A name, a number or one other character. A shape's 'x' stands alone.
static size_t getTokenLength(StringRef text) {
  if (isDigit(text[0]))
    return text.take_while(isDigit).size();
  if (text[0] == 'x' || (!isAlpha(text[0]) && text[0] != '%'))
    return 1;
  return 1 + text.drop_front()
                 .take_while(
                     [](char c) { return isAlnum(c) || c == '_' || c == '.'; })
                 .size();
}

Mutator::Mutator(StringRef program, uint64_t seed) : random(seed) {
  for (StringRef text : split(program, '\n')) {
    if (text.trim().empty() || text.ltrim().starts_with("//"))
      continue;
    Line &line = lines.emplace_back();
    for (; !text.empty(); text = text.drop_front(line.back().size()))
      line.emplace_back(text.take_front(getTokenLength(text)));
  }
}

std::string *Mutator::findToken(function_ref<bool(StringRef)> wanted) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    Line &line = lines[below(lines.size())];
    std::string &token = line[below(line.size())];
    if (wanted(token))
      return &token;
  }
  return nullptr;
}

void Mutator::replace(std::string &token, StringRef by, bool everywhere) {
  const std::string old = std::exchange(token, by.str());
  if (everywhere)
    for (Line &line : lines)
      std::ranges::replace(line, old, by.str());
}

void Mutator::changeWord() {
  bool everywhere = below(3) > 0;
  if (below(2)) {
    if (std::string *number = findToken(
            [](StringRef token) { return isDigit(token[0]) || token == "?"; }))
      replace(*number, kNumbers[below(std::size(kNumbers))], everywhere);
    return;
  }
  auto family = to_vector(
      split(kFamilies[below(below(2) ? 2 : std::size(kFamilies))], ' '));
  if (std::string *word = findToken(
          [&](StringRef token) { return is_contained(family, token); }))
    replace(*word, family[below(family.size())], everywhere);
}

/// Uses another value. Those of one line often have one type.
void Mutator::changeValue() {
  auto isValue = [](StringRef token) { return token.starts_with("%"); };
  SmallVector<std::string *> values;
  for (std::string &token : lines[below(lines.size())])
    if (isValue(token))
      values.push_back(&token);
  std::string *other = findToken(isValue);
  if (values.size() < 2)
    return;
  auto pickOperand = [&] { return values[1 + below(values.size() - 1)]; };
  std::string *operand = pickOperand();
  *operand = other && below(2) ? *other : *pickOperand();
}

void Mutator::changeLines() {
  size_t place = below(lines.size());
  Line line = lines[place];
  size_t choice = below(3);
  if (choice > 0 && lines.size() > 1)
    lines.erase(lines.begin() + place);
  if (choice < 2)
    lines.insert(lines.begin() +
                     std::min(lines.size(),
                              place - std::min(place, size_t{4}) + below(9)),
                 line);
}

/// Before the types of a line, or else at its end.
void Mutator::addWords() {
  auto [word, addition] = kAdditions[below(std::size(kAdditions))];
  SmallVector<Line *> candidates;
  for (Line &line : lines)
    if (is_contained(line, word))
      candidates.push_back(&line);
  if (candidates.empty())
    return;
  Line &line = *candidates[below(candidates.size())];
  line.insert(find(line, ":"), addition.str() + " ");
}

void Mutator::change() {
  if (lines.empty())
    return;
  switch (below(8)) {
  case 0:
    return changeLines();
  case 1:
    return addWords();
  case 2:
  case 3:
    return changeValue();
  default:
    return changeWord();
  }
}

std::string Mutator::str() const {
  std::string text;
  for (const Line &line : lines)
    text += join(line, "") + '\n';
  return text;
}

std::string fuzz::mutate(StringRef program, uint64_t seed, StringRef arch) {
  Mutator mutator(program, seed);
  const std::string original = mutator.str();
  for (int attempt = 0; attempt < 20 && mutator.str() == original; ++attempt)
    mutator.change();
  if (seed % 3 == 0)
    mutator.change();
  return (kArchComment + arch + "\n" + mutator.str()).str();
}

Verdict fuzz::compileMutant(const std::string &mutant) {
  StringRef arch =
      StringRef(mutant).split('\n').first.substr(kArchComment.size());
  Result<Compilation> compiled =
      compile({mutant, "mutant.mlir"}, {.arch = arch.str()});
  if (compiled)
    return {};
  StringRef message = compiled.error().message;
  bool speaksOfMlir =
      language::isLanguage(mutant) &&
      llvm::any_of(std::array{"internal error", "' op ", "tensor<", "memref",
                              "subview", "combiner", "this gemm", "f8E4M3FN",
                              "f8E5M2", "'arith.", "'math.", "'scf.", "'tile."},
                   [&](StringRef word) { return message.contains(word); });
  if (message.starts_with("mutant.mlir:") && !speaksOfMlir)
    return {Outcome::Passed, std::string(kRefused)};
  return {Outcome::CompileError, compiled.error().message};
}
