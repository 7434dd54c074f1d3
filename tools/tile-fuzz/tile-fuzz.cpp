//===- tile-fuzz.cpp - Tests the compiler on random programs --------------===//

#include "Common/Tool.h"
#include "Features.h"
#include "Generator.h"
#include "LanguagePrograms.h"
#include "Mutator.h"
#include "Reducer.h"
#include "Worker.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Runtime/CudaDevice.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Threading.h"

#include <deque>

using namespace llvm;
using namespace tile;
using namespace tile::fuzz;

static cl::OptionCategory category("tile-fuzz options");
static cl::opt<std::string> file(cl::Positional, cl::cat(category),
                                 cl::desc("[a program to replay]"));
static cl::opt<DeviceKind>
    device("device", cl::desc("What runs the programs"), cl::cat(category),
           cl::init(DeviceKind::Simulator),
           cl::values(clEnumValN(DeviceKind::Simulator, "sim", "the simulator"),
                      clEnumValN(DeviceKind::Gpu, "gpu", "the GPU"),
                      clEnumValN(DeviceKind::Reference, "reference",
                                 "only the reference, to test the generator")));
static cl::list<std::string> archs(
    "arch", cl::CommaSeparated, cl::cat(category),
    cl::desc(
        "The targets to take in turn (default: all that the device runs)"));
static cl::list<std::string>
    definitions("D", cl::Prefix, cl::cat(category),
                cl::value_desc("NAME=VALUE"),
                cl::desc("Sets a parameter of the file"));
static cl::opt<uint64_t> firstSeed("seed", cl::init(0), cl::cat(category),
                                   cl::desc("The first program's seed"));
static cl::opt<uint64_t> programCount("count", cl::init(1), cl::cat(category),
                                      cl::desc("How many programs to test"));
static cl::opt<unsigned>
    jobs("jobs", cl::init(0), cl::cat(category),
         cl::desc("How many to test at once (default: one for each core)"));
static cl::opt<unsigned>
    timeout("timeout", cl::init(120), cl::cat(category),
            cl::desc("The seconds that one program may take"));
static cl::opt<unsigned> maxFailures("max-failures", cl::init(10),
                                     cl::cat(category),
                                     cl::desc("Stop after this many failures"));
static cl::opt<bool>
    printOnly("print", cl::cat(category),
              cl::desc("Print the programs, and do not run them"));
static cl::opt<bool>
    shouldReduce("reduce", cl::cat(category),
                 cl::desc("Shrink a failing program before printing it"));
static cl::opt<bool>
    assembles("assemble", cl::cat(category),
              cl::desc("Also require ptxas to accept each program"));
static cl::opt<bool> canonicalizes(
    "canonicalize", cl::cat(category),
    cl::desc("Run MLIR's canonicaliser and CSE before compiling"));
static cl::list<std::string>
    skippedPasses("skip", cl::CommaSeparated, cl::cat(category),
                  cl::value_desc("PASS"),
                  cl::desc("Leave out these passes, which only add speed"));
static cl::opt<bool> usesLanguage(
    "language", cl::cat(category),
    cl::desc("Write the programs in the language, not in tile IR"));
static cl::opt<bool> shouldMutate(
    "mutate", cl::cat(category),
    cl::desc("Damage each program, or the file, and only require that "
             "compiling it gives a result or a diagnostic"));

static StringRef describe(Outcome outcome) {
  constexpr std::array names = {
      "passed",       "invalid program", "compile error", "device error",
      "wrong result", "wrong fact",      "crash",         "timeout"};
  return names[static_cast<size_t>(outcome)];
}

static Result<std::vector<const Target *>> getTargets() {
  std::optional<int> capability;
  if (device == DeviceKind::Gpu) {
    // Workers could not use a driver that this process had initialised.
    auto query = [](const std::string &) -> Verdict {
      Result<int> found = CudaDevice::queryCapability();
      if (!found)
        return {Outcome::DeviceError, found.error().message};
      return {Outcome::Passed, " " + std::to_string(*found)};
    };
    Verdict answer = Worker(query, std::chrono::seconds(timeout)).run("");
    if (answer.outcome != Outcome::Passed ||
        !to_integer(StringRef(answer.message).rsplit(' ').second,
                    capability.emplace()))
      return tile::Error{answer.message};
  }
  std::vector<const Target *> targets;
  for (const std::string &arch : archs) {
    Expected<const Target &> target = Target::lookup(arch);
    if (!target)
      return tile::Error{toString(target.takeError())};
    if (capability && !target->runsOn(*capability))
      return tile::Error{"this GPU cannot run code for " + arch};
    targets.push_back(&*target);
  }
  if (archs.empty())
    for (const Target &target : Target::getAll())
      if (!capability || target.runsOn(*capability))
        targets.push_back(&target);
  if (targets.empty())
    return tile::Error{"this GPU runs none of the targets"};
  return targets;
}

/// The cause in a message, without the places and numbers that shrinking the
/// program changes.
static std::string getSignature(const Verdict &verdict) {
  if (verdict.outcome == Outcome::WrongResult ||
      verdict.outcome == Outcome::WrongFact)
    return {};
  StringRef line = StringRef(verdict.message).split('\n').first;
  std::string letters;
  llvm::copy_if(line, std::back_inserter(letters), isAlpha);
  return letters.substr(0, 50);
}

/// Prints a file that replays the failure.
static void report(Worker &worker, std::string program, Verdict verdict,
                   StringRef arguments) {
  if (shouldReduce && !usesLanguage && !isLanguageProgram(program)) {
    program = reduce(program, [&](const std::string &candidate) {
      Verdict next = worker.run(candidate);
      if (next.outcome != verdict.outcome ||
          getSignature(next) != getSignature(verdict))
        return false;
      verdict = next;
      return true;
    });
  }
  // Comments come last, so that the lines in the message are right.
  outs() << StringRef(program).rtrim() << "\n// FAILED: tile-fuzz " << arguments
         << (device == DeviceKind::Gpu ? " --device=gpu" : "")
         << (canonicalizes ? " --canonicalize" : "")
         << (skippedPasses.empty() ? "" : " --skip=")
         << join(skippedPasses, ",") << (assembles ? " --assemble" : "") << ": "
         << describe(verdict.outcome) << '\n';
  for (StringRef line : split(StringRef(verdict.message).rtrim(), '\n'))
    outs() << "// " << line << '\n';
  outs() << '\n';
  outs().flush();
}

static Worker::Job getCheck(CheckOptions options) {
  options.device = device;
  options.assembles = assembles;
  options.canonicalizes = canonicalizes;
  options.skippedPasses = skippedPasses;
  return [=](const std::string &program) { return check(program, options); };
}

static Result<std::string> readProgram() {
  Result<Source> source = readSource(file, definitions);
  if (!source)
    return source.error();
  if (usesLanguage || isLanguageProgram(source->contents))
    return source->contents;
  Result<std::string> program = preprocess(*source);
  if (program && StringRef(*program).contains('\0'))
    return tile::Error{file + " is not text"};
  return program;
}

static Status replay(ArrayRef<const Target *> targets) {
  Result<std::string> program = readProgram();
  if (!program)
    return program.error();
  CheckOptions options = {.forcesArchs = !archs.empty(),
                          .name = file == "-" ? "<stdin>" : file.getValue()};
  for (const Target *target : targets)
    options.archs.push_back(target->name.str());
  Worker worker(getCheck(options), std::chrono::seconds(timeout));
  Verdict verdict = worker.run(*program);
  if (verdict.outcome != Outcome::Passed) {
    report(worker, *program, verdict, file);
    return tile::Error{"the program failed"};
  }
  outs() << "passed\n";
  return {};
}

/// The program of a seed. `original` is the file to mutate, or empty.
static std::string makeProgram(uint64_t seed, const Target &target,
                               const std::string &original) {
  if (usesLanguage) {
    std::string program =
        file.empty() ? generateLanguageProgram(seed, target.name) : original;
    return shouldMutate ? mutateLanguage(program, seed, target.name) : program;
  }
  std::string program = file.empty() ? generateProgram(seed, target) : original;
  return shouldMutate ? mutate(program, seed, target.name) : program;
}

static Status testSeeds(ArrayRef<const Target *> targets,
                        const std::string &original) {
  struct Slot {
    Worker worker{shouldMutate ? compileMutant : getCheck({}),
                  std::chrono::seconds(timeout)};
    std::string program;
    std::string arguments;
  };
  std::deque<Slot> slots(hardware_concurrency(jobs).compute_thread_count());
  SmallVector<const Worker *> workers;
  for (const Slot &slot : slots)
    workers.push_back(&slot.worker);

  uint64_t started = 0, passed = 0, refused = 0, failures = 0;
  std::array<uint64_t, kFeatures.size()> featured = {};
  do {
    Worker::waitForAny(workers);
    for (Slot &slot : slots) {
      if (std::optional<Verdict> verdict = slot.worker.poll()) {
        bool hasPassed = verdict->outcome == Outcome::Passed;
        ++(hasPassed ? passed : failures);
        refused += hasPassed && verdict->message.ends_with(kRefused);
        for (auto [count, feature] : zip_equal(featured, kFeatures))
          count +=
              hasPassed && StringRef(verdict->message).contains(feature.name);
        if (!hasPassed)
          report(slot.worker, slot.program, *verdict, slot.arguments);
        if ((passed + failures) % 100 == 0)
          errs() << passed + failures << " of " << programCount << " tested, "
                 << failures << " failed\n";
      }
      if (slot.worker.isBusy() || started == programCount ||
          (failures && failures >= maxFailures))
        continue;
      uint64_t seed = firstSeed + started++;
      const Target &target = *targets[seed % targets.size()];
      slot.program = makeProgram(seed, target, original);
      slot.arguments = formatv("--seed={0} --arch={1}", seed, target.name);
      if (usesLanguage)
        slot.arguments += " --language";
      if (shouldMutate)
        slot.arguments += " --mutate " + file;
      slot.worker.start(slot.program);
    }
  } while (passed + failures < started);

  if (failures)
    return tile::Error{
        formatv("{0} of {1} programs failed", failures, started)};
  outs() << passed << " programs passed";
  if (shouldMutate)
    outs() << ", " << passed - refused << " of them with a result";
  outs() << '\n';
  for (auto [count, feature] : zip_equal(featured, kFeatures))
    if (count)
      outs() << "  " << count << ' ' << feature.name << '\n';
  return {};
}

static Status run() {
  Result<std::vector<const Target *>> targets = getTargets();
  if (!targets)
    return targets.error();
  if (!file.empty() && !shouldMutate)
    return replay(*targets);
  Result<std::string> original = file.empty() ? std::string() : readProgram();
  if (!original)
    return original.error();
  if (!printOnly)
    return testSeeds(*targets, *original);
  for (uint64_t seed = firstSeed; seed - firstSeed < programCount; ++seed)
    outs() << (seed == firstSeed ? "" : "\n// -----\n\n")
           << makeProgram(seed, *(*targets)[seed % targets->size()], *original);
  return {};
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category,
                        "Compiles and runs random tile programs, and compares "
                        "them with the reference interpreter"))
    return 1;
  return finish(run());
}
