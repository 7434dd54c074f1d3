//===- Definition.cpp - What a request's result should be -----------------===//

#include "Definition.h"

#include "tile/Library/Attention.h"
#include "tile/Library/Conv.h"
#include "tile/Library/Gemm.h"
#include "tile/Library/Rowwise.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Parallel.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

using namespace tile;
using llvm::ArrayRef;

static int64_t getPosition(const Argument &array, ArrayRef<int64_t> index) {
  return std::inner_product(index.begin(), index.end(), array.strides.begin(),
                            int64_t{0});
}

namespace {

/// The elements of an input along one axis.
struct Line {
  double operator[](int64_t index) const {
    return data[start + index * stride];
  }
  double dot(const Line &other, int64_t count) const {
    double sum = 0;
    for (int64_t i = 0; i < count; ++i)
      sum += (*this)[i] * other[i];
    return sum;
  }

  const RandomData &data;
  int64_t start, stride;
};

struct Input {
  /// The line from `index` on. `axis` may count from the end.
  Line along(int64_t axis, ArrayRef<int64_t> index) const {
    return {data, getPosition(argument, index),
            argument.strides[axis < 0 ? axis + index.size() : axis]};
  }

  const Argument &argument;
  RandomData data;
};

using Index = llvm::SmallVector<int64_t, 5>;

} // namespace

static double compute(const GemmRequest &gemm, ArrayRef<Input> inputs,
                      ArrayRef<int64_t> at) {
  auto getLine = [&](const Input &input, int64_t outer, bool isDepthLast) {
    Index index(at);
    index.end()[-2] = isDepthLast ? outer : 0;
    index.back() = isDepthLast ? 0 : outer;
    return input.along(isDepthLast ? -1 : -2, index);
  };
  double x = getLine(inputs[0], at.end()[-2], !gemm.transposeA)
                 .dot(getLine(inputs[1], at.back(), gemm.transposeB), gemm.k);
  if (gemm.epilogue.bias)
    x += inputs[2].data[at.back()];
  switch (gemm.epilogue.activation) {
  case GemmEpilogue::Activation::None:
    return x;
  case GemmEpilogue::Activation::Relu:
    return std::max(x, 0.0);
  case GemmEpilogue::Activation::Gelu:
    return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  case GemmEpilogue::Activation::Silu:
    return x / (1 + std::exp(-x));
  }
  llvm_unreachable("unknown activation");
}

namespace {

/// Every pass sums the products of two of x[n, p * stride + r * dilation - pad,
/// c], w[k, r, c] and y[n, p, k], over all that the third leaves open.
class ConvSum {
public:
  ConvSum(const ConvRequest &conv, ArrayRef<Input> inputs,
          ArrayRef<int64_t> at);
  double sumFrom(size_t axis);

private:
  const ConvRequest &conv;
  ArrayRef<Input> inputs;
  size_t channelAxis, firstSpatialAxis;
  Index x, w, y;
};

} // namespace

ConvSum::ConvSum(const ConvRequest &conv, ArrayRef<Input> inputs,
                 ArrayRef<int64_t> at)
    : conv(conv), inputs(inputs), x(at), w(at), y(at) {
  bool isNhwc = conv.layout == ConvRequest::Layout::NHWC;
  channelAxis = isNhwc ? at.size() - 1 : 1;
  firstSpatialAxis = isNhwc ? 1 : 2;
  int64_t groupC = conv.c / conv.groups, groupK = conv.k / conv.groups;
  int64_t channel = at[channelAxis];
  if (conv.pass == ConvRequest::Pass::Fprop) {
    x[channelAxis] = channel / groupK * groupC;
    w[0] = channel;
    w[channelAxis] = 0;
  } else if (conv.pass == ConvRequest::Pass::Dgrad) {
    w[0] = y[channelAxis] = channel / groupC * groupK;
    w[channelAxis] = channel % groupC;
  } else {
    x[0] = y[0] = 0;
    x[channelAxis] = at[0] / groupK * groupC + channel;
    y[channelAxis] = at[0];
  }
}

double ConvSum::sumFrom(size_t axis) {
  using enum ConvRequest::Pass;
  if (axis == conv.axes.size()) {
    if (conv.pass == Fprop)
      return inputs[0]
          .along(channelAxis, x)
          .dot(inputs[1].along(channelAxis, w), conv.c / conv.groups);
    if (conv.pass == Dgrad)
      return inputs[0]
          .along(channelAxis, y)
          .dot(inputs[1].along(0, w), conv.k / conv.groups);
    return inputs[0].along(0, x).dot(inputs[1].along(0, y), conv.n);
  }

  const ConvRequest::Axis &shape = conv.axes[axis];
  size_t place = firstSpatialAxis + axis;
  int64_t &pixel = x[place], &tap = w[place], &output = y[place];
  int64_t outputs = shape.getOutput();
  int64_t &open = conv.pass == Wgrad ? output : tap;
  double sum = 0;
  for (open = 0; open < (conv.pass == Wgrad ? outputs : shape.filter); ++open) {
    int64_t shift = tap * shape.dilation - shape.pad;
    if (conv.pass == Dgrad)
      output = (pixel - shift) / shape.stride;
    else
      pixel = output * shape.stride + shift;
    if (pixel == output * shape.stride + shift && pixel >= 0 &&
        pixel < shape.input && output >= 0 && output < outputs)
      sum += sumFrom(axis + 1);
  }
  return sum;
}

static double compute(const ConvRequest &conv, ArrayRef<Input> inputs,
                      ArrayRef<int64_t> at) {
  return ConvSum(conv, inputs, at).sumFrom(0);
}

static std::vector<double> softmax(std::vector<double> values) {
  double largest = std::ranges::max(values), sum = 0;
  for (double &value : values)
    sum += value = std::exp(value - largest);
  for (double &value : values)
    value /= sum;
  return values;
}

static double compute(const AttentionRequest &attention, ArrayRef<Input> inputs,
                      ArrayRef<int64_t> at) {
  int64_t item = at[0],
          head = at[1] / (attention.heads / attention.getKvHeads());
  int64_t keys =
      attention.getKvSeq() - (attention.causal ? attention.seq - 1 - at[2] : 0);
  if (keys <= 0)
    return 0;
  Line query = inputs[0].along(3, {item, at[1], at[2], 0});
  double scale = attention.scale.value_or(1 / std::sqrt(attention.dim));
  std::vector<double> scores(keys);
  for (int64_t key = 0; key < keys; ++key)
    scores[key] = scale * query.dot(inputs[1].along(3, {item, head, key, 0}),
                                    attention.dim);
  Line values = inputs[2].along(2, {item, head, 0, at[3]});
  double sum = 0;
  for (auto [key, weight] : llvm::enumerate(softmax(std::move(scores))))
    sum += weight * values[key];
  return sum;
}

static double compute(const RowwiseRequest &rowwise, ArrayRef<Input> inputs,
                      ArrayRef<int64_t> at) {
  if (rowwise.operation == RowwiseRequest::Operation::Transpose)
    return inputs[0].along(1, {at[1], 0})[at[0]];
  Line row = inputs[0].along(1, {at[0], 0});
  if (rowwise.operation == RowwiseRequest::Operation::RmsNorm)
    return row[at[1]] * inputs[1].data[at[1]] /
           std::sqrt(row.dot(row, rowwise.cols) / rowwise.cols + rowwise.eps);
  std::vector<double> values(rowwise.cols);
  for (auto [column, value] : llvm::enumerate(values))
    value = row[column];
  return softmax(std::move(values))[at[1]];
}

/// How many terms make up one element of the result.
static double getDepth(const Request &request) {
  if (const auto *rowwise = llvm::dyn_cast<RowwiseRequest>(&request))
    return rowwise->cols;
  if (const auto *attention = llvm::dyn_cast<AttentionRequest>(&request))
    return 1.0 * attention->getKvSeq() * attention->dim;
  return request.getFlops() / 2 /
         llvm::product_of(request.getOperands().back().shape);
}

/// Only that of a narrow float type is within reach of a sum.
static double getLargest(ElementType type) {
  if (type == ElementType::E4M3)
    return 448;
  return type == ElementType::E5M2 || type == ElementType::F16 ? 57344
                                                               : INFINITY;
}

llvm::SmallVector<Distribution> tile::getDistributions(const Request &request) {
  std::vector<Operand> operands = request.getOperands();
  if (!isFloat(operands.front().type))
    return {{}};
  // A sum of positive products is about a quarter of their bound.
  double bound = 1;
  if (llvm::isa<GemmRequest, ConvRequest>(request))
    for (ElementType type :
         {operands.back().type, request.getAccumulatorType()})
      bound = std::min(bound, std::sqrt(getLargest(type) / getDepth(request)));
  return {{}, {/*isPositive=*/true, bound}};
}

Result<std::vector<Sample>>
tile::computeSamples(const Request &request,
                     std::span<const Argument> arguments,
                     Distribution distribution, size_t most) {
  std::vector<Input> inputs;
  for (const Argument &argument : arguments.first(arguments.size() - 1)) {
    Result<RandomData> data =
        RandomData::create(argument, inputs.size() + 1, distribution);
    if (!data)
      return data.error();
    inputs.push_back({argument, std::move(*data)});
  }

  constexpr double affordableTerms = 2e8;
  const Argument &output = arguments.back();
  double elements = llvm::product_of(output.sizes);
  std::vector<Sample> samples(static_cast<size_t>(std::clamp<double>(
      std::min(affordableTerms / getDepth(request), 4 * elements),
      kFewestSamples, most)));
  llvm::parallelFor(0, samples.size(), [&](size_t number) {
    std::mt19937_64 random(number);
    Index at;
    for (int64_t size : output.sizes) {
      uint64_t choice = random() % 8;
      at.push_back(choice == 0 ? 0 : choice == 1 ? size - 1 : random() % size);
    }
    double value =
        llvm::TypeSwitch<const Request *, double>(&request)
            .Case<GemmRequest, ConvRequest, AttentionRequest, RowwiseRequest>(
                [&](const auto *typed) { return compute(*typed, inputs, at); });
    // An integer that is too wide for its type wraps.
    uint64_t bits = isFloat(output.type)
                        ? encodeReal(output.type, value)
                        : encodeInteger(output.type, std::llround(value));
    samples[number] = {getPosition(output, at), decodeReal(output.type, bits)};
  });
  return samples;
}

static bool isFp8(ElementType type) {
  return isFloat(type) && getElementBytes(type) == 1;
}

/// The error of a sum of products, before it is rounded to the result's type.
template <typename ProductRequest>
static double getSumError(const ProductRequest &request, Distribution inputs) {
  ElementType acc = request.getAccumulatorType();
  if (!isFloat(acc))
    return 0;
  // Errors of rounding add like a random walk. Tensor cores truncate f32 sums
  // instead. Nobody sums more than `longest` terms without splitting them.
  constexpr double longest = 1 << 17;
  double depth = getDepth(request);
  double error = getEpsilon(acc) * (2 + std::sqrt(depth));
  if (acc == ElementType::F32)
    error += getEpsilon(acc) * std::min(depth, longest) / 8;
  if (isFp8(request.dtype) && acc != ElementType::F64) {
    // They keep 13 bits of the fraction of a sum of fp8 products, until it is
    // promoted. A long positive sum loses part of a bit of each term.
    constexpr double promotedTerms = 128;
    bool isPromoted =
        request.precision == Precision::Full && acc == ElementType::F32;
    double terms = isPromoted ? std::min(depth, promotedTerms) : depth;
    error += 0x1p-13 * (2 + std::sqrt(terms));
    if (inputs.isPositive && !isPromoted)
      error += 0x1p-13 * terms / 4;
  }
  // Either side may round its inputs to tf32, or truncate them.
  return error + (request.tf32 ? 0x1p-9 : 0);
}

Tolerance tile::getTolerance(const Request &request, Distribution inputs) {
  ElementType out = request.getOperands().back().type;
  double rounding = isFloat(out) ? getEpsilon(out) / 2 : 0;
  if (const auto *gemm = llvm::dyn_cast<GemmRequest>(&request))
    return rounding + getSumError(*gemm, inputs);
  if (const auto *conv = llvm::dyn_cast<ConvRequest>(&request))
    return rounding + getSumError(*conv, inputs);
  // The GPU's exponentials and roots are a few units in the last place off.
  constexpr double approximation = 0x1p-19;
  if (const auto *attention = llvm::dyn_cast<AttentionRequest>(&request)) {
    // The weights are rounded to the inputs' type. Under a causal mask, the
    // first rows and their errors are far larger than the mean.
    Tolerance tolerance =
        rounding + getEpsilon(attention->dtype) / 2 + approximation;
    if (attention->causal)
      tolerance.outlier *= std::max(1.0, std::sqrt(attention->seq) / 16);
    return tolerance;
  }
  const auto &rowwise = llvm::cast<RowwiseRequest>(request);
  if (rowwise.operation == RowwiseRequest::Operation::Transpose)
    return 0;
  return rounding + approximation;
}
