//===- Rowwise.h - Requests for one pass over a matrix ----------*- C++ -*-===//

#ifndef TILE_LIBRARY_ROWWISE_H
#define TILE_LIBRARY_ROWWISE_H

#include "tile/Library/Request.h"

namespace tile {

/// An operation that reads x, of rows x cols, and writes as many elements to y.
class RowwiseRequest final : public Request {
public:
  enum class Operation : uint8_t {
    /// Of each row. One that holds only -inf gives zeros.
    Softmax,
    /// y = x * weight / sqrt(mean of the row's squares + eps). The weight, of
    /// `cols` elements of `dtype`, stands between x and y.
    RmsNorm,
    /// y is cols x rows.
    Transpose
  };

  static Result<RowwiseRequest> parse(Operation operation,
                                      llvm::ArrayRef<std::string> words);
  static bool classof(const Request *request) {
    return request->getKind() == Kind::Rowwise;
  }
  Kind getKind() const override { return Kind::Rowwise; }
  /// "softmax", "rmsnorm" or "transpose".
  std::string getKernelName() const override;
  std::string str() const override;
  Status verify() const override;
  std::vector<Operand> getOperands() const override;
  /// Zero: memory sets the pace.
  double getFlops() const override { return 0; }
  Source getTemplate() const override;

  /// f32, or f64 if x or y has that type.
  ElementType getAccumulatorType() const override;
  /// `out`, which defaults to `dtype`; to bf16 for what is computed from fp8.
  ElementType getOutputType() const;

  Operation operation = Operation::Softmax;
  int64_t rows = kDynamicSize;
  int64_t cols = kDynamicSize;
  /// Only for RmsNorm.
  double eps = 1e-6;
  ElementType dtype = ElementType::F16;
  std::optional<ElementType> out;
};

} // namespace tile

#endif // TILE_LIBRARY_ROWWISE_H
