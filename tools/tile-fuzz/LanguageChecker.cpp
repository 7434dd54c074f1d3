//===- LanguageChecker.cpp - Runs a random .tile program ------------------===//

#include "LanguagePrograms.h"
#include "tile/Language/Parameters.h"
#include "tile/Runner/Arrays.h"
#include "tile/Runner/Run.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace tile;
using namespace tile::fuzz;

/// The rest of each line that starts with that comment.
static SmallVector<StringRef> findLines(StringRef program, StringRef key) {
  SmallVector<StringRef> lines;
  for (StringRef line : split(program, '\n'))
    if (line.consume_front(("// " + key + ":").str()))
      lines.push_back(line.trim());
  return lines;
}

static SmallVector<StringRef> getWords(StringRef text) {
  SmallVector<StringRef> words;
  SplitString(text, words);
  return words;
}

static int64_t toInteger(StringRef text, int64_t otherwise = 0) {
  int64_t value = 0;
  return to_integer(text, value, 10) ? value : otherwise;
}

static Result<Array>
makeArgument(StringRef line, const plan::ArgumentType &type, size_t number) {
  SmallVector<StringRef> axes = getWords(line.split('=').first);
  SmallVector<StringRef> values = getWords(line.split('=').second);
  std::vector<int64_t> shape;
  for (StringRef axis : axes)
    shape.push_back(toInteger(axis.split(':').first));
  Result<Array> array = Array::create(type.element, shape);
  if (!array)
    return array;
  array->fillRandomIntegers(number, -4, 4);
  for (int64_t position = 0; position < array->getNumElements(); ++position) {
    if (position < std::ssize(values))
      array->setReal(position,
                     static_cast<double>(toInteger(values[position])));
    for (auto [axis, size, stride] :
         zip_equal(axes, shape, array->getStrides())) {
      auto [lo, hi] = axis.split(':').second.split("..");
      int64_t index = position / stride % size;
      if (index < toInteger(lo) || index >= toInteger(hi, size))
        array->setReal(position, NAN);
    }
  }
  if (!type.isBuffer)
    return array;
  if (shape.size() != type.sizes.size())
    return tile::Error{formatv("argument {0} has another rank", number)};
  // Most rows are aligned, and all have poison behind them.
  std::optional<int64_t> pitch;
  if (shape.size() > 1)
    pitch = number % 4 == 3 ? shape.back() + 1 : (shape.back() / 8 * 8) + 8;
  return placeArgument(*array, type, {chooseStrides(type, shape, pitch), 0, 64},
                       number);
}

bool fuzz::isLanguageProgram(StringRef program) {
  return !findLines(program, "tiles").empty();
}

Verdict fuzz::checkLanguageProgram(const std::string &program,
                                   const CheckOptions &options) {
  Source source = {
      program, "program.tile", {{"i", "1"}, {"j", "1"}, {"k", "1"}}};
  Result<plan::Entry> signature = readSignature(source);
  if (!signature)
    return {Outcome::Invalid, signature.error().message};
  std::vector<Array> inputs;
  SmallVector<StringRef> lines = findLines(program, "argument");
  for (auto [line, type] : zip(lines, signature->arguments)) {
    Result<Array> array = makeArgument(line, type, inputs.size());
    if (!array)
      return {Outcome::Invalid, array.error().message};
    inputs.push_back(*array);
  }
  Result<std::vector<Array>> expected = cloneArguments(inputs);
  if (Status status =
          expected ? runOnReference(source, {}, *expected) : expected.error();
      !status)
    return {Outcome::Invalid, status.error().message};

  // An empty name stands for the interpreter.
  std::vector<std::string> platforms = {""};
  if (options.device != DeviceKind::Reference && options.forcesArchs)
    append_range(platforms, options.archs);
  else if (options.device != DeviceKind::Reference)
    append_range(platforms, map_range(findLines(program, "arch"),
                                      std::mem_fn(&StringRef::str)));
  for (auto [number, choice] : enumerate(findLines(program, "tiles"))) {
    for (StringRef definition : getWords(choice))
      if (Status status =
              parseParameterDefinition(definition, source.parameters);
          !status)
        return {Outcome::Invalid, status.error().message};
    for (const std::string &arch : platforms) {
      Result<std::vector<Array>> actual = cloneArguments(inputs);
      if (!actual)
        return {Outcome::Invalid, actual.error().message};
      Verdict verdict =
          runAndCompare(source, arch, options, *actual, *expected);
      if (verdict.outcome != Outcome::Passed) {
        verdict.message += formatv("\nwith {0}, on {1}", choice,
                                   arch.empty() ? "the interpreter" : arch);
        return verdict;
      }
    }
  }
  return {};
}
