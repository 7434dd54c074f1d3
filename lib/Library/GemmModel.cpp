//===- GemmModel.cpp - Estimates the time of a gemm's tiling --------------===//

#include "GemmModel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace tile;

/// What stands for a size that only the launch gives.
constexpr double kTypicalSize = 4096;
constexpr double kTypicalBatch = 8;

/// Bytes per cycle of one multiprocessor.
constexpr double kSharedRate = 128;
constexpr double kPeakL2Rate = 64;
constexpr double kStoreRate = 24;

/// Elements per cycle of one multiprocessor, from global to shared memory.
constexpr double kNarrowLoadRate = 12;
/// And from a staggered buffer to registers.
constexpr double kStaggeredLoadRate = 16;

/// In cycles.
constexpr double kLoadLatency = 1100;
constexpr double kTmaLatency = 1500;
constexpr double kStaggeredStepLatency = 400;
constexpr double kLaunchLatency = 3500;
constexpr double kOverlappedLaunchLatency = 1000;

/// The compiler repacks an operand with this many elements, or a smaller one of
/// which blocks read this many in all.
constexpr double kLeastRepackedElements = 65536;
constexpr double kLeastRepackedReads = 1 << 17;

/// Shared memory that the compiler keeps for itself.
constexpr int64_t kTmaEpilogueBytes = int64_t{32} * 1024;
constexpr int64_t kBarrierBytes = 2048;

double tile::overlap(std::initializer_list<double> times, double sharpness) {
  double sum = 0;
  for (double time : times)
    sum += std::pow(time, sharpness);
  return std::pow(sum, 1 / sharpness);
}

int64_t tile::getPairGain(double tiles, int64_t sharedRows) {
  if (std::fmod(tiles, 2) == 0)
    return 4 * sharedRows;
  return tiles >= 24 ? sharedRows : 0;
}

static GemmEngine getEngine(const GemmRequest &request, const Target &target) {
  int since = 80;
  switch (request.dtype) {
  case ElementType::F16:
    since = request.transposeA ? 75 : 70;
    break;
  case ElementType::I8:
    since = 75;
    break;
  case ElementType::E4M3:
  case ElementType::E5M2:
    since = 89;
    break;
  default:
    break;
  }
  if (target.capability < since ||
      request.getAccumulatorType() == ElementType::F64 ||
      (request.dtype == ElementType::F32 && !request.tf32))
    return GemmEngine::Fma;
  if (request.dtype == ElementType::I8 ? target.hasIntegerTcgen05()
                                       : target.hasTensorMemory())
    return GemmEngine::Tcgen05;
  return target.hasWgmma() ? GemmEngine::Wgmma : GemmEngine::Mma;
}

GemmModel::Rates GemmModel::getRates(const Target &chip) {
  switch (chip.capability) {
  case 70:
    return {512, 64, 32, 24, 550};
  case 75:
    return {256, 64, 2, 20, 350};
  case 80:
    return {1024, 64, 32, 36, 1100};
  case 87:
    return {1024, 128, 2, 20, 160};
  case 90:
    return {1300, 128, 64, 58, 1100};
  case 100:
    return {1024, 128, 64, 48, 3800};
  case 103:
    return {1024, 128, 2, 48, 3800};
  case 110:
    return {1024, 128, 2, 48, 170};
  case 121:
    return {256, 128, 2, 20, 110};
  default:
    return {256, 128, 2, 20, 450};
  }
}

static double estimateSize(int64_t size, double typical = kTypicalSize) {
  return size == kDynamicSize ? typical : std::max<double>(size, 1);
}

/// The power of two, up to a cache line, that rows of this length start on.
static int64_t getRowAlignment(int64_t row, int64_t elementBytes) {
  return std::gcd(row == kDynamicSize ? 0 : row * elementBytes, 128);
}

/// The extra requests to L2, as a share of the least. Rows that are not even
/// multiples of 16 bytes get repacked.
static double getLineWaste(int64_t alignment) {
  return alignment == 128 || alignment < 16 ? 0 : (alignment == 16 ? 1 : 0.5);
}

GemmModel::GemmModel(const GemmRequest &request, const Machine &machine)
    : machine(machine), m(estimateSize(request.m)), n(estimateSize(request.n)),
      k(estimateSize(request.k)),
      batch(estimateSize(request.batch.value_or(1), kTypicalBatch)),
      inputBytes(getElementBytes(request.dtype)),
      accumulatorBytes(getElementBytes(request.getAccumulatorType())),
      outputBytes(getElementBytes(request.getOutputType())),
      engine(getEngine(request, *machine.target)),
      isContiguousAlongM(request.transposeA),
      isContiguousAlongN(!request.transposeB),
      alignmentOfA(getRowAlignment(request.transposeA ? request.m : request.k,
                                   inputBytes)),
      alignmentOfB(getRowAlignment(request.transposeB ? request.k : request.n,
                                   inputBytes)),
      hasDynamicRows(
          (request.transposeA ? request.m : request.k) == kDynamicSize ||
          (request.transposeB ? request.k : request.n) == kDynamicSize),
      // The items of a batch must start on multiples of 16 bytes.
      staggers(
          machine.target->hasCpAsync() &&
          (batch == 1 || std::fmod(std::gcd(std::llround(m), std::llround(n)) *
                                       k * inputBytes,
                                   16) == 0)),
      rates(getRates(*machine.chip)) {}

int64_t GemmModel::getStageBudget() const {
  return machine.target->sharedBytes -
         (machine.target->hasTma() ? kTmaEpilogueBytes + kBarrierBytes : 0);
}

int64_t GemmModel::getAccumulatorRegisters(const GemmTiling &tiling) const {
  return tiling.m * tiling.n *
         (std::max(accumulatorBytes, outputBytes) == 8 ? 2 : 1) /
         (32 * tiling.warps);
}

double GemmModel::countTiles(const GemmTiling &tiling) const {
  return batch * std::ceil(m / tiling.m) * std::ceil(n / tiling.n);
}

Tcgen05Schedule GemmModel::getSchedule(const GemmTiling &tiling) const {
  double neighbours = std::ceil(tiling.swap ? n / tiling.n : m / tiling.m);
  return {tiling.getRows(),
          tiling.getColumns(),
          inputBytes,
          static_cast<int64_t>(neighbours),
          tiling.swap ? isContiguousAlongM : isContiguousAlongN,
          /*hasProducer=*/countNarrowElements(tiling) == 0};
}

std::pair<double, double>
GemmModel::getCluster(const GemmTiling &tiling) const {
  if (engine == GemmEngine::Tcgen05 && getSchedule(tiling).isPaired())
    return {tiling.swap ? 1 : 2, tiling.swap ? 2 : 1};
  if (!machine.target->hasMulticast() ||
      (countTiles(tiling) * tiling.split <= machine.multiprocessors &&
       getLineWaste(alignmentOfA) + getLineWaste(alignmentOfB) == 0))
    return {1, 1};

  int64_t alongM = getPairGain(std::ceil(m / tiling.m), tiling.n);
  int64_t alongN = getPairGain(std::ceil(n / tiling.n), tiling.m);
  return {alongM > 0 && alongM >= alongN ? 2 : 1, alongN > alongM ? 2 : 1};
}

std::pair<int64_t, int64_t>
GemmModel::countOddRows(const GemmTiling &tiling) const {
  auto isOdd = [&](int64_t alignment, double rows, double readers) {
    return alignment < 4 && !isRepacked(alignment, rows, readers);
  };
  int64_t ofA = isOdd(alignmentOfA, m, std::ceil(n / tiling.n)) ? tiling.m : 0;
  int64_t ofB = isOdd(alignmentOfB, n, std::ceil(m / tiling.m)) ? tiling.n : 0;
  return tiling.swap ? std::pair(ofB, ofA) : std::pair(ofA, ofB);
}

int64_t GemmModel::countNarrowElements(const GemmTiling &tiling) const {
  auto [first, second] = countOddRows(tiling);
  return tiling.k * (first + second);
}

bool GemmModel::isRepacked(int64_t alignment, double rows,
                           double readers) const {
  return alignment < 16 && machine.target->hasCpAsync() &&
         readers >= kLeastRepackedReuse &&
         (batch * rows * k >= kLeastRepackedElements ||
          batch * rows * k * readers >= kLeastRepackedReads);
}

double GemmModel::getBusyShare(const GemmTiling &tiling) const {
  return std::min(1.0,
                  countTiles(tiling) * tiling.split / machine.multiprocessors);
}

int64_t GemmModel::countResidentBlocks(const GemmTiling &tiling) const {
  // A block with a producer warp is planned to have the multiprocessor alone.
  int64_t narrow = countNarrowElements(tiling);
  if (isAsynchronous() &&
      (narrow == 0 ||
       (staggers && 2 * narrow * inputBytes < getStageBytes(tiling))))
    return 1;
  int64_t registers =
      64 +
      (getAccumulatorRegisters(tiling) + narrow / (32 * tiling.warps)) * 3 / 2;
  int64_t byRegisters =
      Target::kRegistersPerBlock / (registers * 32 * tiling.warps);
  int64_t byMemory =
      (machine.chip->sharedBytes + Target::kReservedSharedBytes) /
      (getStageBytes(tiling) * tiling.stages + Target::kReservedSharedBytes);
  return std::max<int64_t>(1, std::min(byRegisters, byMemory));
}

/// The rows plus the columns of the squarest part of a tile that each of
/// `parts` can own.
static double getHalfPerimeter(const GemmTiling &tiling, int64_t parts) {
  double best = tiling.m + tiling.n;
  for (int64_t along = 1; along <= parts; along *= 2)
    best =
        std::min(best, 1.0 * tiling.m / along + 1.0 * tiling.n * along / parts);
  return best;
}

/// Of one step along K, when `blocks` share the multiprocessor.
double GemmModel::estimateArithmetic(const GemmTiling &tiling,
                                     double blocks) const {
  double work = 1.0 * tiling.m * tiling.n * tiling.k;
  // With one warp on each scheduler, nothing runs while it waits.
  double warps = blocks * tiling.warps;
  double busy = warps >= 8 || engine == GemmEngine::Wgmma ? 1 : 0.8;
  busy *= std::min(1.0, warps / 4);

  switch (engine) {
  case GemmEngine::Tcgen05:
    return getSchedule(tiling).getArithmeticCycles(tiling.k);
  case GemmEngine::Wgmma:
    return work * inputBytes / (4096 * busy);
  case GemmEngine::Mma:
    return work * inputBytes / (2 * rates.mma * busy);
  case GemmEngine::Fma:
    break;
  }
  // Loads and conversions take issue slots from the arithmetic.
  int64_t threads = 32 * tiling.warps;
  double operands = getHalfPerimeter(tiling, threads) * threads * tiling.k;
  // A step that is too long does not stay in the instruction cache.
  if (work / threads > 1024)
    busy *= 0.9;
  return (work + operands * (inputBytes < 4 ? 1.25 : 0.5)) /
         ((accumulatorBytes == 8 ? rates.f64 : rates.f32) * busy);
}

double GemmModel::estimateSharedTraffic(const GemmTiling &tiling) const {
  if (engine == GemmEngine::Tcgen05) {
    Tcgen05Schedule schedule = getSchedule(tiling);
    return (schedule.getOperandBytes(tiling.k) +
            0.5 * schedule.getStageBytes(tiling.k)) /
           kSharedRate;
  }
  // Each wgmma reads 64 rows and all columns; each warp reads its own operands.
  double rowsRead =
      engine == GemmEngine::Wgmma
          ? std::ceil(tiling.getRows() / 64.0) * (64 + tiling.getColumns())
          : getHalfPerimeter(tiling, tiling.warps) * tiling.warps;
  return (rowsRead * tiling.k * inputBytes + 0.5 * getStageBytes(tiling)) /
         kSharedRate;
}

/// What one step along K of one block adds to its multiprocessor's time.
double GemmModel::estimateStep(const GemmTiling &tiling, double blocks) const {
  // A pair's smaller stages make its ring deeper.
  double stageBytes = engine == GemmEngine::Tcgen05
                          ? getSchedule(tiling).getStageBytes(tiling.k)
                          : getStageBytes(tiling);
  double stages = tiling.stages * getStageBytes(tiling) / stageBytes;
  auto [pairedM, pairedN] = getCluster(tiling);
  double rowsRead = std::min<double>(tiling.m, m) *
                        (1 + getLineWaste(alignmentOfA)) / pairedN +
                    std::min<double>(tiling.n, n) *
                        (1 + getLineWaste(alignmentOfB)) / pairedM;
  double l2 = std::max(rowsRead * tiling.k * inputBytes * getBusyShare(tiling) /
                           rates.l2,
                       stageBytes / kPeakL2Rate);
  // One stage is being read, and the next is needed before that ends.
  double latency = (isAsynchronous() ? kTmaLatency : kLoadLatency) /
                   (std::max(0.5, stages - 1.5) * blocks);
  // Narrow loads from memory run only one step ahead, and each moves little.
  // From a staggered buffer they hold up the block's product, and B is stored
  // again.
  if (int64_t narrow = countNarrowElements(tiling); narrow && !staggers)
    latency = kTmaLatency / blocks + narrow / kNarrowLoadRate;
  else if (narrow)
    latency = std::max(
        latency,
        (kStaggeredStepLatency + estimateArithmetic(tiling, blocks)) / blocks +
            (narrow + 2.0 * countOddRows(tiling).second * tiling.k) /
                kStaggeredLoadRate);
  // Arithmetic is never quite hidden, since it draws on the chip's power. Warps
  // that only load overlap with the others better than instructions do.
  double arithmetic = estimateArithmetic(tiling, blocks);
  double waits = engine == GemmEngine::Wgmma ? 12 : 60 / blocks;
  // The thread that issues tcgen05 instructions never waits for them.
  return (engine == GemmEngine::Tcgen05 ? 0 : waits) + 0.03 * arithmetic +
         overlap({arithmetic, estimateSharedTraffic(tiling), l2, latency},
                 isAsynchronous() ? 8 : 4);
}

/// What starting and storing a tile adds, beyond what other work hides.
double GemmModel::estimateEpilogue(const GemmTiling &tiling,
                                   double blocks) const {
  // Partial sums are stored as whole tiles.
  double bytes = tiling.split > 1
                     ? 1.0 * tiling.m * tiling.n * accumulatorBytes
                     : std::min<double>(m, tiling.m) *
                           std::min<double>(n, tiling.n) * outputBytes;
  double store = bytes / kStoreRate * (tiling.swap ? 2 : 1);
  if (isAsynchronous())
    return 300 + store / 2;
  return (kLoadLatency + store) / blocks;
}

double GemmModel::estimateDram(const GemmTiling &tiling) const {
  // A wave covers a patch of c that is as square as the problem allows. If the
  // operands do not stay in L2, each wave reads its panels again.
  double panels = m + n;
  if (panels * k * inputBytes > machine.l2Bytes / 2.0) {
    double area = std::min(m * n, 1.0 * machine.multiprocessors * tiling.m *
                                      tiling.n / tiling.split);
    double side = std::min({std::sqrt(area), m, n});
    panels = std::max(panels, m * n / area * (side + area / side));
  }
  // It takes most of the multiprocessors to keep DRAM busy.
  double rate = rates.dram * std::min(1.0, getBusyShare(tiling) / 0.6);
  return batch * (panels * k * inputBytes + m * n * outputBytes) / rate;
}

double GemmModel::estimate(const GemmTiling &tiling) const {
  auto [pairedM, pairedN] = getCluster(tiling);
  double tiles = batch * std::ceil(m / tiling.m / pairedM) * pairedM *
                 std::ceil(n / tiling.n / pairedN) * pairedN;
  double waves = std::ceil(tiles * tiling.split / machine.multiprocessors);
  double blocks = std::min<double>(waves, countResidentBlocks(tiling));
  double steps = std::ceil(std::ceil(k / tiling.k) / tiling.split);
  double products = steps * estimateStep(tiling, blocks);
  double epilogue = estimateEpilogue(tiling, blocks);
  double onChip = waves * (products + epilogue);
  if (engine == GemmEngine::Tcgen05 && getSchedule(tiling).hasTwoAccumulators())
    onChip -= (waves - 1) * std::min(products, epilogue);

  double time = kLaunchLatency + overlap({onChip, estimateDram(tiling)}, 2.2);
  // Repacking reads and writes an operand once more.
  for (auto [alignment, rows, readers] :
       {std::tuple(alignmentOfA, m, std::ceil(n / tiling.n)),
        std::tuple(alignmentOfB, n, std::ceil(m / tiling.m))})
    if (isRepacked(alignment, rows, readers))
      time += 2 * batch * rows * k * inputBytes / rates.dram;
  if (tiling.split == 1)
    return time;
  double partialBytes =
      tiles * tiling.split * tiling.m * tiling.n * accumulatorBytes;
  return time + partialBytes / rates.dram +
         (machine.target->hasTma() ? kOverlappedLaunchLatency : kLaunchLatency);
}
