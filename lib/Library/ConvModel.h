//===- ConvModel.h - Chooses a convolution's tiling by its estimated time -===//

#ifndef TILE_LIB_LIBRARY_CONVMODEL_H
#define TILE_LIB_LIBRARY_CONVMODEL_H

#include "GemmModel.h"
#include "tile/Layout/Shared.h"
#include "tile/Library/Conv.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace tile {

/// Of one multiprocessor.
constexpr int64_t kSchedulers = 4;
/// What a split sum costs: cycles, and the chip's bytes per cycle.
constexpr double kFurtherLaunchLatency = 3400;
constexpr double kPartialSumRate = 1400;

inline int64_t roundUp(int64_t value, int64_t unit) {
  return llvm::divideCeilSigned(value, unit) * unit;
}

/// The least multiple of `unit` that covers `size` in as few tiles as `most`
/// does.
inline int64_t shareOut(int64_t size, int64_t most, int64_t unit) {
  return roundUp(
      llvm::divideCeilSigned(size, llvm::divideCeilSigned(size, most)), unit);
}

/// The parameters of kernels/conv that leave the problem as it is.
struct ConvTiling : GemmTiling {
  int64_t unit = kOpen;
  int64_t cell = kOpen;
  int64_t cached = kOpen;
  int64_t direct = kOpen;
  int64_t halo = kOpen;
  int64_t resident = kOpen;
  int64_t slide = kOpen;
  int64_t merged = kOpen;
  int64_t planar = kOpen;
  int64_t pointwise = kOpen;

  using Parameter = int64_t ConvTiling::*;
  /// True if it asks for a form that none of `forms` selects.
  bool hasFormBesides(llvm::ArrayRef<Parameter> forms) const;
};

/// A convolution's sizes, with typical values for the dynamic ones.
struct ConvSizes {
  explicit ConvSizes(const ConvRequest &conv);

  /// The product of one group and one phase.
  GemmRequest getProduct(int64_t unit, int64_t cell) const;
  /// The channels of one tap that the terms count, before padding.
  int64_t getTapChannels(int64_t cell) const;

  /// The most columns of results that one warpgroup can hold.
  int64_t getMostColumns() const {
    return getElementBytes(given.getOutputType()) == 8 ? 128 : 256;
  }
  /// True if both operands have the same type, of 16 bits.
  bool hasHalves() const {
    return elementBytes == 2 && given.getOperandTypes()[1] == given.dtype;
  }
  bool hasTf32() const {
    return given.tf32 && given.getOperandTypes()[1] == given.dtype;
  }
  /// True if no tensor cores are used, and each element can be copied alone.
  bool multipliesWordsByFma() const {
    return given.dtype == ElementType::F32 && !given.tf32 &&
           given.getOperandTypes()[1] == given.dtype;
  }
  /// The elements that one copy moves, of a pixel with that many channels.
  int64_t getVector(int64_t channels) const {
    return request.layout == ConvRequest::Layout::NCHW
               ? 1
               : std::gcd(channels, kVectorBytes / elementBytes);
  }
  /// Saturates at 2^31.
  int64_t countTaps() const;
  /// True if a row of the filter can count as one run of channels.
  bool canHaveRuns() const;
  /// True if the phases along the last axis can count as further channels.
  bool canMergePhases() const {
    return given.pass == ConvRequest::Pass::Dgrad && canHaveRuns() &&
           given.axes.back().stride > 1;
  }
  /// True if the taps along the last axis can share a tile of pixels.
  bool canHaveHalo() const;
  /// The further places of each line, which keep a halo's shifts from leading
  /// to the next line's pixels.
  int64_t getHaloGap() const;
  /// True if a halo would serve several taps.
  bool canSharePixels() const;
  /// True if a block can slide down strips of the image with the filter in
  /// registers.
  bool canSlide() const;
  /// True if the channels of a pixel of x or of y are less than a vector.
  bool hasShortPixels() const {
    return std::min(request.c, request.k) * elementBytes < kVectorBytes;
  }
  /// True if a thread can have all the channels of a group.
  bool hasTinyGroups() const { return std::max(c, k) <= 8; }
  /// In bytes, up to a vector, of the rows that fprop or dgrad writes.
  int64_t getResultRowAlignment() const;

  /// As it was asked for.
  ConvRequest given;
  /// With the typical sizes.
  ConvRequest request;
  /// Of one group.
  int64_t c, k;
  int64_t elementBytes;
};

/// At most `count` tilings of the forms for small groups, best first; none, if
/// the groups are better off as products.
std::vector<ConvTiling> planSmallGroups(const ConvSizes &sizes,
                                        const Machine &machine,
                                        ConvTiling pinned, size_t count);

/// The `count` most promising tilings of kernels/conv/strips.tile that agree
/// with `pinned`, best first; none, if registers cannot hold the filter.
std::vector<ConvTiling> rankStrips(const ConvSizes &sizes,
                                   const Machine &machine,
                                   const ConvTiling &pinned, size_t count);

/// The tilings for a filter of one tap, best first; none, if the other
/// forms do as well. Fails if `pinned` asks for what cannot be.
Result<std::vector<ConvTiling>> planPointwise(const ConvSizes &sizes,
                                              const Machine &machine,
                                              ConvTiling pinned, size_t count);

/// Settles what selects runs, a resident filter and loads through L1, where one
/// of them pays or `tiling` asks for it, and the parameters that it dictates.
void planFewChannels(ConvTiling &tiling, const ConvSizes &sizes,
                     const Machine &machine);

/// No other target takes wider runs.
bool doDgradRunsPayOnHopper(const ConvRequest &conv);

/// The `count` most promising tilings among the forms that any convolution can
/// fall back on, best first.
std::vector<ConvTiling> planProduct(const ConvSizes &sizes,
                                    const Machine &machine, ConvTiling pinned,
                                    size_t count);

/// The `count` most promising tilings for wgmma fed by TMA that agree with one
/// of `forms`, best first; none, if TMA cannot feed it.
std::vector<ConvTiling> rankIm2colTilings(const ConvSizes &sizes,
                                          const Machine &machine,
                                          llvm::ArrayRef<ConvTiling> forms,
                                          size_t count);

/// The `count` most promising tilings of a plain product in f32 that agree with
/// `pinned`, best first; none for other products.
std::vector<ConvTiling> rankFmaTilings(const ConvSizes &sizes,
                                       const Machine &machine,
                                       ConvTiling pinned, size_t count);

/// The kernel of the form that `tiling` selects, with those of `parameters`
/// that it has, and those that state the problem.
Source getConvSource(const ConvRequest &conv, const ConvTiling &tiling,
                     ParameterValues parameters);

} // namespace tile

#endif // TILE_LIB_LIBRARY_CONVMODEL_H
