//===- ConvStrips.cpp - Chooses how small groups slide down an image ------===//

#include "ConvModel.h"
#include "Tunables.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;
using Values = SmallVector<int64_t>;

/// Of one mma.sync.
constexpr int64_t kFragmentRows = 16;
constexpr int64_t kFragmentColumns = 8;

bool ConvSizes::canSlide() const {
  constexpr int64_t mostTaps = 128;
  constexpr int64_t mostChannels = 128;
  constexpr int64_t longestStride = 8;
  for (const ConvRequest::Axis &axis : given.axes)
    if (axis.filter == kDynamicSize || axis.stride > longestStride ||
        axis.dilation > 1)
      return false;
  return given.axes.size() <= 2 && countTaps() <= mostTaps && given.c >= 1 &&
         given.k >= 1 && std::max(c, k) <= mostChannels;
}

int64_t ConvSizes::getResultRowAlignment() const {
  const ConvRequest::Axis &width = request.axes.back();
  int64_t row = request.pass == Pass::Dgrad ? width.input : width.getOutput();
  if (request.layout == ConvRequest::Layout::NHWC)
    row *= request.pass == Pass::Dgrad ? request.c : request.k;
  return std::gcd(row * elementBytes, kVectorBytes);
}

namespace {

/// Estimates the time of strips from their instructions, from the latency of
/// one block's walk, and from the traffic to L2 and DRAM.
class StripModel {
public:
  StripModel(const ConvSizes &sizes, const Machine &machine, bool isPlanar);

  std::vector<ConvTiling> list(const ConvTiling &pinned) const;
  /// In cycles. Only the order of two estimates means much.
  double estimate(const ConvTiling &tiling) const;

private:
  /// An axis, as kernels/conv/strip_views.tile describes it.
  struct Walk {
    int64_t filter = 1, up = 1, down = 1, places = 1;
  };
  /// What one thread needs.
  struct Step {
    double registers;
    /// Instructions before the walk, for a step's products, and for its rest.
    double setup, products, rest;
  };

  bool suitsTensorCores() const;
  bool doesFmaPay() const;
  /// True if other channels lie between the pixels of one.
  bool isInterleaved(int64_t channels) const {
    return sizes.request.layout == ConvRequest::Layout::NHWC &&
           groups * channels > 1;
  }
  /// Down and across one accumulator of mma.sync.
  std::array<int64_t, 2> countFragments(const ConvTiling &tiling) const;
  /// True if every thread gets the same share of the accumulator.
  bool sharesOutEvenly(const ConvTiling &tiling) const;
  Values listGroups(const ConvTiling &tiling) const;
  Values listStrips(const ConvTiling &tiling) const;
  Values listWarps(const ConvTiling &tiling) const;
  Values listSlides(const ConvTiling &tiling) const;
  Values listSplits(const ConvTiling &tiling) const;

  /// The pixels that a step reads for one strip, and those that it completes.
  int64_t countInputs(const ConvTiling &tiling) const;
  int64_t countOutputs(const ConvTiling &tiling) const {
    return rows.up * columns.up * tiling.k;
  }
  int64_t countRows(const ConvTiling &tiling) const;
  /// The bands of BM strips.
  double countBands(const ConvTiling &tiling) const;
  /// Of the copies that stage the inputs.
  int64_t getVectorBytes(const ConvTiling &tiling) const;
  int64_t getStageBytes(const ConvTiling &tiling) const;
  int64_t getSharedBytes(const ConvTiling &tiling) const;
  double getRunBytes(const ConvTiling &tiling) const;
  double countRequests(const ConvTiling &tiling, double slide,
                       double steps) const;
  Step describeStep(const ConvTiling &tiling) const;
  int64_t countResidentBlocks(const ConvTiling &tiling) const;

  const ConvSizes &sizes;
  const Machine &machine;
  bool isWgrad, isFolded, isPlanar;
  int64_t groups, bytes, accumulatorWords;
  /// The channels of one group that the taps read, and the others.
  int64_t in, out;
  Walk rows, columns;
  int64_t taps, slots;
};

} // namespace

StripModel::StripModel(const ConvSizes &sizes, const Machine &machine,
                       bool isPlanar)
    : sizes(sizes), machine(machine),
      isWgrad(sizes.request.pass == Pass::Wgrad),
      isFolded(sizes.request.axes.size() == 1), isPlanar(isPlanar),
      groups(sizes.request.groups), bytes(sizes.elementBytes),
      accumulatorWords(divideCeilSigned(
          getElementBytes(sizes.request.getAccumulatorType()), 4)),
      in(sizes.c), out(sizes.k) {
  bool isDgrad = sizes.request.pass == Pass::Dgrad;
  if (isDgrad)
    std::swap(in, out);
  for (auto [axis, walk] :
       zip(reverse(sizes.request.axes), std::array{&columns, &rows})) {
    walk->filter = axis.filter;
    (isDgrad ? walk->up : walk->down) = axis.stride;
    walk->places =
        divideCeilSigned(isDgrad ? axis.input : axis.getOutput(), walk->up);
  }
  taps = rows.filter * columns.filter;
  slots = std::max((rows.filter - 1) / rows.down + 1, rows.up);
}

bool StripModel::suitsTensorCores() const {
  const ConvRequest &conv = sizes.request;
  return machine.target->hasCpAsync() && !isPlanar &&
         conv.getOperandTypes()[1] == conv.dtype && (bytes == 2 || conv.tf32) &&
         conv.getAccumulatorType() == ElementType::F32 &&
         (isWgrad ||
          (in % kFragmentColumns == 0 && out % kFragmentColumns == 0));
}

/// Tensor cores do better by a plain product once a group fills a sector. One
/// group has forms of its own for few channels, unless both sides have few.
bool StripModel::doesFmaPay() const {
  return (groups > 1 || isPlanar) &&
         (std::min(in, out) * bytes < kSectorBytes ||
          (bytes >= 4 && !sizes.request.tf32));
}

Values StripModel::listGroups(const ConvTiling &tiling) const {
  constexpr int64_t widestProduct = 64;
  Values choices;
  if (!tiling.direct) {
    for (int64_t count = 1; count * std::max(in, out) <= widestProduct; ++count)
      if (isWgrad ? std::gcd(count * in, count * out) % kFragmentColumns == 0
                  : isPowerOf2_64(count))
        choices.push_back(count);
    return choices;
  }
  // Blocks that shared out a short pixel would each fetch all of it.
  if (isPlanar && isInterleaved(out))
    return {groups};
  // The compiler pads any other number of lanes along the groups.
  for (int64_t threads : isPlanar ? Values{1, 2, 4, 8, 16, 32}
                                  : Values{4, 8, 16, 32, 64, 96, 128})
    if (threads * tiling.unit % out == 0)
      choices.push_back(threads * tiling.unit / out);
  return choices;
}

Values StripModel::listStrips(const ConvTiling &tiling) const {
  if (!tiling.direct)
    return {kFragmentRows, 2 * kFragmentRows};
  int64_t least = kWarpSize / std::gcd(tiling.n * out / tiling.unit, kWarpSize);
  return {least, 2 * least, 4 * least};
}

std::array<int64_t, 2>
StripModel::countFragments(const ConvTiling &tiling) const {
  return {divideCeilSigned(isWgrad ? tiling.n * out : tiling.m, kFragmentRows),
          divideCeilSigned(isWgrad ? tiling.n * in : out, kFragmentColumns)};
}

bool StripModel::sharesOutEvenly(const ConvTiling &tiling) const {
  if (!tiling.direct) {
    auto [down, across] = countFragments(tiling);
    return down * across % tiling.warps == 0;
  }
  // A thread has whole groups, or shares one with other lanes of its warp.
  int64_t own = std::min(tiling.unit, out);
  int64_t lanes = std::gcd(tiling.n * out / tiling.unit, kWarpSize);
  return tiling.unit % own == 0 && out % own == 0 &&
         tiling.n * out % tiling.unit == 0 && lanes % (out / own) == 0 &&
         tiling.m * lanes % kWarpSize == 0 &&
         tiling.m * tiling.n * out == kWarpSize * tiling.warps * tiling.unit;
}

Values StripModel::listWarps(const ConvTiling &tiling) const {
  constexpr int64_t mostWarps = 4;
  Values choices;
  for (ConvTiling tried = tiling;
       int64_t warps : seq_inclusive<int64_t>(1, mostWarps)) {
    tried.warps = warps;
    if (sharesOutEvenly(tried))
      choices.push_back(warps);
  }
  return choices;
}

Values StripModel::listSlides(const ConvTiling &tiling) const {
  constexpr int64_t longest = 128;
  int64_t height = countRows(tiling);
  Values choices;
  for (int64_t wanted = longest; wanted > 0; wanted = wanted * 3 / 4)
    choices.push_back(
        divideCeilSigned(height, divideCeilSigned(height, wanted)));
  choices.erase(unique(choices), choices.end());
  return choices;
}

/// As many shares as fill the chip once, and fewer.
Values StripModel::listSplits(const ConvTiling &tiling) const {
  constexpr double mostShares = 256;
  if (!isWgrad)
    return {1};
  double bands = countBands(tiling);
  double room = std::clamp<double>(
      divideFloorSigned(countResidentBlocks(tiling) * machine.multiprocessors,
                        divideCeilSigned(groups, tiling.n)),
      1, mostShares);
  Values choices;
  for (double shares : {room, std::ceil(room / 2)})
    choices.push_back(
        static_cast<int64_t>(std::ceil(bands / std::ceil(bands / shares))));
  choices.erase(unique(choices), choices.end());
  return choices;
}

int64_t StripModel::countInputs(const ConvTiling &tiling) const {
  int64_t span = (tiling.k - 1) * columns.down +
                 divideCeilSigned(columns.filter - 1, columns.up) + 1;
  return std::min(rows.down, rows.filter) * span;
}

int64_t StripModel::countRows(const ConvTiling &tiling) const {
  if (!isFolded)
    return rows.places;
  return divideCeilSigned(columns.places, tiling.k * tiling.m);
}

double StripModel::countBands(const ConvTiling &tiling) const {
  int64_t across =
      isFolded ? tiling.m : divideCeilSigned(columns.places, tiling.k);
  double strips = 1.0 * sizes.request.n * across;
  return std::ceil(strips / tiling.m) *
         divideCeilSigned(countRows(tiling), tiling.slide);
}

int64_t StripModel::getVectorBytes(const ConvTiling &tiling) const {
  if (!isPlanar)
    return std::gcd(std::gcd(groups, tiling.n) * in * bytes, kVectorBytes);
  const ConvRequest::Axis &width = sizes.request.axes.back();
  if (isInterleaved(in))
    return bytes;
  int64_t row =
      sizes.request.pass == Pass::Dgrad ? width.getOutput() : width.input;
  return std::gcd(std::gcd(row, tiling.k * columns.down) * bytes,
                  std::max<int64_t>(bytes, 4));
}

int64_t StripModel::getStageBytes(const ConvTiling &tiling) const {
  return tiling.m * tiling.n * bytes *
         (countInputs(tiling) * in + (isWgrad ? tiling.k * out : 0));
}

int64_t StripModel::getSharedBytes(const ConvTiling &tiling) const {
  return std::max(tiling.stages * getStageBytes(tiling),
                  tiling.n * in * out * taps * (isWgrad ? 4 : bytes));
}

StripModel::Step StripModel::describeStep(const ConvTiling &tiling) const {
  double threads = 1.0 * tiling.warps * kWarpSize;
  double inputs = countInputs(tiling);
  double outputs = countOutputs(tiling);
  double held = 1.0 * slots * columns.up * tiling.k;
  int64_t vector = getVectorBytes(tiling);
  // Less than a word goes through registers.
  double copies = std::ceil(getStageBytes(tiling) / threads / vector) *
                  (vector < 4 ? 1.5 : 1);
  double weights = 1.0 * tiling.n * in * out * taps / threads;
  Step step{24 + 3 * copies, 150 + 30 * copies + 4 * weights, 0,
            30 + 5.0 * slots + 6 * copies};
  // wgrad masks the places that a row's last strip lacks.
  double masking = isWgrad && columns.places % tiling.k != 0 ? 1.65 : 1;
  if (tiling.direct) {
    double unit = tiling.unit;
    double channels = 1.0 * in * divideCeilSigned(tiling.unit, out);
    step.registers +=
        accumulatorWords * ((taps * in + held) * unit + inputs * channels);
    step.registers += isWgrad ? outputs : 0;
    step.setup += 3 * unit * taps * in;
    step.products = masking * unit * taps * in * tiling.k;
    step.rest +=
        inputs * ((isPlanar ? channels : 1) + (bytes < 4 ? channels : 0)) +
        outputs * (3 + unit) + (isWgrad ? held * unit : 0);
    // Unless a strip is one vector, its stores are narrow or are rearranged.
    if (isPlanar && !isWgrad) {
      int64_t strip = columns.up * tiling.k * bytes;
      int64_t stored = isInterleaved(out)
                           ? bytes
                           : std::gcd(strip, sizes.getResultRowAlignment());
      // Each piece of a strip then costs about 8 instructions, and lanes share
      // out the pieces by powers of two.
      if (stored < std::max<int64_t>(strip, 4))
        step.rest +=
            8 * outputs * unit * bytes / strip * PowerOf2Ceil(strip / stored);
    }
    return step;
  }

  // Warps share out the accumulator's rows first.
  auto [down, across] = countFragments(tiling);
  double warpsDown = std::gcd(tiling.warps, down);
  double ownRows = kFragmentRows * down / warpsDown;
  double ownColumns = kFragmentColumns * across * warpsDown / tiling.warps;
  double terms = isWgrad ? tiling.m : tiling.n * in;
  double sums = ownRows * ownColumns / kWarpSize * (isWgrad ? 1 : tiling.n);
  double pixel =
      (isWgrad ? ownColumns : ownRows) * terms * bytes / 4 / kWarpSize;
  double factor =
      (isWgrad ? ownRows : ownColumns) * terms * bytes / 4 / kWarpSize;
  step.registers += inputs * pixel + (isWgrad ? taps * sums + held * factor
                                              : held * sums + taps * factor);
  step.setup += taps * (isWgrad ? 3 * sums : factor);
  step.products =
      masking * taps * tiling.k * ownRows * (isWgrad ? pixel : factor) / 8;
  step.rest +=
      inputs * pixel / 2 + (isWgrad ? held * factor : outputs * (6 + 2 * sums));
  return step;
}

int64_t StripModel::countResidentBlocks(const ConvTiling &tiling) const {
  constexpr int64_t mostBlocks = 32;
  // A block too many would cost wgrad's few long blocks a whole second wave.
  double needed = describeStep(tiling).registers * (isWgrad ? 1.1 : 1);
  int64_t warps = Target::kRegistersPerBlock / kSchedulers / kWarpSize /
                  roundUp(static_cast<int64_t>(needed), 8) * kSchedulers;
  return std::max<int64_t>(1, std::min({mostBlocks, warps / tiling.warps,
                                        machine.chip->sharedBytes /
                                            (getSharedBytes(tiling) +
                                             Target::kReservedSharedBytes)}));
}

std::vector<ConvTiling> StripModel::list(const ConvTiling &pinned) const {
  constexpr double mostRegisters = 232;
  /// That the kernel's lists can hold.
  constexpr int64_t mostTiles = 150;
  /// Finished rows must still fit when their store's layout pads them.
  constexpr int64_t mostStoredRegisters = 64;
  /// Beyond this, the walk leaves the instruction cache.
  constexpr double mostInstructions = 1600;
  std::vector<ConvTiling> tilings = {pinned};
  auto branch = [&](ConvTiling::Parameter member,
                    Values (StripModel::*getValues)(const ConvTiling &) const) {
    branchOn(tilings, member, std::bind_front(getValues, this));
  };
  branchAmong(tilings, &ConvTiling::direct, {0, 1});
  erase_if(tilings, [&](const ConvTiling &tiling) {
    return tiling.direct ? pinned.slide < 1 && !doesFmaPay()
                         : !suitsTensorCores();
  });
  branchOn(tilings, &ConvTiling::unit, [&](const ConvTiling &tiling) {
    if (!tiling.direct)
      return Values{1};
    Values units = isPowerOf2_64(out)
                       ? Values{1, 2, 4}
                       : Values{out >> countr_zero<uint64_t>(out)};
    if (isPlanar && isInterleaved(out) && !is_contained(units, groups * out))
      units.push_back(groups * out);
    return units;
  });
  branch(&ConvTiling::n, &StripModel::listGroups);
  branch(&ConvTiling::m, &StripModel::listStrips);
  branch(&ConvTiling::warps, &StripModel::listWarps);
  branchAmong(tilings, &ConvTiling::k, {1, 2, 3, 4, 5, 6, 7, 8, 12, 14, 16});
  branchAmong(tilings, &ConvTiling::stages,
              machine.target->hasCpAsync() ? Values{4, 3, 2} : Values{2});
  erase_if(tilings, [&](const ConvTiling &tiling) {
    Step step = describeStep(tiling);
    int64_t tiles = std::max(slots * columns.up * tiling.k,
                             isWgrad && tiling.direct ? taps * in : 0);
    int64_t stored = isWgrad
                         ? 0
                         : countOutputs(tiling) * tiling.m * tiling.n * out *
                               accumulatorWords / (kWarpSize * tiling.warps);
    return !sharesOutEvenly(tiling) || stored > mostStoredRegisters ||
           tiles > mostTiles || step.registers > mostRegisters ||
           step.products + step.rest > mostInstructions ||
           2 * getSharedBytes(tiling) > machine.target->sharedBytes;
  });
  branch(&ConvTiling::slide, &StripModel::listSlides);
  branch(&ConvTiling::split, &StripModel::listSplits);
  return tilings;
}

/// The bytes that a strip reads in one piece.
double StripModel::getRunBytes(const ConvTiling &tiling) const {
  if (isPlanar)
    return 1.0 * std::min(tiling.m * tiling.k, columns.places) * bytes;
  return 1.0 * tiling.n * in * bytes * (tiling.n < groups ? 1 : columns.places);
}

/// To L2, for a band that completes `slide` rows in `steps`.
double StripModel::countRequests(const ConvTiling &tiling, double slide,
                                 double steps) const {
  auto countFor = [](double run) {
    return std::max(std::ceil(run / kCacheLineBytes),
                    std::ceil(run / kSectorBytes) / 3);
  };
  if (isPlanar) {
    double run = getRunBytes(tiling);
    return tiling.n * tiling.m * tiling.k * bytes / run *
           (steps * in * rows.down *
                countFor(run * columns.down + kSectorBytes) +
            slide * out * rows.up * countFor(run * columns.up + kSectorBytes));
  }
  double stored = tiling.n * out * bytes;
  double byWarp = tiling.direct && !isWgrad
                      ? std::gcd(tiling.n * out / tiling.unit, kWarpSize) *
                            tiling.unit * bytes
                      : stored;
  return tiling.m *
         (steps * countInputs(tiling) * countFor(tiling.n * in * bytes) +
          slide * countOutputs(tiling) * stored / byWarp * countFor(byWarp));
}

double StripModel::estimate(const ConvTiling &tiling) const {
  constexpr double startCycles = 2200;
  constexpr double latency = 1200;
  constexpr double dramBytesPerCycle = 1400;
  constexpr double cyclesPerRequest = 1.5;
  /// DRAM loses as much time as these bytes take with each run.
  constexpr double gapBytes = 11;
  /// Short runs each take a whole line of L1, and slow down when it is full.
  constexpr double mostPendingBytes = 96 * 1024;
  double bands = countBands(tiling);
  double height = countRows(tiling);
  double slide = height / std::ceil(height / tiling.slide);
  double steps = slide + divideCeilSigned(slots - rows.up, rows.up);
  double turns = isWgrad ? std::ceil(bands / tiling.split) : 1;
  double allBlocks =
      (isWgrad ? tiling.split : bands) * divideCeilSigned(groups, tiling.n);
  double blocks = allBlocks / machine.multiprocessors;
  double resident = countResidentBlocks(tiling);

  // wgrad skips the rows outside a band, and the others only padding.
  Step step = describeStep(tiling);
  double multiplying =
      isWgrad ? slide : steps - (steps - slide) * slide / height;
  double instructions =
      step.setup + turns * (multiplying * step.products + steps * step.rest);
  double ahead =
      getVectorBytes(tiling) < 4 ? 1 : std::max<int64_t>(tiling.stages - 1, 1);
  double walk = startCycles + turns * latency +
                std::max(2 * instructions, turns * steps * latency / ahead);

  double bytesOfChannel = 1.0 * sizes.request.n * rows.places * columns.places *
                          groups * bytes / allBlocks;
  double inBytes = bytesOfChannel * in * rows.down * columns.down;
  double outBytes = bytesOfChannel * out * rows.up * columns.up;
  double run = getRunBytes(tiling);
  double pendingInRuns =
      std::min(blocks, resident) * ahead *
      (inBytes + (isWgrad ? outBytes : 0)) / (turns * slide) *
      (isPlanar || run >= kCacheLineBytes ? 0 : kCacheLineBytes / run);
  // L2 serves most of the rows that two bands share.
  double dram = (inBytes * (1 + (steps / slide - 1) / 5) + outBytes) *
                (1 + gapBytes / run) *
                (pendingInRuns > mostPendingBytes ? 1.15 : 1) *
                machine.multiprocessors / dramBytesPerCycle;
  double l2 = turns * countRequests(tiling, slide, steps) * cyclesPerRequest;
  auto estimateWave = [&](double count) {
    double most = std::ceil(count);
    return overlap({std::ceil(most * tiling.warps / kSchedulers) * instructions,
                    most * l2, count * dram, walk},
                   3);
  };

  // Blocks drift apart, so the truth is between whole waves and an even flow.
  double waves = std::floor(blocks / resident);
  double left = blocks - waves * resident;
  double inWaves =
      waves * estimateWave(resident) + (left > 0 ? estimateWave(left) : 0);
  double flowing =
      waves > 0 ? estimateWave(resident) * blocks / resident : inWaves;
  double shareBytes =
      isWgrad ? 4.0 * accumulatorWords * tiling.split * taps * in * out * groups
              : 0;
  return (inWaves + flowing) / 2 + 1.5 * shareBytes / dramBytesPerCycle;
}

std::vector<ConvTiling> tile::rankStrips(const ConvSizes &sizes,
                                         const Machine &machine,
                                         const ConvTiling &pinned,
                                         size_t count) {
  StripModel model(sizes, machine, pinned.planar > 0);
  return takeCheapest(model.list(pinned), count,
                      std::bind_front(&StripModel::estimate, &model));
}
