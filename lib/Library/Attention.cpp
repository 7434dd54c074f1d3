//===- Attention.cpp - Requests for attention -----------------------------===//

#include "tile/Library/Attention.h"

#include "Keys.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace tile;

constexpr StringLiteral kKernel =
#include "kernels/attention.tile.inc"
    ;

/// A thread holds a part of each query's sum in its registers.
constexpr int64_t kMaxDim = 256;

Result<AttentionRequest> AttentionRequest::parse(ArrayRef<std::string> words) {
  KeyReader keys(words, {"batch", "heads", "seq", "dim", "causal", "kv_seq",
                         "kv_heads", "scale", "dtype", "acc", "out"});
  AttentionRequest request;
  request.batch = keys.getSize("batch").value_or(0);
  request.heads = keys.getSize("heads").value_or(0);
  request.seq = keys.getSize("seq").value_or(0);
  request.dim = keys.getSize("dim").value_or(0);
  request.kvHeads = keys.getSize("kv_heads");
  request.kvSeq = keys.getSize("kv_seq");
  request.causal = keys.getChoice("causal", {"0", "1"}) == "1";
  request.scale = keys.getReal("scale");
  if (auto type = keys.getChoice("dtype", {"f16", "bf16", "f32"}))
    request.dtype = parseElementType(*type).value_or(request.dtype);
  keys.getChoice("acc", {"f32"});
  if (auto type = keys.getChoice("out", {"f16", "bf16", "f32"}))
    request.out = parseElementType(*type);
  for (StringRef key : {"batch", "heads", "seq", "dim"})
    keys.require(key);

  if (!keys.getStatus())
    return keys.getStatus().error();
  if (Status valid = request.verify(); !valid)
    return valid.error();
  return request;
}

double AttentionRequest::getScale() const {
  return scale.value_or(1 / std::sqrt(static_cast<double>(dim)));
}

std::string AttentionRequest::str() const {
  return formatv("attention batch={0} heads={1} seq={2} dim={3} causal={4} "
                 "kv_heads={5} kv_seq={6} scale={7} dtype={8} out={9}",
                 formatSize(batch), formatSize(heads), formatSize(seq),
                 formatSize(dim), causal ? 1 : 0, formatSize(getKvHeads()),
                 formatSize(getKvSeq()), formatReal(getScale()), getName(dtype),
                 getName(getOutputType()));
}

Status AttentionRequest::verify() const {
  if (Status valid = verifySizes({{"batch", batch},
                                  {"heads", heads},
                                  {"seq", seq},
                                  {"kv_heads", getKvHeads()},
                                  {"kv_seq", getKvSeq()}},
                                 getOperands());
      !valid)
    return valid;
  if (dim < 1 || dim > kMaxDim)
    return tile::Error{formatv("key 'dim' takes a size from 1 to {0}, not {1}",
                               kMaxDim, formatSize(dim))};
  if (heads > 0 && getKvHeads() != kDynamicSize &&
      (getKvHeads() == 0 || heads % getKvHeads() != 0))
    return tile::Error{
        formatv("key 'kv_heads': {0} key heads do not divide {1} heads",
                getKvHeads(), heads)};
  if (!(std::abs(getScale()) <= 1e30))
    return tile::Error{formatv("key 'scale' takes a magnitude up to 1e30, not "
                               "{0}",
                               formatReal(getScale()))};
  for (auto [key, type] : {std::pair("dtype", dtype), {"out", getOutputType()}})
    if (!is_contained({ElementType::F16, ElementType::BF16, ElementType::F32},
                      type))
      return tile::Error{formatv("key '{0}' takes f16, bf16 or f32, not {1}",
                                 key, getName(type))};
  return {};
}

std::vector<Operand> AttentionRequest::getOperands() const {
  std::vector<int64_t> queries = {batch, heads, seq, dim};
  std::vector<int64_t> keys = {batch, getKvHeads(), getKvSeq(), dim};
  return {{"q", dtype, queries},
          {"k", dtype, keys},
          {"v", dtype, keys},
          {"o", getOutputType(), queries, /*isOutput=*/true}};
}

double AttentionRequest::getFlops() const {
  auto keys = static_cast<double>(getKvSeq());
  auto queries = static_cast<double>(seq);
  double seeing = std::min(queries, keys);
  double pairs = causal ? seeing * (keys - (seeing - 1) / 2) : queries * keys;
  return 4.0 * batch * heads * dim * pairs;
}

Source AttentionRequest::getTemplate() const {
  return {kKernel.str(),
          "attention.tile",
          {{"BATCH", formatSize(batch)},
           {"HEADS", formatSize(heads)},
           {"SEQ", formatSize(seq)},
           {"KV_HEADS", formatSize(getKvHeads())},
           {"KV_SEQ", formatSize(getKvSeq())},
           {"DIM", formatSize(dim)},
           {"CAUSAL", causal ? "1" : "0"},
           {"SCALE", formatReal(getScale())},
           {"DTYPE", getMLIRName(dtype)},
           {"OUT", getMLIRName(getOutputType())}}};
}
