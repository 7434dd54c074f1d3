//===- Gemm.h - Requests for a matrix product -------------------*- C++ -*-===//

#ifndef TILE_LIBRARY_GEMM_H
#define TILE_LIBRARY_GEMM_H

#include "tile/Library/Request.h"

namespace tile {

/// What a product's sums go through before they are rounded and stored: first
/// the bias, then the activation.
struct GemmEpilogue {
  /// GELU is x * (1 + erf(x / sqrt(2))) / 2, and SiLU is x / (1 + exp(-x)).
  enum class Activation : uint8_t { None, Relu, Gelu, Silu };

  /// Adds a vector of n elements to each row. It is an operand between b and c,
  /// of c's type; of bf16 if that is fp8, and of i32 if it is i8.
  bool bias = false;
  Activation activation = Activation::None;
};

/// c = epilogue(a * b), where a is m x k and b is k x n.
class GemmRequest final : public Request {
public:
  static Result<GemmRequest> parse(llvm::ArrayRef<std::string> words);
  static bool classof(const Request *request) {
    return request->getKind() == Kind::Gemm;
  }
  Kind getKind() const override { return Kind::Gemm; }
  std::string getKernelName() const override { return "gemm"; }
  std::string str() const override;
  Status verify() const override;
  std::vector<Operand> getOperands() const override;
  double getFlops() const override;
  Source getTemplate() const override;

  /// `acc`, which defaults to f32; to i32 for i8, and to f64 for f64.
  ElementType getAccumulatorType() const override;
  /// `out`, which defaults to `dtype`; to bf16 for fp8, and to i32 for i8.
  ElementType getOutputType() const;

  int64_t m = kDynamicSize;
  int64_t n = kDynamicSize;
  int64_t k = kDynamicSize;
  /// With a batch, every operand has it as one more leading axis.
  std::optional<int64_t> batch;
  /// a is stored as k x m.
  bool transposeA = false;
  /// b is stored as n x k.
  bool transposeB = true;
  ElementType dtype = ElementType::F16;
  /// The product may round f32 inputs to tf32.
  bool tf32 = false;
  std::optional<ElementType> acc;
  std::optional<ElementType> out;
  GemmEpilogue epilogue;
  Precision precision = Precision::Full;
};

} // namespace tile

#endif // TILE_LIBRARY_GEMM_H
