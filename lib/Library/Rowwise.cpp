//===- Rowwise.cpp - Requests for one pass over a matrix ------------------===//

#include "tile/Library/Rowwise.h"

#include "Keys.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

/// In the order of `RowwiseRequest::Operation`.
constexpr StringLiteral kNames[] = {"softmax", "rmsnorm", "transpose"};
constexpr StringLiteral kKernels[] = {
#include "kernels/softmax.tile.inc"
    ,
#include "kernels/rmsnorm.tile.inc"
    ,
#include "kernels/transpose.tile.inc"
};

Result<RowwiseRequest> RowwiseRequest::parse(Operation operation,
                                             ArrayRef<std::string> words) {
  KeyReader keys(words, {"rows", "cols", "eps", "dtype", "acc", "out"});
  RowwiseRequest request;
  request.operation = operation;
  request.rows = keys.getSize("rows").value_or(0);
  request.cols = keys.getSize("cols").value_or(0);
  request.eps = keys.getReal("eps").value_or(request.eps);
  auto getType = [&](StringRef key) -> std::optional<ElementType> {
    std::optional<StringRef> name = keys.getChoice(
        key, {"f16", "bf16", "f32", "tf32", "f64", "e4m3", "e5m2", "i8"});
    if (!name)
      return std::nullopt;
    return parseElementType(*name).value_or(ElementType::F32);
  };
  request.dtype = getType("dtype").value_or(request.dtype);
  request.out = getType("out");
  keys.getChoice("acc", {getName(request.getAccumulatorType())});
  keys.require("rows");
  keys.require("cols");

  if (!keys.getStatus())
    return keys.getStatus().error();
  if (Status valid = request.verify(); !valid)
    return valid.error();
  return request;
}

ElementType RowwiseRequest::getAccumulatorType() const {
  return dtype == ElementType::F64 || getOutputType() == ElementType::F64
             ? ElementType::F64
             : ElementType::F32;
}

ElementType RowwiseRequest::getOutputType() const {
  bool isFp8 = dtype == ElementType::E4M3 || dtype == ElementType::E5M2;
  return out.value_or(
      isFp8 && operation != Operation::Transpose ? ElementType::BF16 : dtype);
}

std::string RowwiseRequest::getKernelName() const {
  return kNames[static_cast<size_t>(operation)].str();
}

std::string RowwiseRequest::str() const {
  return formatv("{0} rows={1} cols={2}{3} dtype={4} out={5}", getKernelName(),
                 formatSize(rows), formatSize(cols),
                 operation == Operation::RmsNorm ? " eps=" + formatReal(eps)
                                                 : "",
                 getName(dtype), getName(getOutputType()));
}

Status RowwiseRequest::verify() const {
  if (Status valid =
          verifySizes({{"rows", rows}, {"cols", cols}}, getOperands());
      !valid)
    return valid;
  if (!(eps >= 0 && eps <= 1e30))
    return tile::Error{formatv("key 'eps' takes a number from 0 to 1e30, not "
                               "{0}",
                               formatReal(eps))};
  for (auto [key, type] : {std::pair("dtype", dtype), {"out", getOutputType()}})
    if (operation != Operation::Transpose && !isFloat(type))
      return tile::Error{formatv("key '{0}': {1} needs a float type, not {2}",
                                 key, getKernelName(), getName(type))};
  return {};
}

std::vector<Operand> RowwiseRequest::getOperands() const {
  std::vector<Operand> operands = {{"x", dtype, {rows, cols}}};
  if (operation == Operation::RmsNorm)
    operands.push_back({"weight", dtype, {cols}});
  operands.push_back({"y", getOutputType(),
                      operation == Operation::Transpose
                          ? std::vector{cols, rows}
                          : std::vector{rows, cols},
                      /*isOutput=*/true});
  return operands;
}

Source RowwiseRequest::getTemplate() const {
  Source source{kKernels[static_cast<size_t>(operation)].str(),
                getKernelName() + ".tile",
                {{"ROWS", formatSize(rows)},
                 {"COLS", formatSize(cols)},
                 {"DTYPE", getMLIRName(dtype)},
                 {"OUT", getMLIRName(getOutputType())}}};
  if (operation != Operation::Transpose)
    source.parameters["ACC"] = getMLIRName(getAccumulatorType());
  if (operation == Operation::RmsNorm)
    source.parameters["EPS"] = formatReal(eps);
  return source;
}
