//===- Parameters.cpp - Named parameters of a kernel file -----------------===//

#include "tile/Language/Parameters.h"

#include "ParameterExpression.h"
#include "tile/Language/Limits.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using tile::KernelTemplate;
using tile::LineReader;
using tile::ParameterDeclaration;
using tile::ParameterScope;
using tile::ParameterValue;
using tile::ParameterValues;
using tile::Result;
using tile::Status;

constexpr size_t kMaxCombinations = 100000;
constexpr size_t kMaxRepeatedLines = 1000000;

static StringRef dropByteOrderMark(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

/// Takes the first line off `text`, with its end.
static StringRef takeLine(StringRef &text) {
  size_t end = text.find('\n');
  StringRef line = end == StringRef::npos ? text : text.take_front(end + 1);
  text = text.drop_front(line.size());
  return line;
}

/// No line of MLIR starts like this.
static bool isDirective(StringRef line) {
  line = line.ltrim();
  return line.consume_front("$") && !line.empty() && isAlpha(line[0]);
}

static tile::Error locate(const LineReader::Failure &failure, StringRef text,
                          StringRef name) {
  StringRef before = text.take_front(failure.place - text.data());
  StringRef start = before.substr(before.rfind('\n') + 1);
  return {formatv("{0}:{1}:{2}: error: {3}", name, before.count('\n') + 1,
                  start.size() + 1, failure.message)};
}

/// An integer parameter may also be `?`, the size that is not known yet.
static bool suits(StringRef value, const ParameterDeclaration &parameter) {
  auto isSize = [](StringRef spelling) {
    return spelling == "?" ||
           std::holds_alternative<int64_t>(tile::parseParameterValue(spelling));
  };
  return !isSize(parameter.defaultValue) || isSize(value);
}

/// Reads what follows `$param`.
static ParameterDeclaration readDeclaration(LineReader &reader) {
  ParameterDeclaration parameter;
  parameter.name = reader.readName();
  reader.expect("=");
  parameter.defaultValue = reader.readLiteral();
  if (reader.accept("in")) {
    reader.expect("[");
    do {
      const char *place = reader.getPlace();
      parameter.candidates.emplace_back(reader.readLiteral());
      if (!suits(parameter.candidates.back(), parameter))
        reader.fail(place, "expected an integer, like the default");
    } while (reader.accept(","));
    reader.expect("]");
  }
  reader.expectEnd();
  return parameter;
}

/// The place of the first `${`, or of a comment that comes before it.
static size_t findSubstitution(StringRef line, bool &isInString) {
  for (size_t i = 0; i < line.size(); ++i) {
    StringRef next = line.drop_front(i);
    if (next.starts_with("${") || (!isInString && next.starts_with("//")))
      return i;
    if (next[0] == '"')
      isInString = !isInString;
    else if (isInString && next[0] == '\\')
      ++i;
  }
  return StringRef::npos;
}

namespace {

/// One pass over a file, with one value for each parameter.
class Expander {
public:
  explicit Expander(const ParameterValues &values) : values(values) {}

  std::optional<LineReader::Failure> run(StringRef text);

  std::string output;
  /// The failure is a `$require` that does not hold.
  bool breaksRequirement = false;

private:
  /// A `$repeat` of several lines.
  struct Loop {
    int64_t count;
    /// The text after the `$repeat`.
    StringRef body;
    /// Where its counter is in `names`. The later ones last for one round.
    size_t counter;
  };

  /// An `$if` or a loop whose `$end` is still to come.
  struct Conditional {
    const char *place;
    /// The present branch is kept.
    bool isActive;
    /// No later branch is.
    bool isSettled;
    bool hasElse = false;
    std::optional<Loop> loop = std::nullopt;
  };

  bool isActive() const { return open.empty() || open.back().isActive; }
  void runDirective(LineReader &reader);
  void runConditional(StringRef keyword, LineReader &reader, const char *place);
  void runRequire(LineReader &reader, const char *place);
  void define(StringRef name, ParameterValue value, LineReader &reader,
              const char *place);
  void runRepeat(LineReader &reader, const char *place);
  /// Returns false if that was the last round.
  bool startNextRound(const Loop &loop);
  void forgetNamesFrom(size_t first);
  void checkSize(LineReader &reader, const char *place) const;
  std::optional<LineReader::Failure> substitute(StringRef line,
                                                bool keepsComment = true);

  const ParameterValues &values;
  ParameterScope scope;
  /// The names in `scope`, oldest first.
  SmallVector<std::string> names;
  SmallVector<Conditional> open;
  StringRef unread;
  /// How many loops are past their first round. What they repeat goes on the
  /// line of the `$end`, so that all lines keep their numbers.
  int repeating = 0;
};

} // namespace

std::optional<LineReader::Failure> Expander::run(StringRef text) {
  size_t repeatedLines = 0;
  for (unread = text; !unread.empty();) {
    StringRef line = takeLine(unread);
    StringRef content = line.rtrim("\r\n");
    if (repeating && ++repeatedLines > kMaxRepeatedLines)
      return LineReader::Failure{
          line.begin(), formatv("loops repeat more lines than the limit of {0}",
                                kMaxRepeatedLines)};
    if (isDirective(content)) {
      LineReader reader(content, scope);
      runDirective(reader);
      if (reader.getFailure())
        return reader.getFailure();
    } else if (isActive()) {
      output += repeating ? " " : "";
      if (auto failure = substitute(repeating ? content.ltrim() : content,
                                    /*keepsComment=*/!repeating))
        return failure;
    }
    if (!repeating)
      output += line.drop_front(content.size());
  }
  if (!open.empty())
    return LineReader::Failure{open.back().place,
                               open.back().loop ? "'$repeat' has no '$end'"
                                                : "'$if' has no '$end'"};
  return std::nullopt;
}

void Expander::runDirective(LineReader &reader) {
  const char *place = reader.getPlace();
  reader.expect("$");
  StringRef keyword = reader.readName();
  if (is_contained({"if", "elif", "else", "end"}, keyword)) {
    runConditional(keyword, reader, place);
  } else if (keyword == "repeat") {
    runRepeat(reader, place);
  } else if (keyword == "param") {
    if (!open.empty())
      reader.fail(place, "a parameter cannot be declared inside '$" +
                             Twine(open.back().loop ? "repeat'" : "if'"));
    ParameterDeclaration parameter = readDeclaration(reader);
    auto given = values.find(parameter.name);
    StringRef value =
        given == values.end() ? parameter.defaultValue : given->second;
    if (!suits(value, parameter))
      reader.fail(place, "parameter '" + parameter.name +
                             "' takes an integer, not '" + value + "'");
    define(parameter.name, tile::parseParameterValue(value), reader, place);
  } else if (!is_contained({"let", "require"}, keyword)) {
    reader.fail(
        place,
        "unknown directive '$" + keyword +
            "'; the known ones are $param, $let, $require, $repeat, $if, "
            "$elif, $else and $end");
  } else if (isActive() && keyword == "require") {
    runRequire(reader, place);
  } else if (isActive()) {
    StringRef name = reader.readName();
    reader.expect("=");
    define(name, reader.readExpression(), reader, place);
    reader.expectEnd();
  }
}

void Expander::runConditional(StringRef keyword, LineReader &reader,
                              const char *place) {
  if (keyword == "if")
    open.push_back({place, /*isActive=*/false, /*isSettled=*/!isActive()});
  if (open.empty() || (open.back().loop && keyword != "end")) {
    reader.fail(place, "'$" + keyword + "' has no '$if'");
    return;
  }
  if (keyword == "end") {
    if (const auto &loop = open.back().loop; !loop || !startNextRound(*loop))
      open.pop_back();
    reader.expectEnd();
    checkSize(reader, place);
    return;
  }
  Conditional &conditional = open.back();
  if (conditional.hasElse)
    reader.fail(place, "'$" + keyword + "' comes after '$else'");
  conditional.hasElse = keyword == "else";
  conditional.isActive =
      !conditional.isSettled && (conditional.hasElse || reader.readCondition());
  if (!conditional.isSettled || conditional.hasElse)
    reader.expectEnd();
  conditional.isSettled |= conditional.isActive;
}

void Expander::runRequire(LineReader &reader, const char *place) {
  const char *start = reader.getPlace();
  bool holds = reader.readCondition();
  std::string reason = StringRef(start, reader.getPlace() - start).trim().str();
  if (reader.accept(","))
    reason = tile::toString(reader.readExpression());
  reader.expectEnd();
  if (holds || reader.getFailure())
    return;
  breaksRequirement = true;
  reader.fail(place, "the parameters break a requirement: " + reason);
}

void Expander::runRepeat(LineReader &reader, const char *place) {
  StringRef name = reader.readName();
  reader.expect("to");
  int64_t count = reader.readInteger(/*isUsed=*/isActive());
  Loop loop{count, unread, names.size()};
  if (count > 0)
    define(name, 0, reader, place);
  if (!reader.accept(":")) {
    reader.expectEnd();
    open.push_back({place, /*isActive=*/count > 0, /*isSettled=*/true,
                    /*hasElse=*/false, loop});
    return;
  }
  output += repeating ? " " : "";
  for (int64_t index = 0; index < count && !reader.getFailure(); ++index) {
    scope[name] = index;
    if (auto failure = substitute(reader.getRest(), /*keepsComment=*/false))
      reader.fail(failure->place, failure->message);
    output += ' ';
    checkSize(reader, place);
  }
  forgetNamesFrom(loop.counter);
}

bool Expander::startNextRound(const Loop &loop) {
  if (loop.count > 1) {
    forgetNamesFrom(loop.counter + 1);
    int64_t round = ++std::get<int64_t>(scope[names.back()]);
    if (round < loop.count) {
      repeating += round == 1;
      unread = loop.body;
      return true;
    }
    --repeating;
  }
  forgetNamesFrom(loop.counter);
  return false;
}

void Expander::forgetNamesFrom(size_t first) {
  while (names.size() > first)
    scope.erase(names.pop_back_val());
}

void Expander::checkSize(LineReader &reader, const char *place) const {
  if (output.size() > tile::kMaxSourceBytes)
    reader.fail(place, "the expanded program is larger than the limit of " +
                           Twine(tile::kMaxSourceMebibytes) + " MiB");
}

void Expander::define(StringRef name, ParameterValue value, LineReader &reader,
                      const char *place) {
  if (scope.try_emplace(name, std::move(value)).second)
    names.emplace_back(name);
  else
    reader.fail(place, "'" + name + "' is already defined");
}

std::optional<LineReader::Failure> Expander::substitute(StringRef line,
                                                        bool keepsComment) {
  bool isInString = false;
  while (true) {
    size_t start = findSubstitution(line, isInString);
    output += line.take_front(start);
    if (StringRef rest = line.substr(start); !rest.starts_with("${")) {
      output += keepsComment ? rest : "";
      return std::nullopt;
    }
    LineReader reader(line.drop_front(start), scope);
    reader.expect("${");
    output += tile::toString(reader.readExpression());
    reader.expect("}");
    checkSize(reader, line.data() + start);
    if (reader.getFailure())
      return reader.getFailure();
    line = reader.getRest();
  }
}

static Status checkValues(const ParameterValues &values,
                          ArrayRef<ParameterDeclaration> parameters,
                          StringRef file) {
  auto names = map_range(parameters, [](const ParameterDeclaration &parameter) {
    return StringRef(parameter.name);
  });
  for (const auto &[name, value] : values) {
    if (!is_contained(names, name))
      return tile::Error{
          formatv("{0}: error: no parameter is named '{1}'; the file has {2}",
                  file, name, names.empty() ? "none" : join(names, ", "))};
    if (StringRef(value).find_first_of("\r\n") != StringRef::npos)
      return tile::Error{formatv(
          "{0}: error: the value of '{1}' has a line break", file, name)};
  }
  return {};
}

Result<KernelTemplate> KernelTemplate::parse(StringRef text, StringRef name) {
  if (text.size() > kMaxSourceBytes)
    return tile::Error{
        formatv("{0}: error: the program is larger than the limit of {1} MiB",
                name, kMaxSourceMebibytes)};
  KernelTemplate kernel(text, name);
  bool isBytecode = text.starts_with("ML\xEFR");
  if (isBytecode)
    return kernel;

  text = dropByteOrderMark(text);
  ParameterScope noNames;
  for (StringRef rest = text; !rest.empty();) {
    StringRef line = takeLine(rest).rtrim("\r\n");
    if (!isDirective(line))
      continue;
    kernel.hasDirectives = true;
    LineReader reader(line, noNames);
    reader.expect("$");
    if (reader.readName() == "param")
      kernel.parameters.push_back(readDeclaration(reader));
    if (const auto &failure = reader.getFailure())
      return locate(*failure, text, name);
  }
  return kernel;
}

Result<std::string>
KernelTemplate::expand(const ParameterValues &values) const {
  if (Status known = checkValues(values, parameters, name); !known)
    return known.error();
  StringRef body = dropByteOrderMark(text);
  if (!hasDirectives)
    return body.str();
  Expander expander(values);
  if (auto failure = expander.run(body))
    return locate(*failure, body, name);
  return std::move(expander.output);
}

Result<std::vector<ParameterValues>>
tile::combineCandidates(ArrayRef<ParameterDeclaration> parameters,
                        const ParameterValues &fixed, StringRef name) {
  std::vector<ParameterValues> combinations = {fixed};
  for (const ParameterDeclaration &parameter : parameters) {
    if (parameter.candidates.empty() || fixed.contains(parameter.name))
      continue;
    SmallVector<StringRef> choices = {parameter.defaultValue};
    for (StringRef candidate : parameter.candidates)
      if (!is_contained(choices, candidate))
        choices.push_back(candidate);
    if (combinations.size() * choices.size() > kMaxCombinations)
      return tile::Error{formatv("{0}: error: the candidates make more "
                                 "combinations than the limit of {1}",
                                 name, kMaxCombinations)};
    std::vector<ParameterValues> extended;
    for (const ParameterValues &combination : combinations)
      for (StringRef choice : choices)
        extended.emplace_back(combination).emplace(parameter.name, choice);
    combinations = std::move(extended);
  }
  return combinations;
}

Result<std::vector<ParameterValues>>
KernelTemplate::getCandidates(const ParameterValues &fixed) const {
  if (Status known = checkValues(fixed, parameters, name); !known)
    return known.error();
  Result<std::vector<ParameterValues>> combinations =
      combineCandidates(parameters, fixed, name);
  if (!combinations || !hasDirectives)
    return combinations;

  StringRef body = dropByteOrderMark(text);
  std::vector<ParameterValues> allowed;
  for (ParameterValues &combination : *combinations) {
    Expander expander(combination);
    auto failure = expander.run(body);
    if (!failure)
      allowed.push_back(std::move(combination));
    else if (!expander.breaksRequirement)
      return locate(*failure, body, name);
  }
  if (allowed.empty())
    return expand(fixed).error();
  return allowed;
}

Result<std::string> tile::expandParameters(StringRef text, StringRef name,
                                           const ParameterValues &values) {
  Result<KernelTemplate> kernel = KernelTemplate::parse(text, name);
  if (!kernel)
    return kernel.error();
  return kernel->expand(values);
}

Status tile::parseParameterDefinition(StringRef definition,
                                      ParameterValues &values) {
  auto [name, value] = definition.split('=');
  if (!definition.contains('=') || !isParameterName(name.split('@').first))
    return tile::Error{formatv("expected NAME=VALUE, not '{0}'", definition)};
  values[name.str()] = value;
  return {};
}

std::string tile::formatParameters(const ParameterValues &values) {
  SmallVector<std::string> definitions;
  for (const auto &[name, value] : values)
    definitions.push_back(formatv("{0}={1}", name, value));
  return join(definitions, " ");
}
