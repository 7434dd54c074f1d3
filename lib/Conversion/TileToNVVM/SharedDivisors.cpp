//===- SharedDivisors.cpp - Exact quotients by one reciprocal -------------===//
//
// Given the correctly rounded reciprocal, a product and two fused corrections
// give the correctly rounded quotient (Brisebarre, Muller and Raina, 2004),
// unless something overflows or underflows. One test covers a whole thread.
//
//===----------------------------------------------------------------------===//

#include "SharedDivisors.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::LLVM;
using namespace tile;

/// With fewer dividends for each divisor, the reciprocals cost what is saved.
static constexpr size_t kLeastSharing = 8;

/// True if the divisor is positive, and the dividends are zero or so far from
/// the ends of the range that quotients and remainders are normal.
static Value isOrdinary(Emitter &e, Value divisor, ValueRange dividends) {
  auto real = [&](float value) -> Value {
    return ConstantOp::create(e, e.getF32FloatAttr(value));
  };
  // In this order of magnitudes, zero comes last.
  auto rank = [&](Value x) -> Value {
    Value doubled = ShlOp::create(e, e.bitcast(x, e.getI32Type()), e.i32(1));
    return SubOp::create(e, doubled, e.i32(1));
  };
  Value largest = real(0);
  Value least = e.i32(-1);
  for (Value dividend : dividends) {
    largest = MaxNumOp::create(e, largest, FAbsOp::create(e, dividend));
    least = UMinOp::create(e, least, rank(dividend));
  }
  Value lower = MaxNumOp::create(e, FMulOp::create(e, divisor, real(0x1p-120F)),
                                 real(0x1p-100F));
  Value upper = MinNumOp::create(e, FMulOp::create(e, divisor, real(0x1p120F)),
                                 real(0x1p120F));
  Value all = ICmpOp::create(e, ICmpPredicate::uge, least, rank(lower));
  for (auto [small, large] : {std::pair(largest, upper),
                              {real(0x1p-100F), divisor},
                              {divisor, real(0x1p100F)}})
    all = AndOp::create(e, all,
                        FCmpOp::create(e, FCmpPredicate::ole, small, large));
  return all;
}

std::optional<Values> tile::divideByShared(Emitter &emitter, Operation *op,
                                           ValueRange dividends,
                                           ValueRange divisors) {
  using enum arith::FastMathFlags;
  auto division = dyn_cast<arith::DivFOp>(op);
  if (!division || !getElementTypeOrSelf(division).isF32() ||
      bitEnumContainsAny(division.getFastmath(), afn | arcp))
    return std::nullopt;
  llvm::MapVector<Value, Values> groups;
  for (auto [dividend, divisor] : llvm::zip_equal(dividends, divisors))
    groups[divisor].push_back(dividend);
  if (groups.size() * kLeastSharing > dividends.size())
    return std::nullopt;

  Value all = emitter.i1(1);
  for (const auto &[divisor, group] : groups)
    all = AndOp::create(emitter, all, isOrdinary(emitter, divisor, group));
  // The padding of a layout holds anything, poison included.
  auto branch = scf::IfOp::create(emitter, dividends.getTypes(),
                                  FreezeOp::create(emitter, all),
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(branch.thenBlock());
  Value one = ConstantOp::create(emitter, emitter.getF32FloatAttr(1));
  DenseMap<Value, Value> reciprocals;
  for (Value divisor : llvm::make_first_range(groups))
    reciprocals[divisor] = FDivOp::create(emitter, one, divisor);
  Values quotients;
  for (auto [dividend, divisor] : llvm::zip_equal(dividends, divisors)) {
    Value estimate = FMulOp::create(emitter, dividend, reciprocals[divisor]);
    // With this sign, a zero keeps its own.
    Value excess = FMAOp::create(emitter, estimate, divisor,
                                 FNegOp::create(emitter, dividend));
    quotients.push_back(FMAOp::create(emitter, FNegOp::create(emitter, excess),
                                      reciprocals[divisor], estimate));
  }
  scf::YieldOp::create(emitter, quotients);

  emitter.setInsertionPointToStart(branch.elseBlock());
  quotients.clear();
  for (auto [dividend, divisor] : llvm::zip_equal(dividends, divisors))
    quotients.push_back(FDivOp::create(emitter, dividend, divisor));
  scf::YieldOp::create(emitter, quotients);
  return Values(branch.getResults());
}
