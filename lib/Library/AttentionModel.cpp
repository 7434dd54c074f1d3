//===- AttentionModel.cpp - Chooses attention's tiling by its time --------===//

#include "Tunables.h"
#include "tile/Library/Attention.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;
using namespace tile;

namespace {

/// The parameters of kernels/attention.tile that leave the problem as it is.
struct Tiling {
  int64_t m = kOpenParameter;
  int64_t n = kOpenParameter;
  int64_t warps = kOpenParameter;
  int64_t stages = kOpenParameter;
  int64_t split = kOpenParameter;
  /// These two follow from the others.
  int64_t holdsQ = kOpenParameter;
  int64_t fold = kOpenParameter;
};

constexpr Tunable<Tiling> kFields[] = {{"BM", &Tiling::m, 1, 1024},
                                       {"BN", &Tiling::n, 1, 1024},
                                       {"WARPS", &Tiling::warps, 1, 32},
                                       {"STAGES", &Tiling::stages, 1, 32},
                                       {"SPLIT", &Tiling::split, 1, 256}};
constexpr Tunables<Tiling> kTunables(kFields);
/// The one parameter that is a word, and that only the user sets.
constexpr StringLiteral kCast = "CAST";

/// The kind of instruction that the compiler will pick.
enum class Engine : uint8_t { Fma, Mma, Wgmma, Tcgen05 };

using Values = SmallVector<int64_t>;

class Model {
public:
  Model(const AttentionRequest &request, const Machine &machine,
        ElementType operand);

  std::vector<Tiling> enumerate(const Tiling &pinned) const;
  /// By how many bytes and registers the tiling exceeds the target.
  int64_t getExcess(const Tiling &tiling) const;
  /// In cycles. Only the order of two estimates means much.
  double estimate(const Tiling &tiling) const;

  /// How many heads can be folded into one. Sizes that stay open rule that out.
  int64_t group = 1;

private:
  Values getSplits(const Tiling &tiling) const;
  double countTiles(const Tiling &tiling) const {
    return heads / tiling.fold * std::ceil(seq * tiling.fold / tiling.m);
  }
  int64_t getSharedBytes(const Tiling &tiling) const;
  /// True if shared memory has no room to send a finished tile out through TMA.
  bool storesDirectly(const Tiling &tiling) const {
    return engine == Engine::Wgmma && getSharedBytes(tiling) + 128 * tiling.m >
                                          machine.target->sharedBytes;
  }
  int64_t countRegisters(const Tiling &tiling) const;
  int64_t getRegisterLimit(const Tiling &tiling) const;
  double estimateStep(const Tiling &tiling) const;

  const Machine &machine;
  Engine engine = Engine::Fma;
  bool causal;
  /// Of all items together, and with a typical value for each dynamic size.
  double heads, kvHeads, seq, kvSeq;
  /// With its padding.
  int64_t dim;
  int64_t elementBytes;
};

} // namespace

Model::Model(const AttentionRequest &request, const Machine &machine,
             ElementType operand)
    : machine(machine), causal(request.causal),
      dim(divideCeilSigned(request.dim, 16) * 16),
      elementBytes(getElementBytes(operand)) {
  auto orTypical = [](int64_t size, int64_t typical) {
    return static_cast<double>(
        size == kDynamicSize ? typical : std::max<int64_t>(size, 1));
  };
  heads = orTypical(request.batch, 8) * orTypical(request.heads, 16);
  kvHeads = orTypical(request.batch, 8) * orTypical(request.getKvHeads(), 16);
  seq = orTypical(request.seq, 4096);
  kvSeq = orTypical(request.getKvSeq(), 4096);
  if (request.heads > 0 && request.getKvHeads() > 0 && request.seq > 0)
    group = request.heads / request.getKvHeads();

  const Target &target = *machine.target;
  if (elementBytes > 2 ||
      (operand == ElementType::BF16 && target.capability < 80))
    return;
  engine = target.hasWgmma() ? Engine::Wgmma : Engine::Mma;
  if (target.hasTensorMemory())
    engine = Engine::Tcgen05;
}

Values Model::getSplits(const Tiling &tiling) const {
  Values splits = {1};
  double most = std::min(kvSeq / tiling.n, 64.0);
  for (int waves : {1, 2, 3, 4}) {
    auto split = static_cast<int64_t>(
        std::min(most, waves * machine.multiprocessors / countTiles(tiling)));
    if (split > splits.back())
      splits.push_back(split);
  }
  return splits;
}

std::vector<Tiling> Model::enumerate(const Tiling &pinned) const {
  std::vector<Tiling> tilings = {pinned};
  auto branch = [&](int64_t Tiling::*member, const Values &values) {
    branchOn(tilings, member, [&](const Tiling &) { return values; });
  };
  switch (engine) {
  case Engine::Fma:
    branch(&Tiling::m, {16, 32, 64});
    branch(&Tiling::n, {16, 32});
    branch(&Tiling::warps, {8});
    branch(&Tiling::holdsQ, {0});
    break;
  case Engine::Mma:
    branch(&Tiling::m, {32, 64, 128});
    branch(&Tiling::n, {16, 32, 64});
    break;
  case Engine::Wgmma:
    branch(&Tiling::m, {64, 128, 192, 256});
    branch(&Tiling::n, {32, 48, 64, 80, 96, 112, 128, 160, 208});
    break;
  case Engine::Tcgen05:
    branch(&Tiling::m, {64, 128});
    branch(&Tiling::n, {32, 64, 128});
    branch(&Tiling::warps, {8});
    branch(&Tiling::holdsQ, {0});
    break;
  }
  // A warp takes 16 rows, but fewer than four could not hold a tile of keys on
  // its way to shared memory.
  branchOn(tilings, &Tiling::warps, [](const Tiling &tiling) {
    return Values{std::clamp<int64_t>(tiling.m / 16, 4, 16)};
  });
  branch(&Tiling::stages, {2, 1});
  branchOn(tilings, &Tiling::holdsQ, [&](Tiling tiling) {
    tiling.holdsQ = 1;
    return Values{countRegisters(tiling) <= getRegisterLimit(tiling) ? 1 : 0};
  });
  branchOn(tilings, &Tiling::fold, [&](const Tiling &tiling) {
    return Values{seq >= tiling.m ? 1 : group};
  });
  branchOn(tilings, &Tiling::split,
           [&](const Tiling &tiling) { return getSplits(tiling); });
  return tilings;
}

int64_t Model::getSharedBytes(const Tiling &tiling) const {
  constexpr int64_t barrierBytes = 1024;
  int64_t elements = (tiling.m + 2 * tiling.stages * tiling.n) * dim;
  // Elsewhere the weights reach the second product through shared memory.
  if (engine != Engine::Wgmma &&
      (engine != Engine::Mma || machine.target->capability == 70 ||
       tiling.m < 16 * tiling.warps))
    elements += 2 * tiling.m * tiling.n;
  return elements * elementBytes + barrierBytes;
}

int64_t Model::countRegisters(const Tiling &tiling) const {
  int64_t bytes = tiling.m * ((dim + tiling.n) * 4 +
                              (tiling.n + tiling.holdsQ * dim) * elementBytes);
  // Without `cp.async`, the next keys and values wait in registers.
  if (!machine.target->hasCpAsync() && tiling.stages > 1)
    bytes += 2 * tiling.n * dim * elementBytes;
  int64_t working = engine == Engine::Wgmma ? 32 : 72;
  if (storesDirectly(tiling))
    working += 16;
  return bytes / 4 / (32 * tiling.warps) + working;
}

int64_t Model::getRegisterLimit(const Tiling &tiling) const {
  const Target &target = *machine.target;
  // A producer keeps some for itself, and a small block gets a neighbour.
  int64_t taken = 0;
  if (target.hasTma())
    taken = int64_t{128} * (tiling.warps > 8 ? 32 : 40);
  int64_t blocks = target.hasTma() && tiling.warps == 4 &&
                           2 * getSharedBytes(tiling) <= target.sharedBytes
                       ? 2
                       : 1;
  return std::min(Target::kRegistersPerThread,
                  (Target::kRegistersPerBlock / blocks - taken) /
                      (32 * tiling.warps) / 8 * 8);
}

int64_t Model::getExcess(const Tiling &tiling) const {
  return std::max<int64_t>(0, getSharedBytes(tiling) -
                                  machine.target->sharedBytes) +
         std::max<int64_t>(0,
                           countRegisters(tiling) - getRegisterLimit(tiling));
}

/// Of one block of keys, for one tile that has a multiprocessor to itself.
double Model::estimateStep(const Tiling &tiling) const {
  constexpr double l2BytesPerCycle = 40;
  constexpr double loadLatency = 800;
  double scores = static_cast<double>(tiling.m) * tiling.n;
  double multiplyAddsPerCycle =
      engine == Engine::Fma ? 48 : (engine == Engine::Mma ? 768 : 2048);
  double products = 2 * scores * dim / multiplyAddsPerCycle;
  // A narrow product waits for its A if that is in shared memory.
  if (!tiling.holdsQ)
    products *= 1 + 700.0 / (tiling.n * tiling.n);
  // Each of four schedulers runs its share of the warps.
  double groups = std::ceil(tiling.warps / 4.0);
  double softmax = 12 * scores / (32 * tiling.warps) + 130;
  double loads = 2.0 * tiling.n * dim * elementBytes / l2BytesPerCycle;
  if (tiling.stages == 1)
    return products + groups * softmax + loads + loadLatency;
  double cycles = products + groups * softmax;
  if (engine == Engine::Wgmma) {
    // One group's softmax runs beside the others' work, and slows it down.
    double crowding = 1 + (groups - 1) * (0.14 + 0.08 * groups);
    cycles = std::max(crowding * cycles / groups, 1.14 * products + 100) + 150;
    if (tiling.n > 128)
      cycles *= 1.04;
  }
  return std::max(cycles, loads);
}

double Model::estimate(const Tiling &tiling) const {
  double tileCycles = 1500 + (500 + 12.0 * dim) * tiling.m / 64;
  constexpr double launchCycles = 5000;
  constexpr double dramBytesPerCycle = 1700;
  auto multiprocessors = static_cast<double>(machine.multiprocessors);
  double longest = std::ceil(std::ceil(kvSeq / tiling.n) / tiling.split);
  double mean = longest;
  if (causal && tiling.fold == 1 && tiling.split == 1 && seq > tiling.m) {
    // A diagonal that crosses blocks of keys adds half of one.
    double seeing = std::min(seq, kvSeq);
    double keys = seeing / seq * (kvSeq - (seeing - tiling.m) / 2);
    mean = std::min(longest,
                    keys / tiling.n + (tiling.m % tiling.n == 0 ? 0 : 0.6));
  }
  if (storesDirectly(tiling))
    tileCycles += 24.0 * dim;
  // Masking takes three instructions for each score of the diagonal's blocks.
  if (causal)
    tileCycles += 3.0 * tiling.m * alignTo(tiling.m, tiling.n) / 128;
  double step = estimateStep(tiling);
  auto getTile = [&](double steps) { return steps * step + tileCycles; };
  double waves = countTiles(tiling) * tiling.split / multiprocessors;
  double work = mean < longest
                    ? std::max(getTile(longest), (waves + 0.2) * getTile(mean))
                    : std::ceil(waves) * getTile(longest);

  double bytes = 2.0 * (heads * seq + kvHeads * kvSeq) * dim * elementBytes;
  double memory = bytes / dramBytesPerCycle;
  double cycles = std::max(work, memory) + 0.1 * std::min(work, memory);
  if (tiling.split > 1)
    cycles += launchCycles +
              2 * 4 * heads * seq * dim * tiling.split / dramBytesPerCycle;
  return cycles;
}

ArrayRef<StringLiteral> AttentionRequest::getParameterNames() {
  static const auto names = [] {
    SmallVector<StringLiteral> all = kTunables.getNames();
    all.push_back(kCast);
    return all;
  }();
  return names;
}

Result<std::vector<ParameterValues>> AttentionRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  if (Status valid = verify(); !valid)
    return valid.error();
  ParameterValues integers = fixed;
  auto cast = integers.extract(kCast.str());
  ElementType operand = dtype;
  if (cast && cast.mapped() != "none") {
    if (cast.mapped() != "f16" && cast.mapped() != "bf16")
      return tile::Error{
          formatv("parameter 'CAST' takes none, f16 or bf16, not '{0}'",
                  cast.mapped())};
    operand = parseElementType(cast.mapped()).value_or(dtype);
  }
  Result<Tiling> pinned = kTunables.parse("attention", integers);
  if (!pinned)
    return pinned.error();
  Model model(*this, machine, operand);

  std::vector<Tiling> tilings = model.enumerate(*pinned);
  auto exceeds = [&](const Tiling &tiling) {
    return model.getExcess(tiling) > 0;
  };
  if (!all_of(tilings, exceeds))
    erase_if(tilings, exceeds);
  std::vector<ParameterValues> choices =
      kTunables.rank(tilings, count, [&](const Tiling &tiling) {
        return std::pair(model.getExcess(tiling), model.estimate(tiling));
      });
  if (cast)
    for (ParameterValues &choice : choices)
      choice[cast.key()] = cast.mapped();
  return choices;
}
