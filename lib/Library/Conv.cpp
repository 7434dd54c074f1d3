//===- Conv.cpp - Requests for a convolution ------------------------------===//

#include "tile/Library/Conv.h"

#include "Keys.h"
#include "tile/Library/Gemm.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tile;

using Axis = ConvRequest::Axis;
using Tensor = ConvRequest::Tensor;

constexpr StringLiteral kPassNames[] = {"fprop", "dgrad", "wgrad"};
constexpr StringLiteral kTensorNames[] = {"x", "w", "y"};
constexpr StringLiteral kStrideKeys[] = {"x_strides", "w_strides", "y_strides"};
/// Keeps every product of two geometric numbers within 64 bits.
constexpr int64_t kMaxGeometry = (int64_t{1} << 31) - 1;

template <typename... Args>
static tile::Error fail(const char *format, Args &&...args) {
  return {formatv(format, std::forward<Args>(args)...)};
}

int64_t Axis::getOutput() const {
  if (input == kDynamicSize || filter == kDynamicSize)
    return kDynamicSize;
  return (input + pad + getPadAfter() - (filter - 1) * dilation - 1) / stride +
         1;
}

/// Reads a key that has a number for each axis, or one for all.
template <typename Field>
static Status readAxes(KeyReader &keys, StringRef key, Field Axis::*field,
                       std::vector<Axis> &axes) {
  std::vector<int64_t> list = keys.getList(key);
  if (list.size() == 1 && key != "filter")
    list.resize(axes.size(), list.front());
  if (!list.empty() && list.size() != axes.size())
    return fail("key '{0}' has {1} axes, but 'in' has {2}", key, list.size(),
                axes.size());
  for (auto [axis, number] : zip(axes, list))
    axis.*field = number;
  return {};
}

static std::optional<ElementType> readType(KeyReader &keys, StringRef key,
                                           ArrayRef<StringRef> choices,
                                           bool *isTf32 = nullptr) {
  std::optional<StringRef> name = keys.getChoice(key, choices);
  if (!name)
    return std::nullopt;
  if (isTf32)
    *isTf32 |= name == "tf32";
  return parseElementType(*name).value_or(ElementType::F32);
}

Result<ConvRequest> ConvRequest::parse(ArrayRef<std::string> words) {
  KeyReader keys(words, {"pass",      "n",         "c",         "k",
                         "in",        "filter",    "stride",    "pad",
                         "pad_after", "dilation",  "groups",    "layout",
                         "dtype",     "dtype_b",   "acc",       "out",
                         "x_strides", "w_strides", "y_strides", "precision"});
  ConvRequest request;
  if (auto name = keys.getChoice("pass", {"fprop", "dgrad", "wgrad"}))
    request.pass = static_cast<Pass>(find(kPassNames, *name) - kPassNames);
  if (keys.getChoice("layout", {"nhwc", "nchw"}) == "nchw")
    request.layout = Layout::NCHW;
  request.n = keys.getSize("n").value_or(0);
  request.c = keys.getSize("c").value_or(0);
  request.k = keys.getSize("k").value_or(0);
  request.groups = keys.getSize("groups").value_or(1);
  for (int64_t input : keys.getList("in"))
    request.axes.push_back({.input = input});
  for (auto [list, key] : zip_equal(request.strides, kStrideKeys))
    list = keys.getList(key);

  SmallVector<StringRef> types = {"f16", "bf16", "f32",  "tf32",
                                  "f64", "e4m3", "e5m2", "i8"};
  request.dtype =
      readType(keys, "dtype", types, &request.tf32).value_or(request.dtype);
  request.dtypeB = readType(keys, "dtype_b", types, &request.tf32);
  request.acc = readType(keys, "acc", {"f16", "f32", "f64", "i32"});
  types.push_back("i32");
  request.out = readType(keys, "out", types);
  request.precision = keys.getPrecision();
  for (StringRef key : {"n", "c", "k", "in", "filter"})
    keys.require(key);

  std::array lists = {
      readAxes(keys, "filter", &Axis::filter, request.axes),
      readAxes(keys, "stride", &Axis::stride, request.axes),
      readAxes(keys, "pad", &Axis::pad, request.axes),
      readAxes(keys, "pad_after", &Axis::padAfter, request.axes),
      readAxes(keys, "dilation", &Axis::dilation, request.axes)};
  if (!keys.getStatus())
    return keys.getStatus().error();
  for (const Status &status : lists)
    if (!status)
      return status.error();
  if (Status valid = request.verify(); !valid)
    return valid.error();
  return request;
}

StringRef ConvRequest::getPassName() const {
  return kPassNames[static_cast<size_t>(pass)];
}

std::string ConvRequest::getKernelName() const {
  return "conv_" + getPassName().str();
}

std::array<Tensor, 3> ConvRequest::getTensors() const {
  if (pass == Pass::Fprop)
    return {Tensor::X, Tensor::W, Tensor::Y};
  if (pass == Pass::Dgrad)
    return {Tensor::Y, Tensor::W, Tensor::X};
  return {Tensor::X, Tensor::Y, Tensor::W};
}

std::vector<int64_t> ConvRequest::getShape(Tensor tensor) const {
  std::vector<int64_t> shape = {tensor == Tensor::W ? k : n};
  for (const Axis &axis : axes)
    shape.push_back(tensor == Tensor::X   ? axis.input
                    : tensor == Tensor::W ? axis.filter
                                          : axis.getOutput());
  int64_t channels = tensor == Tensor::Y ? k : c;
  if (tensor == Tensor::W && c != kDynamicSize)
    channels /= groups;
  shape.insert(layout == Layout::NHWC ? shape.end() : std::next(shape.begin()),
               channels);
  return shape;
}

/// An empty product, for its rules on types.
static GemmRequest getProduct(const ConvRequest &conv, ElementType input) {
  GemmRequest product;
  product.m = product.n = product.k = 0;
  product.dtype = input;
  product.tf32 = conv.tf32;
  product.acc = conv.acc;
  product.out = conv.out;
  return product;
}

ElementType ConvRequest::getAccumulatorType() const {
  return getProduct(*this, dtypeB == ElementType::F64 ? *dtypeB : dtype)
      .getAccumulatorType();
}

ElementType ConvRequest::getOutputType() const {
  return getProduct(*this, dtype).getOutputType();
}

std::array<ElementType, 3> ConvRequest::getOperandTypes() const {
  return {dtype, dtypeB.value_or(dtype), getOutputType()};
}

std::string ConvRequest::str() const {
  auto list = [&](auto field) { return formatSizes(axes, field); };
  std::string text = formatv(
      "conv pass={0} n={1} c={2} k={3} in={4} filter={5} stride={6} pad={7} "
      "pad_after={8} dilation={9} groups={10} layout={11} dtype={12} "
      "dtype_b={13} acc={14} out={15}",
      getPassName(), formatSize(n), formatSize(c), formatSize(k),
      list(&Axis::input), list(&Axis::filter), list(&Axis::stride),
      list(&Axis::pad), list(&Axis::getPadAfter), list(&Axis::dilation), groups,
      layout == Layout::NHWC ? "nhwc" : "nchw", tf32 ? "tf32" : getName(dtype),
      getName(dtypeB.value_or(dtype)), getName(getAccumulatorType()),
      getName(getOutputType()));
  for (auto [given, key] : zip_equal(strides, kStrideKeys))
    if (!given.empty())
      text += formatv(" {0}={1}", key, formatSizes(given));
  return text + formatPrecision(precision);
}

static Status verifyAxis(const Axis &axis) {
  struct Number {
    StringLiteral key;
    int64_t value, least;
    bool mayBeDynamic;
  };
  for (const Number &number : {Number{"in", axis.input, 0, true},
                               {"filter", axis.filter, 1, true},
                               {"stride", axis.stride, 1, false},
                               {"pad", axis.pad, 0, false},
                               {"pad_after", axis.getPadAfter(), 0, false},
                               {"dilation", axis.dilation, 1, false}}) {
    if (number.value == kDynamicSize && number.mayBeDynamic)
      continue;
    if (number.value < number.least || number.value > kMaxGeometry)
      return fail("key '{0}' takes numbers from {1} to {2}, not {3}",
                  number.key, number.least, kMaxGeometry,
                  formatSize(number.value));
  }
  if (axis.input == kDynamicSize || axis.filter == kDynamicSize)
    return {};
  int64_t span = (axis.filter - 1) * axis.dilation + 1;
  int64_t padded = axis.input + axis.pad + axis.getPadAfter();
  if (span > padded)
    return fail("key 'filter': {0} taps at dilation {1} span {2} pixels, but "
                "the padded input has {3}",
                axis.filter, axis.dilation, span, padded);
  return {};
}

/// Checks a tensor's size, and that no two elements of an output coincide.
static Status verifyStorage(const ConvRequest &conv, size_t argument) {
  Tensor tensor = conv.getTensors()[argument];
  auto index = static_cast<size_t>(tensor);
  std::vector<int64_t> shape = conv.getShape(tensor);
  ElementType type = conv.getOperandTypes()[argument];
  constexpr StringLiteral keys[] = {
      "'n', 'in' and 'c'", "'k', 'filter' and 'c'", "'n', 'in', 'pad' and 'k'"};
  if (Status valid = verifyBytes({kTensorNames[index].str(), type, shape},
                                 "keys " + keys[index]);
      !valid)
    return valid;

  const std::vector<int64_t> &strides = conv.strides[index];
  StringRef key = kStrideKeys[index];
  if (!strides.empty() && strides.size() != shape.size())
    return fail("key '{0}' has {1} axes, but {2} has {3}", key, strides.size(),
                kTensorNames[index], shape.size());
  SmallVector<std::pair<int64_t, int64_t>> steps;
  for (auto [stride, size] : zip(strides, shape)) {
    if (stride < 1 && stride != kDynamicSize)
      return fail("key '{0}' takes positive strides, not {1}", key, stride);
    if (stride != kDynamicSize && size > 1)
      steps.emplace_back(stride, size);
  }
  llvm::sort(steps);
  uint64_t reach = 0;
  for (auto [stride, size] : steps) {
    if (argument == 2 && std::cmp_less_equal(stride, reach))
      return fail("key '{0}' interleaves or overlaps the axes of the output",
                  key);
    reach = SaturatingMultiplyAdd<uint64_t>(stride, size - 1, reach);
  }
  if (reach > kMaxOperandBytes / getElementBytes(type))
    return fail("key '{0}' makes {1} larger than the limit of 2^60 bytes", key,
                kTensorNames[index]);
  return {};
}

Status ConvRequest::verify() const {
  if (axes.empty() || axes.size() > 3)
    return fail("key 'in' takes 1, 2 or 3 axes, not {0}", axes.size());
  if (groups < 1 || groups > kMaxGeometry)
    return fail("key 'groups' takes a positive number up to {0}, not {1}",
                kMaxGeometry, formatSize(groups));
  for (auto [key, size] : {std::pair("n", n), {"c", c}, {"k", k}})
    if (size < 0 && size != kDynamicSize)
      return fail("key '{0}' is negative: {1}", key, size);
  for (auto [key, size] : {std::pair("c", c), {"k", k}})
    if (size != kDynamicSize && size % groups != 0)
      return fail("key 'groups': {0} does not divide {1}={2}", groups, key,
                  size);
  int64_t phases = 1;
  for (const Axis &axis : axes) {
    if (Status valid = verifyAxis(axis); !valid)
      return valid;
    phases *= axis.stride;
    if (phases > kMaxGeometry)
      return fail("key 'stride' has a product above the limit of {0}",
                  kMaxGeometry);
  }
  for (size_t argument : seq<size_t>(3))
    if (Status valid = verifyStorage(*this, argument); !valid)
      return valid;

  if (dtypeB && (isFloat(*dtypeB) != isFloat(dtype) ||
                 (!isFloat(dtype) && dtypeB != dtype)))
    return fail("key 'dtype_b': {0} cannot be multiplied with {1}",
                getName(*dtypeB), getName(dtype));
  for (ElementType input : {dtype, dtypeB.value_or(dtype)}) {
    GemmRequest product = getProduct(*this, input);
    product.acc = getAccumulatorType();
    if (Status valid = product.verify(); !valid)
      return valid;
  }
  return {};
}

std::vector<Operand> ConvRequest::getOperands() const {
  std::vector<Operand> operands;
  for (auto [argument, tensor, type] :
       enumerate(getTensors(), getOperandTypes())) {
    bool isOutput = argument == 2;
    bool isGradient = pass != Pass::Fprop && (isOutput || tensor == Tensor::Y);
    operands.push_back({(isGradient ? "d" : "") +
                            kTensorNames[static_cast<size_t>(tensor)].str(),
                        type, getShape(tensor), isOutput,
                        strides[static_cast<size_t>(tensor)]});
  }
  return operands;
}

double ConvRequest::getFlops() const {
  double flops = 2.0 * n * k * c / groups;
  for (const Axis &axis : axes)
    flops *= 1.0 * axis.getOutput() * axis.filter;
  return flops;
}
