//===- Scalar.h - Formulas that emit LLVM ops -------------------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_SCALARSTOLLVM_SCALAR_H
#define TILE_LIB_CONVERSION_SCALARSTOLLVM_SCALAR_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"

#include <concepts>

namespace tile::scalars {

/// An integer or a float of an LLVM type. Its operators emit ops, so that a
/// formula reads as one. Integers count as signed, except in `>>`.
///
/// Each operator emits as it is evaluated, so the order of independent ops is
/// the host compiler's.
class Scalar {
public:
  /// The right side of an operator: a number takes the left side's type.
  class Operand {
  public:
    Operand(Scalar scalar) : value(scalar.value) {}
    Operand(std::floating_point auto number)
        : real(static_cast<double>(number)) {}
    Operand(std::integral auto number)
        : real(static_cast<double>(number)),
          integer(static_cast<int64_t>(number)) {}

  private:
    friend class Scalar;
    mlir::Value value;
    double real = 0;
    int64_t integer = 0;
  };

  Scalar(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  operator mlir::Value() const { return value; }
  mlir::ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  mlir::Type getType() const { return value.getType(); }
  mlir::FloatType getFloatType() const {
    return llvm::cast<mlir::FloatType>(getType());
  }
  unsigned getWidth() const { return getType().getIntOrFloatBitWidth(); }
  bool isFloat() const { return llvm::isa<mlir::FloatType>(getType()); }
  bool isF64() const { return getType().isF64(); }

  /// `operand` as a scalar of this one's type.
  Scalar like(Operand operand) const;

  template <typename Op, typename... Arguments>
  Scalar create(Arguments &&...arguments) const {
    return {*builder,
            Op::create(*builder, std::forward<Arguments>(arguments)...)
                ->getResult(0)};
  }
  /// Applies an op whose operands and result all have this scalar's type.
  template <typename Op, typename... Operands>
  Scalar apply(Operands... operands) const {
    return create<Op>(getType(), mlir::ValueRange{value, like(operands)...});
  }
  /// Applies a cast op, unless the type is `type` already.
  template <typename Op>
  Scalar cast(mlir::Type type) const {
    return type == getType() ? *this
                             : create<Op>(type, mlir::ValueRange{value});
  }
  /// Calls an intrinsic on this scalar and `others`.
  Scalar call(llvm::StringRef intrinsic, mlir::Type result,
              mlir::ValueRange others = {}) const;

  Scalar operator+(Operand other) const;
  Scalar operator-(Operand other) const;
  Scalar operator*(Operand other) const;
  Scalar operator/(Operand other) const;
  Scalar operator-() const;
  Scalar operator&(Operand other) const;
  Scalar operator|(Operand other) const;
  Scalar operator^(Operand other) const;
  Scalar operator<<(Operand other) const;
  Scalar operator>>(Operand other) const;
  /// Comparisons with NaN are false, except for `ne`.
  Scalar operator<(Operand other) const;
  Scalar operator<=(Operand other) const;
  Scalar operator>(Operand other) const;
  Scalar operator>=(Operand other) const;
  Scalar eq(Operand other) const;
  Scalar ne(Operand other) const;

  Scalar abs() const { return apply<mlir::LLVM::FAbsOp>(); }
  Scalar rint() const { return apply<mlir::LLVM::RoundEvenOp>(); }
  Scalar isNaN() const { return ne(*this); }
  Scalar withSignOf(Scalar other) const {
    return apply<mlir::LLVM::CopySignOp>(other);
  }
  /// `*this * factor + addend`, rounded once.
  Scalar fma(Operand factor, Operand addend) const {
    return apply<mlir::LLVM::FMAOp>(factor, addend);
  }
  /// `replacement` where `condition` holds, else this scalar.
  Scalar unless(Scalar condition, Operand replacement) const;
  /// Bounds that keep a NaN.
  Scalar atMost(Operand limit) const { return unless(*this > limit, limit); }
  Scalar atLeast(Operand limit) const { return unless(*this < limit, limit); }

  /// A float's encoding, and back.
  Scalar bits() const;
  Scalar asFloat(mlir::Type type) const {
    return cast<mlir::LLVM::BitcastOp>(type);
  }
  /// Truncates an integer, or extends it with zeros or with its sign.
  Scalar resize(unsigned width, bool isSigned = false) const;

private:
  Scalar compare(mlir::LLVM::FCmpPredicate ifFloat,
                 mlir::LLVM::ICmpPredicate ifInteger, Operand other) const;

  mlir::ImplicitLocOpBuilder *builder;
  mlir::Value value;
};

using Scalars = llvm::SmallVector<Scalar, 3>;

/// Replaces `state` by `step(state)` for as long as `condition(state)` holds.
Scalars repeatWhile(const Scalars &state,
                    llvm::function_ref<Scalar(const Scalars &)> condition,
                    llvm::function_ref<Scalars(const Scalars &)> step);

/// `usual`, or where `condition` holds the result of `rare`, which is computed
/// only there.
Scalars replaceIf(Scalar condition, const Scalars &usual,
                  llvm::function_ref<Scalars()> rare);

} // namespace tile::scalars

#endif // TILE_LIB_CONVERSION_SCALARSTOLLVM_SCALAR_H
