//===- GemmModel.h - Chooses a gemm's tiling by its estimated time --------===//

#ifndef TILE_LIB_LIBRARY_GEMMMODEL_H
#define TILE_LIB_LIBRARY_GEMMMODEL_H

#include "Tcgen05Schedule.h"
#include "tile/Library/Gemm.h"

namespace tile {

/// The parameters of kernels/gemm.tile that leave the problem as it is.
struct GemmTiling {
  /// A parameter that is still to be chosen.
  static constexpr int64_t kOpen = -1;

  static Result<GemmTiling> parse(const ParameterValues &values);
  ParameterValues getParameters() const;

  /// The shape of the accumulator.
  int64_t getRows() const { return swap ? n : m; }
  int64_t getColumns() const { return swap ? m : n; }

  int64_t m = kOpen;
  int64_t n = kOpen;
  int64_t k = kOpen;
  int64_t warps = kOpen;
  int64_t stages = kOpen;
  int64_t split = kOpen;
  int64_t swap = kOpen;
};

/// The compiler repacks an odd operand only if it is read this many times.
constexpr double kLeastRepackedReuse = 3;

/// The time of activities that overlap, the more perfectly the sharper.
double overlap(std::initializer_list<double> times, double sharpness);

/// How much the compiler values pairing blocks along an index of `tiles`, where
/// they would share that many rows of an operand. It takes the best index.
int64_t getPairGain(double tiles, int64_t sharedRows);

/// The kind of instruction that the compiler will pick.
enum class GemmEngine : uint8_t { Fma, Mma, Wgmma, Tcgen05 };

/// Estimates the time of tilings, from waves of blocks and from the rates of
/// arithmetic, shared memory, L2 and DRAM.
class GemmModel {
public:
  GemmModel(const GemmRequest &request, const Machine &machine);

  /// In cycles. Only the order of two estimates means much.
  double estimate(const GemmTiling &tiling) const;

  /// True if the tensor cores read whole tiles from shared memory by
  /// themselves.
  bool isAsynchronous() const {
    return engine == GemmEngine::Wgmma || engine == GemmEngine::Tcgen05;
  }
  int64_t getStageBytes(const GemmTiling &tiling) const {
    return (tiling.m + tiling.n) * tiling.k * inputBytes;
  }
  /// The shared memory that is left for a block's stages.
  int64_t getStageBudget() const;
  /// The registers that each thread needs for the accumulator, or for the
  /// result if that is wider.
  int64_t getAccumulatorRegisters(const GemmTiling &tiling) const;
  double countTiles(const GemmTiling &tiling) const;
  /// The rows of a stage that are odd and read too few times to be repacked: of
  /// the tensor cores' first operand, and of their second.
  std::pair<int64_t, int64_t> countOddRows(const GemmTiling &tiling) const;
  /// The elements of a stage that reach registers one at a time. They come from
  /// staggered buffers, or else from memory.
  int64_t countNarrowElements(const GemmTiling &tiling) const;
  /// How the compiler will issue a tiling's tcgen05 instructions.
  Tcgen05Schedule getSchedule(const GemmTiling &tiling) const;

  const Machine &machine;
  /// With a typical value for each dynamic size, and at least 1.
  double m, n, k, batch;
  int64_t inputBytes, accumulatorBytes, outputBytes;
  GemmEngine engine;
  /// Of a and of b, which are otherwise contiguous along k.
  bool isContiguousAlongM, isContiguousAlongN;
  int64_t alignmentOfA, alignmentOfB;
  bool hasDynamicRows;
  /// True if the compiler copies odd rows to staggered buffers.
  bool staggers;

private:
  /// Per cycle.
  struct Rates {
    /// Of one multiprocessor: multiply-adds of f16 by mma.sync, of f32, of f64.
    double mma, f32, f64;
    /// Bytes from L2 to each multiprocessor while all of them read.
    double l2;
    /// Bytes of the whole chip.
    double dram;
  };
  static Rates getRates(const Target &chip);

  bool isRepacked(int64_t alignment, double rows, double readers) const;
  /// How many blocks along m and along n the compiler will put in a cluster.
  std::pair<double, double> getCluster(const GemmTiling &tiling) const;
  /// The share of the multiprocessors that get any work.
  double getBusyShare(const GemmTiling &tiling) const;
  int64_t countResidentBlocks(const GemmTiling &tiling) const;
  double estimateArithmetic(const GemmTiling &tiling, double blocks) const;
  double estimateSharedTraffic(const GemmTiling &tiling) const;
  double estimateStep(const GemmTiling &tiling, double blocks) const;
  double estimateEpilogue(const GemmTiling &tiling, double blocks) const;
  double estimateDram(const GemmTiling &tiling) const;

  Rates rates;
};

/// The `count` most promising tilings that agree with `pinned`, best first.
/// They fit the target, unless `pinned` rules that out.
std::vector<GemmTiling> rankTilings(const GemmRequest &request,
                                    const Machine &machine,
                                    const GemmTiling &pinned, size_t count);

} // namespace tile

#endif // TILE_LIB_LIBRARY_GEMMMODEL_H
