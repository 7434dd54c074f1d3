//===- tile-fit.cpp - Fits the cost model to a GPU ------------------------===//

#include "Common/Tool.h"
#include "tile/Library/Request.h"
#include "tile/Tuning/Fit.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace tile;

static cl::OptionCategory category("tile-fit options");
static cl::list<std::string> inputs(cl::Positional, cl::OneOrMore,
                                    cl::desc("<timings of tile-bench>..."),
                                    cl::cat(category));
static cl::opt<std::string> arch("arch", cl::init(Target::kDefaultName.str()),
                                 cl::desc("The GPU that was timed"),
                                 cl::value_desc("sm_XX"), cl::cat(category));
static cl::opt<unsigned>
    multiprocessors("multiprocessors",
                    cl::desc("Its count, if that is not the usual one"),
                    cl::value_desc("N"), cl::cat(category));
static cl::opt<std::string>
    start("start", cl::desc("The constants to start from (default: built in)"),
          cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string>
    output("o", cl::desc("Fit, and write the constants here"),
           cl::value_desc("file"), cl::cat(category));
static cl::opt<bool> verbose("verbose",
                             cl::desc("Print each timing beside its estimate"),
                             cl::cat(category));

/// Reads "microseconds<TAB>operation key=value...", with parameters as keys.
static Result<Timing> parseTiming(StringRef line) {
  Timing timing;
  SmallVector<StringRef> words;
  SplitString(line, words);
  if (words.size() < 2 || !to_float(words[0], timing.microseconds) ||
      !(timing.microseconds > 0) || std::isinf(timing.microseconds))
    return tile::Error{"expected a time in microseconds, and then a request"};
  std::vector<std::string> keys;
  ParameterValues parameters;
  for (StringRef word : drop_begin(words, 2)) {
    auto [key, value] = word.split('=');
    if (key == key.upper())
      parameters[key.str()] = value;
    else
      keys.push_back(word.str());
  }
  auto request = Request::parse(words[1], keys);
  if (!request)
    return request.error();
  for (const std::string &name : make_first_range(parameters))
    if (!is_contained((*request)->getParameterNames(), name))
      return tile::Error{formatv("{0} has no parameter '{1}'", words[1], name)};
  timing.problem = (*request)->str();
  timing.source = (*request)->getSource(parameters);
  return timing;
}

static Result<std::vector<Timing>>
readTimings(std::vector<std::string> &lines) {
  std::vector<Timing> timings;
  for (const std::string &path : inputs) {
    Result<std::string> text = readFile(path);
    if (!text)
      return text.error();
    StringRef rest = *text;
    rest.consume_front("\xef\xbb\xbf");
    size_t number = 0;
    for (StringRef line : split(rest, '\n')) {
      ++number;
      if (line.trim().empty() || line.starts_with("#"))
        continue;
      Result<Timing> timing = parseTiming(line);
      if (!timing)
        return tile::Error{formatv("{0}:{1}: error: {2}", path, number,
                                   timing.error().message)};
      timings.push_back(std::move(*timing));
      lines.push_back(line.trim().str());
    }
  }
  if (timings.empty())
    return tile::Error{"there are no timings"};
  return timings;
}

/// For each operation: how fast the setting that the model likes best is,
/// against the fastest, and how far off its times are.
static void report(StringRef title, ArrayRef<Timing> timings,
                   ArrayRef<double> expected) {
  std::map<std::string, std::map<std::string, std::vector<size_t>>> operations;
  for (auto [index, timing] : enumerate(timings))
    if (expected[index] > 0)
      operations[getToken(timing.problem).first.str()][timing.problem]
          .push_back(index);
  for (const auto &[operation, problems] : operations) {
    double sum = 0, worst = 1, error = 0, count = 0;
    for (const std::vector<size_t> &settings : make_second_range(problems)) {
      auto measured = [&](size_t index) { return timings[index].microseconds; };
      double speed = measured(std::ranges::min(settings, {}, measured)) /
                     measured(std::ranges::min(settings, {}, [&](size_t index) {
                       return expected[index];
                     }));
      sum += std::log(speed);
      worst = std::min(worst, speed);
      for (size_t index : settings)
        error += std::abs(std::log(expected[index] / measured(index)));
      count += static_cast<double>(settings.size());
    }
    outs() << formatv("{0}: {1}: {2} problems, {3:f0} timings; first choice "
                      "{4:f3} of the best, worst {5:f3}; times off by {6:p1}\n",
                      title, operation, problems.size(), count,
                      std::exp(sum / static_cast<double>(problems.size())),
                      worst, std::expm1(error / count));
  }
}

static Result<Chip> readStart() {
  Expected<const Target &> target = Target::lookup(arch);
  if (!target)
    return tile::Error{toString(target.takeError())};
  if (start.empty())
    return Chip::get(*target);
  Result<std::string> text = readFile(start);
  Result<Chip> chip = text ? Chip::parse(*text) : text.error();
  return chip ? chip : tile::Error{start + ": error: " + chip.error().message};
}

static Status run() {
  Result<Chip> chip = readStart();
  if (!chip)
    return chip.error();
  std::vector<std::string> lines;
  Result<std::vector<Timing>> timings = readTimings(lines);
  if (!timings)
    return timings.error();
  for (const std::string &path : inputs)
    if (Status status =
            checkDistinctFiles({{"the timings", path}}, {{"-o", output}});
        !status)
      return status;

  Fitter fitter(*timings, {.arch = arch, .multiprocessors = multiprocessors});
  std::vector<double> expected = fitter.predict(*chip);
  if (auto lost = count(expected, 0))
    outs() << lost << " timings do not compile, or have dynamic sizes\n";
  report("before", *timings, expected);
  if (!output.empty()) {
    chip = fitter.fit(*chip);
    expected = fitter.predict(*chip);
    report("after", *timings, expected);
    chip->source = formatv("Fitted to {0} timings", timings->size());
  }
  if (verbose)
    for (auto [time, line] : zip_equal(expected, lines))
      outs() << formatv("{0:f2}\t{1}\n", time, line);
  return output.empty() ? Status() : writeFiles({{output, chip->toJson()}});
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category,
                        "Checks the cost model against timings, and fits it\n"))
    return 1;
  return finish(run());
}
