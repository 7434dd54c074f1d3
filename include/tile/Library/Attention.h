//===- Attention.h - Requests for attention ---------------------*- C++ -*-===//

#ifndef TILE_LIBRARY_ATTENTION_H
#define TILE_LIBRARY_ATTENTION_H

#include "tile/Library/Request.h"

namespace tile {

/// o = softmax(scale * q * transpose(k)) * v, for each head of each item. The
/// operands are q, k, v and o, each batch x heads x length x dim.
class AttentionRequest final : public Request {
public:
  static Result<AttentionRequest> parse(llvm::ArrayRef<std::string> words);
  static bool classof(const Request *request) {
    return request->getKind() == Kind::Attention;
  }
  Kind getKind() const override { return Kind::Attention; }
  std::string getKernelName() const override { return "attention"; }
  std::string str() const override;
  Status verify() const override;
  std::vector<Operand> getOperands() const override;
  /// Of the two products, for the keys that the mask keeps.
  double getFlops() const override;
  Source getTemplate() const override;

  /// `kvHeads`, which defaults to `heads`.
  int64_t getKvHeads() const { return kvHeads.value_or(heads); }
  /// `kvSeq`, which defaults to `seq`.
  int64_t getKvSeq() const { return kvSeq.value_or(seq); }
  /// `scale`, which defaults to 1 / sqrt(dim).
  double getScale() const;
  /// `out`, which defaults to `dtype`.
  ElementType getOutputType() const { return out.value_or(dtype); }

  int64_t batch = kDynamicSize;
  int64_t heads = kDynamicSize;
  int64_t seq = kDynamicSize;
  /// The size of a head, which is never dynamic.
  int64_t dim = 64;
  /// Of k and v. Head h reads their head h / (heads / kvHeads).
  std::optional<int64_t> kvHeads;
  std::optional<int64_t> kvSeq;
  /// Query i sees key j only if j <= i + kvSeq - seq. One that sees none gives
  /// zeros.
  bool causal = false;
  std::optional<double> scale;
  ElementType dtype = ElementType::F16;
  std::optional<ElementType> out;
};

} // namespace tile

#endif // TILE_LIBRARY_ATTENTION_H
