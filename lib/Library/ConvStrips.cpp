//===- ConvStrips.cpp - Chooses how small groups slide down an image ------===//

#include "ConvModel.h"
#include "Tunables.h"

#include <cmath>
#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;
using Values = SmallVector<int64_t>;

constexpr int64_t kLanes = 32;
constexpr int64_t kSectorBytes = 32;
/// Of one mma.sync.
constexpr int64_t kFragmentRows = 16;
constexpr int64_t kFragmentColumns = 8;

bool ConvSizes::canSlide() const {
  constexpr int64_t mostTaps = 128;
  constexpr int64_t mostChannels = 128;
  constexpr int64_t longestStride = 8;
  int64_t taps = 1;
  for (auto [index, axis] : enumerate(given.axes)) {
    bool isDepth = given.axes.size() - index == 3;
    if (axis.filter == kDynamicSize || axis.stride > longestStride ||
        (axis.stride > 1 &&
         (isDepth ? given.pass == Pass::Dgrad : axis.dilation > 1)))
      return false;
    taps = std::min(taps * axis.filter, mostTaps + 1);
  }
  return taps <= mostTaps && given.c >= 1 && given.k >= 1 &&
         std::max(c, k) <= mostChannels;
}

namespace {

/// Estimates the time of strips from their instructions, from the latency of
/// one block's walk, and from the traffic to L2 and DRAM.
class StripModel {
public:
  StripModel(const ConvSizes &sizes, const Machine &machine);

  std::vector<ConvTiling> list(const ConvTiling &pinned) const;
  /// In cycles. Only the order of two estimates means much.
  double estimate(const ConvTiling &tiling) const;

private:
  /// An axis, as kernels/conv/strips.mlir describes it.
  struct Walk {
    int64_t filter = 1, up = 1, down = 1, dilation = 1;
    /// In one phase of the dilation.
    int64_t places = 1;
  };
  /// What one thread needs.
  struct Step {
    double registers;
    /// Instructions before the walk, for a step's products, and for its rest.
    double setup, products, rest;
  };

  bool suitsTensorCores() const;
  bool doesFmaPay() const;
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
  Step describeStep(const ConvTiling &tiling) const;
  int64_t countResidentBlocks(const ConvTiling &tiling) const;

  const ConvSizes &sizes;
  const Machine &machine;
  bool isWgrad, isFolded, isPlanar;
  int64_t groups, bytes, accumulatorWords;
  /// The channels of one group that the taps read, and the others.
  int64_t in, out;
  Walk planes, rows, columns;
  int64_t taps, slots;
};

} // namespace

StripModel::StripModel(const ConvSizes &sizes, const Machine &machine)
    : sizes(sizes), machine(machine),
      isWgrad(sizes.request.pass == Pass::Wgrad),
      isFolded(sizes.request.axes.size() == 1),
      isPlanar(sizes.request.layout == ConvRequest::Layout::NCHW),
      groups(sizes.request.groups), bytes(sizes.elementBytes),
      accumulatorWords(divideCeilSigned(
          getElementBytes(sizes.request.getAccumulatorType()), 4)),
      in(sizes.c), out(sizes.k) {
  bool isDgrad = sizes.request.pass == Pass::Dgrad;
  if (isDgrad)
    std::swap(in, out);
  for (auto [axis, walk] :
       zip(reverse(sizes.request.axes), std::array{&columns, &rows, &planes})) {
    walk->filter = axis.filter;
    (isDgrad ? walk->up : walk->down) = axis.stride;
    walk->dilation = walk == &planes ? 1 : axis.dilation;
    walk->places = divideCeilSigned(isDgrad ? axis.input : axis.getOutput(),
                                    walk->up * walk->dilation);
  }
  taps = planes.filter * rows.filter * columns.filter;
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

/// Tensor cores do better by a plain product once a group fills a sector.
bool StripModel::doesFmaPay() const {
  return std::min(in, out) * bytes < kSectorBytes ||
         (bytes >= 4 && !sizes.request.tf32);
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
  int64_t ownOuts = std::min(tiling.unit, out);
  int64_t sharers = out / ownOuts;
  if (tiling.unit % ownOuts != 0 || out % ownOuts != 0 ||
      !isPowerOf2_64(sharers))
    return choices;
  for (int64_t threads : isPlanar ? Values{1, 2, 4, 8, 16, 32}
                                  : Values{4, 8, 16, 24, 32, 48, 64, 96, 128})
    if (std::gcd(threads, kLanes) % sharers == 0)
      choices.push_back(threads * tiling.unit / out);
  return choices;
}

Values StripModel::listStrips(const ConvTiling &tiling) const {
  if (!tiling.direct)
    return {kFragmentRows, 2 * kFragmentRows};
  int64_t least = kLanes / std::gcd(tiling.n * out / tiling.unit, kLanes);
  return {least, 2 * least, 4 * least};
}

Values StripModel::listWarps(const ConvTiling &tiling) const {
  constexpr int64_t mostWarps = 4;
  int64_t fragments =
      tiling.direct ? tiling.m * tiling.n * out / tiling.unit / kLanes
      : isWgrad     ? divideCeilSigned(tiling.n * in, kFragmentRows) *
                          (tiling.n * out / kFragmentColumns)
                    : tiling.m / kFragmentRows * (out / kFragmentColumns);
  Values choices;
  for (int64_t warps = 1; warps <= mostWarps; ++warps)
    if (tiling.direct ? fragments == warps : fragments % warps == 0)
      choices.push_back(warps);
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
  return planes.filter * std::min(rows.down, rows.filter) * span;
}

int64_t StripModel::countRows(const ConvTiling &tiling) const {
  if (!isFolded)
    return rows.places;
  return divideCeilSigned(
      columns.places, tiling.k * divideCeilSigned(tiling.m, columns.dilation));
}

double StripModel::countBands(const ConvTiling &tiling) const {
  int64_t across = isFolded ? divideCeilSigned(tiling.m, columns.dilation)
                            : divideCeilSigned(columns.places, tiling.k);
  double strips =
      1.0 * sizes.request.n * planes.places * across * columns.dilation;
  return std::ceil(strips / tiling.m) * rows.dilation *
         divideCeilSigned(countRows(tiling), tiling.slide);
}

int64_t StripModel::getVectorBytes(const ConvTiling &tiling) const {
  if (!isPlanar)
    return std::gcd(std::gcd(groups, tiling.n) * in * bytes, kVectorBytes);
  const ConvRequest::Axis &width = sizes.request.axes.back();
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
  double threads = 1.0 * tiling.warps * kLanes;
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
  if (tiling.direct) {
    double unit = tiling.unit;
    double channels = 1.0 * in * divideCeilSigned(tiling.unit, out);
    step.registers +=
        accumulatorWords * ((taps * in + held) * unit + inputs * channels);
    step.setup += 3 * unit * taps * in;
    step.products = unit * taps * in * tiling.k;
    step.rest +=
        inputs * ((isPlanar ? channels : 1) + (bytes < 4 ? channels : 0)) +
        outputs * (3 + unit) + (isWgrad ? held * unit : 0);
    return step;
  }

  // Warps share out the accumulator's rows first.
  double sumRows = isWgrad ? roundUp(tiling.n * in, kFragmentRows) : tiling.m;
  double sumColumns = (isWgrad ? tiling.n : 1) * out;
  double down =
      std::gcd(tiling.warps, static_cast<int64_t>(sumRows) / kFragmentRows);
  double ownRows = sumRows / down;
  double ownColumns = sumColumns * down / tiling.warps;
  double terms = isWgrad ? tiling.m : tiling.n * in;
  double sums = ownRows * ownColumns / kLanes * (isWgrad ? 1 : tiling.n);
  double pixel = ownRows * terms * bytes / 4 / kLanes;
  double factor = ownColumns * terms * bytes / 4 / kLanes;
  step.registers += inputs * pixel + (isWgrad ? taps * sums + held * factor
                                              : held * sums + taps * factor);
  step.setup += taps * (isWgrad ? 3 * sums : factor);
  step.products = taps * tiling.k * ownRows * factor / 8;
  step.rest +=
      inputs * pixel / 2 + (isWgrad ? held * factor : outputs * (6 + 2 * sums));
  return step;
}

int64_t StripModel::countResidentBlocks(const ConvTiling &tiling) const {
  constexpr int64_t mostBlocks = 32;
  constexpr int64_t schedulers = 4;
  int64_t registers =
      roundUp(static_cast<int64_t>(describeStep(tiling).registers), 8);
  int64_t warps =
      Target::kRegistersPerBlock / schedulers / kLanes / registers * schedulers;
  return std::max<int64_t>(1, std::min({mostBlocks, warps / tiling.warps,
                                        machine.chip->sharedBytes /
                                            (getSharedBytes(tiling) +
                                             Target::kReservedSharedBytes)}));
}

std::vector<ConvTiling> StripModel::list(const ConvTiling &pinned) const {
  constexpr double mostRegisters = 232;
  /// That the kernel's text can list.
  constexpr int64_t mostTiles = 150;
  /// Beyond this, the walk leaves the instruction cache.
  constexpr double mostInstructions = 1600;
  std::vector<ConvTiling> tilings = {pinned};
  auto branch = [&](int64_t ConvTiling::*member,
                    Values (StripModel::*getValues)(const ConvTiling &) const) {
    branchOn(tilings, member, std::bind_front(getValues, this));
  };
  auto branchAmong = [&](int64_t ConvTiling::*member, const Values &values) {
    branchOn(tilings, member, [&](const ConvTiling &) { return values; });
  };
  branchAmong(&ConvTiling::direct, {0, 1});
  erase_if(tilings, [&](const ConvTiling &tiling) {
    return tiling.direct ? pinned.slide < 1 && !doesFmaPay()
                         : !suitsTensorCores();
  });
  branchOn(tilings, &ConvTiling::unit, [&](const ConvTiling &tiling) {
    if (!tiling.direct)
      return Values{1};
    return isPowerOf2_64(out) ? Values{1, 2, 4}
                              : Values{out >> countr_zero<uint64_t>(out)};
  });
  branch(&ConvTiling::n, &StripModel::listGroups);
  branch(&ConvTiling::m, &StripModel::listStrips);
  branch(&ConvTiling::warps, &StripModel::listWarps);
  branchAmong(&ConvTiling::k, {1, 2, 3, 4, 5, 6, 7, 8, 12, 14, 16});
  branchAmong(&ConvTiling::stages, {machine.target->hasCpAsync() ? 4 : 2});
  erase_if(tilings, [&](const ConvTiling &tiling) {
    Step step = describeStep(tiling);
    int64_t tiles = std::max(slots * columns.up * tiling.k,
                             isWgrad && tiling.direct ? taps * in : 0);
    return tiles > mostTiles || step.registers > mostRegisters ||
           step.products + step.rest > mostInstructions ||
           2 * getSharedBytes(tiling) > machine.target->sharedBytes;
  });
  branch(&ConvTiling::slide, &StripModel::listSlides);
  branch(&ConvTiling::split, &StripModel::listSplits);
  return tilings;
}

double StripModel::estimate(const ConvTiling &tiling) const {
  constexpr double latency = 1200;
  constexpr double dramBytesPerCycle = 1600;
  constexpr double cyclesPerRequest = 2.4;
  constexpr double lineBytes = 128;

  Step step = describeStep(tiling);
  double bands = countBands(tiling);
  double slabs = divideCeilSigned(groups, tiling.n);
  double height = countRows(tiling);
  double slide = height / std::ceil(height / tiling.slide);
  double steps = slide + divideCeilSigned(slots - rows.up, rows.up);
  double turns = isWgrad ? std::ceil(bands / tiling.split) : 1;
  double blocks = std::ceil((isWgrad ? tiling.split : bands) * slabs /
                            machine.multiprocessors);
  double waves = std::max(1.0, blocks / countResidentBlocks(tiling));

  bool isMasked = isWgrad && columns.places % tiling.k != 0;
  double instructions =
      step.setup +
      turns * ((isWgrad ? slide * (isMasked ? 1.3 : 1)
                        : steps - (steps - slide) * slide / height) *
                   step.products +
               steps * step.rest);
  double issue = std::ceil(blocks * tiling.warps / 4) * instructions;
  double walk = (waves + std::ceil(waves)) / 2 *
                (latency * (1 + turns) +
                 std::max(2 * instructions,
                          turns * steps * latency /
                              (getVectorBytes(tiling) < 4
                                   ? 1
                                   : std::max<int64_t>(tiling.stages - 1, 1))));

  double inBytes = 1.0 * tiling.n * in * bytes;
  double outBytes = 1.0 * tiling.n * out * bytes;
  double warpBytes =
      tiling.direct && !isWgrad
          ? std::gcd(tiling.n * out / tiling.unit, kLanes) * tiling.unit * bytes
          : outBytes;
  auto countRequests = [&](double run) {
    return std::max(std::ceil(run / lineBytes),
                    std::ceil(run / kSectorBytes) / 3);
  };
  double requests = blocks * turns * tiling.m *
                    (steps * countInputs(tiling) * countRequests(inBytes) +
                     slide * countOutputs(tiling) * outBytes / warpBytes *
                         countRequests(warpBytes));
  // DRAM is slower for short runs, and whole pixels make long ones.
  double run = slabs > 1 ? inBytes : inBytes * columns.places;
  if (isPlanar) {
    run = 1.0 * std::min(tiling.m * tiling.k, columns.places) * bytes;
    double runs = 1.0 * tiling.m * tiling.k * bytes / run;
    requests = blocks * turns * tiling.n * runs *
               (steps * in * planes.filter * rows.down *
                    countRequests(run * columns.down + kSectorBytes) +
                slide * out * rows.up *
                    countRequests(run * columns.up + kSectorBytes));
  }

  double places = 1.0 * sizes.request.n * planes.places * rows.places *
                  rows.dilation * columns.places * columns.dilation;
  double shares = isWgrad ? 8.0 * tiling.split * taps * in * out * groups : 0;
  double traffic = places * groups * bytes * (1 + 12 / run) *
                   (in * planes.down * rows.down * columns.down *
                        (1 + (steps / slide - 1) / 4) +
                    out * rows.up * columns.up);
  return overlap({issue, walk, requests * cyclesPerRequest,
                  traffic / dramBytesPerCycle},
                 3) +
         shares / dramBytesPerCycle / 2;
}

std::vector<ConvTiling> tile::rankStrips(const ConvSizes &sizes,
                                         const Machine &machine,
                                         const ConvTiling &pinned,
                                         size_t count) {
  StripModel model(sizes, machine);
  std::vector<ConvTiling> tilings = model.list(pinned);
  std::vector<std::pair<double, size_t>> order;
  order.reserve(tilings.size());
  for (auto [index, tiling] : enumerate(tilings))
    order.emplace_back(model.estimate(tiling), index);
  sort(order);
  order.resize(std::min(order.size(), std::max<size_t>(count, 1)));
  std::vector<ConvTiling> best;
  best.reserve(order.size());
  for (auto [time, index] : order)
    best.push_back(tilings[index]);
  return best;
}
