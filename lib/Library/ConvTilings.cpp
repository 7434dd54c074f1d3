//===- ConvTilings.cpp - The forms that a convolution can take ------------===//

#include "ConvModel.h"
#include "Keys.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace llvm;
using namespace tile;

using Pass = ConvRequest::Pass;

constexpr int64_t kOpen = GemmTiling::kOpen;
constexpr int64_t kVectorBytes = 16;

namespace {
struct Field {
  StringLiteral name;
  int64_t ConvTiling::*member;
  int64_t least, most;
};
} // namespace

constexpr Field kFields[] = {{"UNIT", &ConvTiling::unit, 1, 4096},
                             {"CELL", &ConvTiling::cell, 0, 4096},
                             {"CACHED", &ConvTiling::cached, 0, 1},
                             {"DIRECT", &ConvTiling::direct, 0, 1},
                             {"RESIDENT", &ConvTiling::resident, 0, 4096}};

static int64_t roundUp(int64_t value, int64_t unit) {
  return divideCeilSigned(value, unit) * unit;
}

Result<ConvTiling> ConvTiling::parse(ParameterValues values) {
  std::vector<std::string> names = ConvRequest::getParameterNames();
  for (const auto &[name, value] : values)
    if (!is_contained(names, name))
      return tile::Error{formatv("conv has no parameter '{0}'; it has {1}",
                                 name, make_range(names.begin(), names.end()))};
  ConvTiling tiling;
  for (const Field &field : kFields) {
    auto given = values.extract(field.name.str());
    if (!given)
      continue;
    Result<int64_t> number =
        parseParameter(field.name, given.mapped(), field.least, field.most);
    if (!number)
      return number.error();
    tiling.*field.member = *number;
  }
  Result<GemmTiling> product = GemmTiling::parse(values);
  if (!product)
    return product.error();
  static_cast<GemmTiling &>(tiling) = *product;
  return tiling;
}

ParameterValues ConvTiling::getParameters() const {
  ParameterValues values = GemmTiling::getParameters();
  for (const Field &field : kFields)
    values[field.name.str()] = std::to_string(this->*field.member);
  return values;
}

std::vector<std::string> ConvRequest::getParameterNames() {
  auto names = ConvTiling().getParameters();
  auto keys = make_first_range(names);
  return {keys.begin(), keys.end()};
}

ConvSizes::ConvSizes(const ConvRequest &conv)
    : request(conv),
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

/// The least cell that suits runs, or 0 if there can be none.
static int64_t getLeastCell(const ConvRequest &conv, int64_t elementBytes) {
  const ConvRequest::Axis &width = conv.axes.back();
  if (conv.groups > 1 || width.dilation > 1 || conv.c < 1 ||
      width.filter == kDynamicSize)
    return 0;
  if (conv.pass == Pass::Dgrad)
    return conv.c;
  // Each run starts on a vector.
  int64_t vector = kVectorBytes / elementBytes;
  return roundUp(conv.c, vector / std::gcd(vector, width.stride));
}

/// Runs pay while a pixel is much shorter than a cache line.
static int64_t chooseCell(const ConvRequest &conv, const ConvSizes &sizes) {
  constexpr int64_t longestPixelBytes = 32;
  constexpr int64_t longestGatheredRun = 96;
  int64_t cell = getLeastCell(conv, getElementBytes(conv.dtype));
  const ConvRequest::Axis &width = conv.axes.back();
  if (cell == 0 || width.filter == 1 ||
      cell * sizes.elementBytes > longestPixelBytes ||
      (conv.pass == Pass::Dgrad && width.filter * cell > longestGatheredRun))
    return 0;
  return cell;
}

static void settle(int64_t &parameter, int64_t value) {
  if (parameter == kOpen)
    parameter = value;
}

static ConvTiling completeDirect(ConvTiling tiling, const ConvSizes &sizes,
                                 const Machine &machine) {
  constexpr int64_t blocksPerMultiprocessor = 6;
  constexpr int64_t mostTerms = 9;
  int64_t vector = kVectorBytes / sizes.elementBytes;
  settle(tiling.unit, 1);
  settle(tiling.warps, 4);
  settle(tiling.n,
         std::min<int64_t>(8 * vector, static_cast<int64_t>(PowerOf2Ceil(
                                           sizes.request.groups))));
  int64_t rows = std::max<int64_t>(
      1, 32 * tiling.warps * std::min<int64_t>(vector, 8) / tiling.n);
  if (sizes.request.pass == Pass::Wgrad) {
    GemmRequest product = sizes.getProduct(tiling.unit, 0);
    settle(tiling.m, rows);
    settle(tiling.k,
           divideCeilSigned(product.n, divideCeilSigned(product.n, mostTerms)));
    int64_t tiles = product.m * divideCeilSigned(product.n, tiling.k) *
                    divideCeilSigned(sizes.request.groups, tiling.n);
    settle(tiling.split,
           std::clamp<int64_t>(std::min(blocksPerMultiprocessor *
                                            machine.multiprocessors / tiles,
                                        product.k / tiling.m / 4),
                               1, 256));
  }
  settle(tiling.m, 4 * rows);
  for (int64_t *parameter : {&tiling.k, &tiling.stages, &tiling.split})
    settle(*parameter, 1);
  settle(tiling.swap, 0);
  return tiling;
}

/// Ranks tilings as for the plain product of the same sizes.
static std::vector<ConvTiling> rankAsProduct(ConvTiling pinned,
                                             const ConvSizes &sizes,
                                             const Machine &machine,
                                             size_t count) {
  const Target &target = *machine.target;
  int64_t channels = sizes.getTapChannels(pinned.cell);
  int64_t line = 128 / sizes.elementBytes;
  // TMA needs whole panels, and `cp.async` whole vectors.
  int64_t unit = kVectorBytes / sizes.elementBytes;
  if (sizes.request.groups > 1 || (!target.hasCpAsync() && pinned.cell == 0))
    unit = std::gcd(unit, channels);
  else if (target.hasTma() && !pinned.cached)
    unit = std::clamp(static_cast<int64_t>(PowerOf2Ceil(channels)), line / 4,
                      line);
  settle(pinned.unit, unit);
  GemmRequest product = sizes.getProduct(pinned.unit, pinned.cell);
  if (sizes.request.pass != Pass::Wgrad) {
    if (pinned.unit >= line / 4 && target.hasTma())
      settle(pinned.k, std::min(pinned.unit, line));
    // A split sum is finished by the elementwise rest of the grid.
    settle(pinned.split, 1);
  }
  // Without a producer, more blocks hide more than more stages do.
  if (target.hasTma() && (pinned.cached || pinned.unit < line / 4))
    settle(pinned.stages, 3);
  // The model would take short or odd rows to be loaded one element at a time.
  product.k = roundUp(product.k, line);
  for (auto [side, isContiguous] : {std::pair(&product.m, product.transposeA),
                                    {&product.n, !product.transposeB}})
    if (isContiguous)
      *side = roundUp(*side, line / 8);

  std::vector<ConvTiling> tilings;
  for (const GemmTiling &tiling : rankTilings(product, machine, pinned, count))
    static_cast<GemmTiling &>(tilings.emplace_back(pinned)) = tiling;
  return tilings;
}

Result<std::vector<ParameterValues>> ConvRequest::chooseParameters(
    const Machine &machine, const ParameterValues &fixed, size_t count) const {
  if (Status valid = verify(); !valid)
    return valid.error();
  Result<ConvTiling> pinned = ConvTiling::parse(fixed);
  if (!pinned)
    return pinned.error();
  ConvSizes sizes(*this);
  // Such a group's product would fill a small corner of one instruction.
  settle(pinned->direct,
         groups >= 8 && sizes.c * sizes.k <= 4 && pinned->cell < 1);
  settle(pinned->cell, pinned->direct ? 0 : chooseCell(*this, sizes));
  settle(pinned->resident, 0);
  int64_t cell = pinned->cell;
  if (cell > 0 && (getLeastCell(*this, 1) == 0 ||
                   (pass == Pass::Dgrad ? cell != c : cell < c)))
    return tile::Error{
        "parameter 'CELL' needs one group, no dilation along the last axis, "
        "static channels and filter, and room for c channels (for dgrad, "
        "exactly c)"};
  settle(pinned->cached, machine.target->hasTma() && cell > 0 &&
                             pass != Pass::Dgrad &&
                             axes.back().filter > axes.back().stride);
  if (pass == Pass::Dgrad && cell > 0) {
    settle(pinned->n, roundUp(axes.back().filter * cell, 32));
    settle(pinned->m, sizes.elementBytes > 2 || pinned->n > 64 ? 128 : 256);
    settle(pinned->swap, 0);
    settle(pinned->split, 1);
    settle(pinned->stages, machine.target->hasCpAsync() ? 3 : 2);
  }

  std::vector<ConvTiling> tilings;
  if (pinned->direct)
    tilings = {completeDirect(*pinned, sizes, machine)};
  else if (!pinned->cached)
    tilings = rankIm2colTilings(sizes, machine, *pinned, count);
  if (tilings.empty())
    tilings = rankAsProduct(*pinned, sizes, machine, count);
  std::vector<ParameterValues> choices;
  choices.reserve(tilings.size());
  for (const ConvTiling &tiling : tilings)
    choices.push_back(tiling.getParameters());
  return choices;
}
