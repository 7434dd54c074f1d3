//===- Gemm.cpp - Requests for a matrix product ---------------------------===//

#include "tile/Library/Gemm.h"

#include "Keys.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tile;

constexpr StringLiteral kKernel =
#include "kernels/gemm.tile.inc"
    ;

using Activation = GemmEpilogue::Activation;

/// In the order of `Activation`.
constexpr StringLiteral kActivations[] = {"none", "relu", "gelu", "silu"};

/// Reads "bias", an activation, or both with a separator between them.
static Result<GemmEpilogue> parseEpilogue(StringRef text) {
  GemmEpilogue epilogue;
  SmallVector<StringRef> parts;
  std::string lower = text.lower();
  SplitString(lower, parts, "_+,-");
  epilogue.bias = is_contained(parts, "bias");
  if (epilogue.bias)
    parts.erase(find(parts, "bias"));
  if (epilogue.bias && parts.empty())
    return epilogue;
  const auto *found =
      parts.size() == 1 ? find(kActivations, parts[0]) : std::end(kActivations);
  if (found == std::end(kActivations))
    return tile::Error{formatv("key 'epilogue' takes none, bias, relu, gelu, "
                               "silu, or a pair such as bias_gelu, not '{0}'",
                               text)};
  epilogue.activation = static_cast<Activation>(found - kActivations);
  return epilogue;
}

static StringRef getActivationName(Activation activation) {
  return kActivations[static_cast<size_t>(activation)];
}

/// With its key, or nothing if there is none.
static std::string formatEpilogue(const GemmEpilogue &epilogue) {
  if (epilogue.activation == Activation::None)
    return epilogue.bias ? " epilogue=bias" : "";
  return formatv(" epilogue={0}{1}", epilogue.bias ? "bias_" : "",
                 getActivationName(epilogue.activation));
}

Result<GemmRequest> GemmRequest::parse(ArrayRef<std::string> words) {
  KeyReader keys(words, {"m", "n", "k", "batch", "layout", "dtype", "acc",
                         "out", "epilogue", "precision"});
  GemmRequest request;
  request.m = keys.getSize("m").value_or(0);
  request.n = keys.getSize("n").value_or(0);
  request.k = keys.getSize("k").value_or(0);
  request.batch = keys.getSize("batch");
  if (auto layout = keys.getChoice("layout", {"nn", "nt", "tn", "tt"})) {
    request.transposeA = layout->front() == 't';
    request.transposeB = layout->back() == 't';
  }
  if (auto type = keys.getChoice("dtype", {"f16", "bf16", "f32", "tf32", "f64",
                                           "e4m3", "e5m2", "i8"})) {
    request.tf32 = type == "tf32";
    request.dtype = parseElementType(*type).value_or(ElementType::F32);
  }
  if (auto type = keys.getChoice("acc", {"f16", "f32", "f64", "i32"}))
    request.acc = parseElementType(*type);
  if (auto type = keys.getChoice("out", {"f16", "bf16", "f32", "tf32", "f64",
                                         "e4m3", "e5m2", "i8", "i32"}))
    request.out = parseElementType(*type).value_or(ElementType::F32);
  request.precision = keys.getPrecision();
  for (StringRef key : {"m", "n", "k"})
    keys.require(key);

  if (!keys.getStatus())
    return keys.getStatus().error();
  Result<GemmEpilogue> epilogue =
      parseEpilogue(keys.getText("epilogue").value_or("none"));
  if (!epilogue)
    return epilogue.error();
  request.epilogue = *epilogue;
  if (Status valid = request.verify(); !valid)
    return valid.error();
  return request;
}

static bool isFp8(ElementType type) {
  return type == ElementType::E4M3 || type == ElementType::E5M2;
}

ElementType GemmRequest::getAccumulatorType() const {
  if (dtype == ElementType::I8)
    return acc.value_or(ElementType::I32);
  return acc.value_or(dtype == ElementType::F64 ? dtype : ElementType::F32);
}

ElementType GemmRequest::getOutputType() const {
  if (dtype == ElementType::I8)
    return out.value_or(ElementType::I32);
  return out.value_or(isFp8(dtype) ? ElementType::BF16 : dtype);
}

std::string GemmRequest::str() const {
  return formatv("gemm {0}m={1} n={2} k={3} layout={4}{5} dtype={6} acc={7} "
                 "out={8}{9}{10}",
                 batch ? "batch=" + formatSize(*batch) + " " : "",
                 formatSize(m), formatSize(n), formatSize(k),
                 transposeA ? "t" : "n", transposeB ? "t" : "n",
                 tf32 ? "tf32" : getName(dtype), getName(getAccumulatorType()),
                 getName(getOutputType()), formatEpilogue(epilogue),
                 formatPrecision(precision));
}

static bool canAccumulate(ElementType acc, ElementType input) {
  switch (acc) {
  case ElementType::I32:
    return input == ElementType::I8;
  case ElementType::F16:
    return input == acc || isFp8(input);
  case ElementType::F32:
    return isFloat(input) && input != ElementType::F64;
  default:
    return acc == ElementType::F64 && isFloat(input);
  }
}

static Status verifyTypes(const GemmRequest &request) {
  ElementType acc = request.getAccumulatorType();
  ElementType out = request.getOutputType();
  if (!isFloat(request.dtype) && request.dtype != ElementType::I8)
    return tile::Error{formatv("key 'dtype' takes a float type or i8, not {0}",
                               getName(request.dtype))};
  if (request.tf32 &&
      (request.dtype != ElementType::F32 || acc != ElementType::F32))
    return tile::Error{"keys 'dtype' and 'acc': tf32 needs f32 inputs and an "
                       "f32 accumulator"};
  if (!canAccumulate(acc, request.dtype))
    return tile::Error{formatv("key 'acc': {0} cannot accumulate {1} inputs",
                               getName(acc), getName(request.dtype))};
  if (!isFloat(out) && (isFloat(acc) || (out != acc && out != ElementType::I8)))
    return tile::Error{formatv("key 'out': {0} sums cannot be stored as {1}",
                               getName(acc), getName(out))};
  if (!isFloat(out) && request.epilogue.activation > Activation::Relu)
    return tile::Error{
        formatv("keys 'epilogue' and 'out': {0} needs a float output, not {1}",
                getActivationName(request.epilogue.activation), getName(out))};
  return {};
}

Status GemmRequest::verify() const {
  for (auto [key, size] :
       {std::pair("m", m), {"n", n}, {"k", k}, {"batch", batch.value_or(1)}})
    if (size < 0 && size != kDynamicSize)
      return tile::Error{formatv("key '{0}' is negative: {1}", key, size)};

  constexpr StringLiteral keys[] = {"'m' and 'k'", "'n' and 'k'",
                                    "'m' and 'n'"};
  std::vector<Operand> matrices = getOperands();
  if (epilogue.bias)
    matrices.erase(matrices.begin() + 2);
  for (auto [operand, names] : zip_equal(matrices, keys))
    if (Status valid = verifyBytes(
            operand, Twine(batch ? "keys 'batch', " : "keys ") + names);
        !valid)
      return valid;
  return verifyTypes(*this);
}

static ElementType getBiasType(ElementType out) {
  if (isFp8(out))
    return ElementType::BF16;
  return isFloat(out) ? out : ElementType::I32;
}

std::vector<Operand> GemmRequest::getOperands() const {
  auto getShape = [&](int64_t rows, int64_t columns, bool isTransposed) {
    if (isTransposed)
      std::swap(rows, columns);
    return batch ? std::vector{*batch, rows, columns}
                 : std::vector{rows, columns};
  };
  std::vector<Operand> operands = {{"a", dtype, getShape(m, k, transposeA)},
                                   {"b", dtype, getShape(k, n, transposeB)}};
  if (epilogue.bias)
    operands.push_back({"bias", getBiasType(getOutputType()), {n}});
  operands.push_back(
      {"c", getOutputType(), getShape(m, n, false), /*isOutput=*/true});
  return operands;
}

double GemmRequest::getFlops() const {
  return 2.0 * batch.value_or(1) * m * n * k;
}

Source GemmRequest::getTemplate() const {
  Source source = {
      kKernel.str(),
      "gemm.tile",
      {{"M", formatSize(m)},
       {"N", formatSize(n)},
       {"K", formatSize(k)},
       {"BATCHED", batch ? "1" : "0"},
       {"TRANSPOSE_A", transposeA ? "1" : "0"},
       {"TRANSPOSE_B", transposeB ? "1" : "0"},
       {"DTYPE", getMLIRName(dtype)},
       {"ACC", getMLIRName(getAccumulatorType())},
       {"OUT", getMLIRName(getOutputType())},
       {"PRECISION", tf32                           ? "tf32"
                     : precision == Precision::Fast ? "fast"
                                                    : "full"},
       {"HAS_BIAS", epilogue.bias ? "1" : "0"},
       {"BIAS", getMLIRName(getBiasType(getOutputType()))},
       {"ACTIVATION", getActivationName(epilogue.activation).str()}}};
  if (batch)
    source.parameters["BATCH"] = formatSize(*batch);
  return source;
}
