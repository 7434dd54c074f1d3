//===- Counting.h - Arithmetic on counts of tiles ---------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_COUNTING_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_COUNTING_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

namespace tile {

/// Builds arithmetic in one integer type, and folds what is constant.
class Counting {
  using Value = mlir::Value;

public:
  Counting(mlir::OpBuilder &builder, mlir::Location loc, mlir::Type type)
      : builder(builder), loc(loc), type(type) {}

  Value get(int64_t value) { return createInteger(builder, loc, type, value); }
  Value get(Value value) { return cast(value, type); }
  Value toIndex(Value value) { return cast(value, builder.getIndexType()); }

  template <typename OpT, typename... Args>
  Value apply(Args... operands) {
    return builder.createOrFold<OpT>(loc, operands...);
  }
  Value add(Value a, Value b) { return apply<mlir::arith::AddIOp>(a, b); }
  Value sub(Value a, Value b) { return apply<mlir::arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return apply<mlir::arith::MulIOp>(a, b); }
  Value div(Value a, Value b) { return apply<mlir::arith::DivUIOp>(a, b); }
  Value min(Value a, Value b) { return apply<mlir::arith::MinUIOp>(a, b); }
  Value max(Value a, Value b) { return apply<mlir::arith::MaxUIOp>(a, b); }
  Value less(Value a, Value b) {
    return apply<mlir::arith::CmpIOp>(mlir::arith::CmpIPredicate::ult, a, b);
  }
  Value equal(Value a, Value b) {
    return apply<mlir::arith::CmpIOp>(mlir::arith::CmpIPredicate::eq, a, b);
  }
  Value select(Value condition, Value a, Value b) {
    return apply<mlir::arith::SelectOp>(condition, a, b);
  }

  /// Returns the remainder, and leaves the quotient in `value`.
  Value takeDigit(Value &value, Value size) {
    Value digit = apply<mlir::arith::RemUIOp>(value, size);
    value = div(value, size);
    return digit;
  }
  /// `index`, counted from the end of `size` places if `round` is odd.
  Value reverseIfOdd(Value round, Value index, Value size) {
    using namespace mlir::arith;
    Value isOdd =
        apply<CmpIOp>(CmpIPredicate::ne, apply<AndIOp>(round, get(1)), get(0));
    return select(isOdd, sub(sub(size, get(1)), index), index);
  }

private:
  Value cast(Value value, mlir::Type to) {
    return value.getType() == to ? value
                                 : apply<mlir::arith::IndexCastOp>(to, value);
  }

  mlir::OpBuilder &builder;
  mlir::Location loc;
  mlir::Type type;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_COUNTING_H
