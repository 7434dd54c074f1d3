//===- tile-run.cpp - Runs tile programs, launch plans and PTX ------------===//

#include "Common/Tool.h"
#include "Session.h"
#include "tile/Driver/Tuner.h"
#include "llvm/Support/FormatVariadic.h"

namespace cl = llvm::cl;
using namespace tile;

static cl::OptionCategory category("Options");
static const cl::cat shown(category);

static cl::opt<std::string> path(cl::Positional, cl::Required, cl::desc("FILE"),
                                 shown);
static cl::opt<std::string>
    arch("arch", cl::desc("The target (default: the GPU's, else sm_90)"),
         cl::value_desc("sm_NN"), shown);
static cl::opt<std::string> entry("entry", cl::desc("What to run, of several"),
                                  cl::value_desc("name"), shown);
static cl::list<std::string> definitions("D", cl::Prefix,
                                         cl::desc("Set a kernel parameter"),
                                         cl::value_desc("NAME=VALUE"), shown);
static cl::opt<DeviceKind> device(
    "device", cl::desc("What runs it"), cl::init(DeviceKind::Auto),
    cl::values(
        clEnumValN(DeviceKind::Auto, "auto", "the GPU if it can, else sim"),
        clEnumValN(DeviceKind::Gpu, "gpu", "the GPU"),
        clEnumValN(DeviceKind::Simulator, "sim", "the checking simulator"),
        clEnumValN(DeviceKind::Reference, "reference", "the interpreter")),
    shown);
static cl::list<std::string> arguments(
    "arg",
    cl::desc(
        "The next argument: a number, FILE.npy, same:INDEX, or one of\n"
        "random, integers, zeros, ones, iota and fill=V,... with a shape,\n"
        "as in random:64x32. An array may end in @pitch=N, @strides=NxN,\n"
        "@offset=N, @tail=N and @bits"),
    cl::value_desc("value"), shown);
static cl::opt<uint64_t> seed("seed", cl::desc("Of the random arguments"),
                              shown);
static cl::list<std::string> saves("save",
                                   cl::desc("Save an argument, counted from 0"),
                                   cl::value_desc("INDEX=FILE.npy"), shown);
static cl::list<unsigned> prints("print", cl::desc("Print an argument"),
                                 cl::value_desc("INDEX"), cl::CommaSeparated,
                                 shown);
static cl::opt<bool>
    check("check", cl::desc("Compare with the reference interpreter"), shown);
static cl::opt<bool>
    bench("bench", cl::desc("Print the GPU's time, or the simulator's counts"),
          shown);
static cl::opt<bool>
    shouldTune("tune", cl::desc("Search the kernel's parameters"), shown);
static cl::opt<unsigned>
    candidates("candidates", cl::init(kUsualCandidates),
               cl::desc("How many of the model's best settings --tune tries"),
               cl::value_desc("N"), shown);
static cl::opt<bool>
    tuned("tuned", cl::desc("Use the settings that --tune found"), shown);
static cl::opt<bool>
    explain("explain", cl::desc("Print each choice, and its reasons"), shown);
static cl::opt<bool> general(
    "general",
    cl::desc("Use the variants for any arguments, not one made for these"),
    shown);

static cl::opt<uint64_t>
    stepLimit("step-limit", cl::init(SimulatorOptions().stepLimit),
              cl::desc("Simulator: the most instructions of one warp"), shown);
static cl::opt<unsigned> residentBlocks(
    "resident-blocks", cl::init(SimulatorOptions().residentBlocks),
    cl::desc("Simulator: the blocks of a persistent kernel"), shown);
static cl::opt<bool> checkRaces("check-races", cl::init(true),
                                cl::desc("Simulator: look for races (default)"),
                                shown);

static cl::list<unsigned> grid("grid", cl::desc("PTX: the blocks"),
                               cl::value_desc("X[,Y,Z]"), cl::CommaSeparated,
                               shown);
static cl::opt<unsigned> block("block", cl::desc("PTX: the threads of a block"),
                               shown);
static cl::opt<unsigned> cluster("cluster", cl::init(1),
                                 cl::desc("PTX: the blocks of a cluster"),
                                 shown);
static cl::opt<unsigned>
    sharedBytes("shared-bytes", cl::desc("PTX: dynamic shared memory"), shown);

static SimulatorOptions getSimulatorOptions() {
  return {.stepLimit = stepLimit,
          .checkRaces = checkRaces,
          .residentBlocks = residentBlocks,
          .onProgress =
              [](const SimulatorProgress &progress) {
                llvm::errs() << llvm::formatv(
                    "simulating {0}: {1} of {2} blocks, {3} instructions\n",
                    progress.kernel, progress.finishedBlocks,
                    progress.totalBlocks, progress.instructions);
              },
          .onWarning =
              [](std::string_view warning) {
                llvm::errs() << llvm::StringRef(warning).rtrim() << "\n";
              },
          .onPrint = [](std::string_view text) { llvm::outs() << text; }};
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category,
                        "Runs a tile program, a launch plan or PTX"))
    return 1;
  if (candidates.getNumOccurrences() && (!shouldTune || candidates == 0))
    return finish(Error{"--candidates takes a count from 1 up, for --tune"});
  const RunOptions options{.path = path,
                           .arch = arch,
                           .entry = entry,
                           .definitions = definitions,
                           .arguments = arguments,
                           .saves = saves,
                           .prints = prints,
                           .device = device,
                           .seed = seed,
                           .check = check,
                           .bench = bench,
                           .tune = shouldTune,
                           .candidates = candidates,
                           .tuned = tuned,
                           .explain = explain,
                           .general = general,
                           .simulator = getSimulatorOptions(),
                           .grid = grid,
                           .block = {block, sharedBytes, cluster}};
  bool isPtx = llvm::StringRef(path).ends_with(".ptx") || block > 0;
  return finish(isPtx ? runPtx(options) : runProgram(options));
}
