//===- ConvStandIn.cpp - A faster convolution with the same result --------===//

#include "ConvStandIn.h"

#include "ConvModel.h"
#include "Keys.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

static bool doesMirrorPay(const ConvRequest &conv, const ConvRequest &mirror) {
  constexpr int64_t fewFilters = 8;
  constexpr int64_t fewWgradFilters = 32;
  if (conv.pass == Pass::Fprop)
    return doDgradRunsPayOnHopper(mirror);
  if (conv.pass == Pass::Dgrad)
    return conv.k < fewFilters;
  // The narrow dy is then read for each tap, and the wide x only once. But only
  // 16-bit elements of x could stay as they lie.
  return getElementBytes(conv.dtype) == 2 && conv.k <= fewWgradFilters &&
         conv.c >= 2 * conv.k &&
         any_of(conv.axes,
                [](const ConvRequest::Axis &axis) { return axis.filter > 1; });
}

/// The forms for few channels look at c, and so serve few filters only in the
/// mirror. That exists at stride 1.
static std::optional<ConvRequest> findMirror(const ConvRequest &conv) {
  ConvRequest mirror = conv;
  for (ConvRequest::Axis &axis : mirror.axes) {
    if (axis.stride > 1 || axis.getOutput() == kDynamicSize)
      return std::nullopt;
    int64_t reach = (axis.filter - 1) * axis.dilation;
    axis = {axis.getOutput(), axis.filter,   1,
            reach - axis.pad, axis.dilation, reach - axis.getPadAfter()};
    if (std::min(axis.pad, axis.getPadAfter()) < 0 || reach > INT32_MAX)
      return std::nullopt;
  }
  std::swap(mirror.c, mirror.k);
  mirror.strides = {};
  if (conv.groups > 1 || conv.getOperandTypes()[1] != conv.dtype ||
      conv.k < 1 || conv.c <= conv.k || !mirror.verify())
    return std::nullopt;
  if (conv.pass != Pass::Wgrad)
    mirror.pass = conv.pass == Pass::Fprop ? Pass::Dgrad : Pass::Fprop;
  return doesMirrorPay(conv, mirror) ? std::optional(mirror) : std::nullopt;
}

/// Along an axis where the filter has one place, the stride means nothing, and
/// each pixel of dx meets one tap. With the filter's size as the stride, that
/// is the only tap of the pixel's phase.
static std::optional<ConvRequest> givePhaseToEachTap(ConvRequest conv) {
  bool hasChanged = false;
  for (ConvRequest::Axis &axis : conv.axes) {
    if (axis.getOutput() != 1 || axis.input < 2 || axis.dilation > 1 ||
        axis.stride >= axis.filter)
      continue;
    axis.stride = axis.filter;
    hasChanged = true;
  }
  return hasChanged && conv.verify() ? std::optional(conv) : std::nullopt;
}

std::string ConvStandIn::explainFor(const ConvRequest &asked) const {
  if (isMirrored)
    return formatv(" (this convolution is computed as its mirror, with "
                   "pass={0} c={1} k={2})",
                   request.getPassName(), request.c, request.k);
  std::string strides = formatSizes(request.axes, &ConvRequest::Axis::stride);
  if (strides != formatSizes(asked.axes, &ConvRequest::Axis::stride))
    return formatv(" (this convolution is computed with stride={0})", strides);
  return {};
}

ConvStandIn tile::findStandIn(const ConvRequest &conv) {
  // A stride could cost small groups their strips.
  if (conv.pass == Pass::Dgrad && conv.groups == 1)
    if (std::optional<ConvRequest> strided = givePhaseToEachTap(conv))
      return {*strided};
  std::optional<ConvRequest> mirror = findMirror(conv);
  return {mirror.value_or(conv), mirror.has_value()};
}
