//===- Conv.h - Requests for a convolution ----------------------*- C++ -*-===//

#ifndef TILE_LIBRARY_CONV_H
#define TILE_LIBRARY_CONV_H

#include "tile/Library/Request.h"

namespace tile {

/// One pass of y = x (*) w, a cross-correlation over one to three axes.
class ConvRequest final : public Request {
public:
  /// Their arguments are x, w, y; dy, w, dx; and x, dy, dw.
  enum class Pass : uint8_t { Fprop, Dgrad, Wgrad };
  /// With `NHWC` the filter is [k, filter..., c / groups], and with `NCHW` it
  /// is [k, c / groups, filter...].
  enum class Layout : uint8_t { NHWC, NCHW };
  /// A tensor, or its gradient.
  enum class Tensor : uint8_t { X, W, Y };

  /// A spatial axis. Only `input` and `filter` may be dynamic.
  struct Axis {
    int64_t getPadAfter() const { return padAfter.value_or(pad); }
    int64_t getOutput() const;

    int64_t input = kDynamicSize;
    int64_t filter = 1;
    int64_t stride = 1;
    int64_t pad = 0;
    int64_t dilation = 1;
    std::optional<int64_t> padAfter;
  };

  static Result<ConvRequest> parse(llvm::ArrayRef<std::string> words);
  static bool classof(const Request *request) {
    return request->getKind() == Kind::Conv;
  }

  Kind getKind() const override { return Kind::Conv; }
  std::string getKernelName() const override;
  std::string str() const override;
  Status verify() const override;
  std::vector<Operand> getOperands() const override;
  double getFlops() const override;
  /// That of the general form. Each other form has a text of its own.
  std::vector<std::string> getParameterNames() const override;
  Source getTemplate() const override;
  Result<Source> getOpenSource(const Machine &machine,
                               const ParameterValues &fixed) const override;
  Source getSource(const ParameterValues &chosen) const override;
  Result<std::vector<ParameterValues>>
  chooseParameters(const Machine &machine, const ParameterValues &fixed,
                   size_t count) const override;

  /// "fprop", "dgrad" or "wgrad".
  llvm::StringRef getPassName() const;
  /// What the three arguments are, in order.
  std::array<Tensor, 3> getTensors() const;
  /// In the order of `layout`.
  std::vector<int64_t> getShape(Tensor tensor) const;
  /// The types of the two inputs and of the output.
  std::array<ElementType, 3> getOperandTypes() const;
  /// `acc`, which defaults to f32; to i32 for i8, and to f64 for f64.
  ElementType getAccumulatorType() const override;
  /// `out`, which defaults to `dtype`; to bf16 for fp8, and to i32 for i8.
  ElementType getOutputType() const;

  Pass pass = Pass::Fprop;
  Layout layout = Layout::NHWC;
  int64_t n = kDynamicSize;
  int64_t c = kDynamicSize;
  int64_t k = kDynamicSize;
  int64_t groups = 1;
  /// Outermost first: depth, height, width.
  std::vector<Axis> axes;
  ElementType dtype = ElementType::F16;
  /// The second argument's type, if it is not `dtype`.
  std::optional<ElementType> dtypeB;
  /// The products may round f32 inputs to tf32.
  bool tf32 = false;
  std::optional<ElementType> acc;
  std::optional<ElementType> out;
  /// For each `Tensor`, in elements and in the order of its shape. Empty if it
  /// is dense. A dynamic one is given at the launch.
  std::array<std::vector<int64_t>, 3> strides;
  Precision precision = Precision::Full;
};

} // namespace tile

#endif // TILE_LIBRARY_CONV_H
