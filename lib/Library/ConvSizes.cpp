//===- ConvSizes.cpp - A convolution's sizes, and the forms they allow ----===//

#include "ConvModel.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

static bool hasUnitStrides(const ConvRequest &conv) {
  return all_of(conv.axes,
                [](const ConvRequest::Axis &axis) { return axis.stride == 1; });
}

ConvSizes::ConvSizes(const ConvRequest &conv)
    : given(conv), request(conv),
      elementBytes(std::max(getElementBytes(conv.dtype),
                            getElementBytes(conv.getOperandTypes()[1]))) {
  auto assume = [](int64_t &size, int64_t typical) {
    size = size == kDynamicSize ? typical : std::max<int64_t>(size, 1);
  };
  assume(request.n, 32);
  assume(request.c, std::max<int64_t>(128 / conv.groups, 1) * conv.groups);
  assume(request.k, std::max<int64_t>(128 / conv.groups, 1) * conv.groups);
  for (ConvRequest::Axis &axis : request.axes) {
    assume(axis.filter, 3);
    assume(axis.input, 56);
    axis.input = std::max(axis.input, (axis.filter - 1) * axis.dilation + 1 -
                                          axis.pad - axis.getPadAfter());
  }
  c = std::max<int64_t>(request.c / conv.groups, 1);
  k = std::max<int64_t>(request.k / conv.groups, 1);
}

int64_t ConvSizes::getTapChannels(int64_t cell) const {
  if (request.pass == Pass::Dgrad)
    return k;
  return cell > 0 ? request.axes.back().filter * cell : c;
}

int64_t ConvSizes::countTaps() const {
  int64_t taps = 1;
  for (const ConvRequest::Axis &axis : request.axes)
    taps = std::min(taps * axis.filter, int64_t{1} << 31);
  return taps;
}

bool ConvSizes::canHaveRuns() const {
  const ConvRequest::Axis &width = given.axes.back();
  return given.groups == 1 && width.dilation == 1 && given.c >= 1 &&
         width.filter != kDynamicSize;
}

bool ConvSizes::canHaveHalo() const {
  const ConvRequest::Axis &width = given.axes.back();
  // The repair of wgrad knows no groups.
  return width.filter != kDynamicSize &&
         (given.pass == Pass::Fprop ? width.stride == 1
                                    : hasUnitStrides(given)) &&
         (given.pass != Pass::Wgrad || given.groups == 1);
}

int64_t ConvSizes::getHaloGap() const {
  const ConvRequest::Axis &width = request.axes.back();
  int64_t reach = (width.filter - 1) * width.dilation;
  // The padding at the end of one line serves as that at the start of the next.
  int64_t gap = request.pass == Pass::Dgrad
                    ? std::max(width.pad, width.getPadAfter())
                    : reach - std::min(width.pad, width.getPadAfter());
  return std::clamp<int64_t>(gap, 0, reach);
}

bool ConvSizes::canSharePixels() const {
  const ConvRequest::Axis &width = request.axes.back();
  return canHaveHalo() && width.filter > 1 && width.getOutput() >= width.filter;
}

GemmRequest ConvSizes::getProduct(int64_t unit, int64_t cell) const {
  bool isDgrad = request.pass == Pass::Dgrad;
  // Beyond this, no size changes the choice.
  auto grow = [](int64_t &size, int64_t factor) {
    size = static_cast<int64_t>(std::min(1.0 * size * factor, 0x1p40));
  };
  int64_t pixels = request.n;
  int64_t terms = roundUp(getTapChannels(cell), unit);
  int64_t phases = 1;
  for (const ConvRequest::Axis &axis : request.axes) {
    bool isRun = cell > 0 && &axis == &request.axes.back();
    grow(pixels, isDgrad ? divideCeilSigned(axis.input, axis.stride)
                         : axis.getOutput());
    grow(terms, isRun ? 1 : axis.filter);
    grow(phases, isDgrad && !isRun ? axis.stride : 1);
  }

  GemmRequest product;
  product.dtype = request.getOperandTypes()[1] == request.dtype
                      ? request.dtype
                      : ElementType::F32;
  product.tf32 = request.tf32;
  product.precision = request.precision;
  product.acc = request.getAccumulatorType();
  product.out = request.getOutputType();
  product.batch = phases;
  grow(*product.batch, request.groups);
  product.transposeA = request.pass == Pass::Wgrad;
  product.transposeB = request.pass == Pass::Fprop;
  if (request.pass == Pass::Fprop)
    std::tie(product.m, product.n, product.k) = std::tuple(pixels, k, terms);
  else if (isDgrad)
    std::tie(product.m, product.n, product.k) =
        std::tuple(pixels, cell > 0 ? request.axes.back().filter * cell : c,
                   divideCeilSigned(terms, phases));
  else
    std::tie(product.m, product.n, product.k) = std::tuple(k, terms, pixels);
  return product;
}
