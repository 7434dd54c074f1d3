//===- IndexExpr.cpp - Polynomials, and the digits in them ----------------===//

#include "tile/Dialect/Tile/Analysis/IndexExpr.h"

#include <numeric>

using namespace mlir;
using namespace tile;

using Kind = IndexLeaf::Kind;

IndexExpr::IndexExpr(const Monomial &monomial, int64_t coefficient) {
  if (coefficient != 0)
    terms[monomial] = coefficient;
}

std::optional<int64_t> IndexExpr::getConstant() const {
  if (terms.empty())
    return 0;
  if (terms.size() == 1 && terms.begin()->first.empty())
    return terms.begin()->second;
  return std::nullopt;
}

std::optional<unsigned> IndexExpr::getLeaf() const {
  if (terms.size() == 1 && terms.begin()->first.size() == 1 &&
      terms.begin()->second == 1)
    return terms.begin()->first.front();
  return std::nullopt;
}

namespace tile {

// Coefficients wrap, as indices do.
IndexExpr operator+(IndexExpr a, const IndexExpr &b) {
  for (const auto &[monomial, coefficient] : b.terms) {
    int64_t &sum = a.terms[monomial];
    llvm::AddOverflow(sum, coefficient, sum);
    if (sum == 0)
      a.terms.erase(monomial);
  }
  return a;
}

IndexExpr operator*(const IndexExpr &a, const IndexExpr &b) {
  IndexExpr product;
  for (const auto &[left, x] : a.terms)
    for (const auto &[right, y] : b.terms) {
      IndexExpr::Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both));
      int64_t coefficient = 0;
      llvm::MulOverflow(x, y, coefficient);
      product = std::move(product) + IndexExpr(both, coefficient);
    }
  return product;
}

} // namespace tile

std::pair<IndexExpr, IndexExpr>
IndexExpr::factorOut(const IndexExpr &divisor) const {
  if (*this == divisor)
    return {1, 0};
  if (divisor.terms.size() != 1 || divisor.terms.begin()->second < 1)
    return {0, *this};
  const auto &[factors, unit] = *divisor.terms.begin();
  IndexExpr quotient;
  for (const auto &[monomial, coefficient] : terms) {
    if (coefficient % unit != 0 || !std::ranges::includes(monomial, factors))
      continue;
    Monomial others;
    std::ranges::set_difference(monomial, factors, std::back_inserter(others));
    quotient = quotient + IndexExpr(others, coefficient / unit);
  }
  return {quotient, *this - quotient * divisor};
}

const IndexLeaf *IndexAlgebra::match(const IndexExpr &expr, Kind kind) const {
  std::optional<unsigned> leaf = expr.getLeaf();
  return leaf && leaves[*leaf].kind == kind ? &leaves[*leaf] : nullptr;
}

IndexExpr IndexAlgebra::intern(const IndexLeaf &leaf) {
  auto getKey = [](const IndexLeaf &of) {
    return std::tie(of.kind, of.value, of.axis, of.operand, of.divisor,
                    of.radix);
  };
  auto found = llvm::find_if(leaves, [&](const IndexLeaf &other) {
    return getKey(other) == getKey(leaf);
  });
  auto number = static_cast<unsigned>(found - leaves.begin());
  if (found == leaves.end())
    leaves.push_back(leaf);
  return {{number}, 1};
}

IndexExpr IndexAlgebra::getOpaque(const IndexLeaf &leaf) {
  if (std::optional<int64_t> value = leaf.fact.getValue())
    return *value;
  return intern(leaf);
}

IndexExpr IndexAlgebra::getCoordinate(int64_t axis, int64_t extent,
                                      int64_t part) {
  return getOpaque({.kind = Kind::Coordinate,
                    .axis = axis,
                    .fact = {0, part - 1},
                    .coordinates = 1U << axis}) +
         getOpaque({.kind = Kind::Part,
                    .axis = axis,
                    .fact = {0, extent - part, part}});
}

IndexExpr IndexAlgebra::evaluate(AffineExpr expr, ArrayRef<IndexExpr> dims,
                                 ArrayRef<IndexExpr> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  IndexExpr left = evaluate(binary.getLHS(), dims, symbols);
  IndexExpr right = evaluate(binary.getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return left + right;
  case AffineExprKind::Mul:
    return left * right;
  case AffineExprKind::CeilDiv:
    return getCeiling(left, right);
  case AffineExprKind::FloorDiv:
    return getDigit(left, right);
  default:
    return right == 0 ? right : getDigit(left, 1, right);
  }
}

IndexExpr IndexAlgebra::getCeiling(const IndexExpr &operand,
                                   const IndexExpr &divisor) {
  if (!mayWrap(operand + divisor - 1))
    return getDigit(operand + divisor - 1, divisor);
  // One more than the floor, unless the remainder is zero.
  return getDigit(operand, divisor) + 1 +
         getDigit(getDigit(operand, 1, divisor) - 1, divisor);
}

unsigned IndexAlgebra::getCoordinates(const IndexExpr &expr) const {
  unsigned coordinates = 0;
  for (const auto &[monomial, coefficient] : expr.getTerms())
    for (unsigned leaf : monomial)
      coordinates |= leaves[leaf].coordinates;
  return coordinates;
}

IndexExpr IndexAlgebra::getUniform(const IndexExpr &expr) const {
  IndexExpr uniform;
  for (const auto &[monomial, coefficient] : expr.getTerms())
    if (IndexExpr term(monomial, coefficient); !getCoordinates(term))
      uniform = uniform + term;
  return uniform;
}

bool IndexAlgebra::staysWithin(const IndexExpr &expr,
                               const IndexExpr &unit) const {
  IndexExpr uniform = getUniform(expr);
  Fact varying = getFact(expr - uniform);
  return !(getCoordinates(expr) & kept) && varying.min >= 0 &&
         varying.max <
             std::gcd(getFact(uniform).divisor, getFact(unit).divisor);
}

bool IndexAlgebra::isAllOrNothing(const IndexExpr &value,
                                  const IndexExpr &limit) const {
  IndexExpr uniform = getUniform(value);
  if (uniform == value || staysWithin(value, limit))
    return true;
  // A quotient is inside where its dividend is, in smaller units.
  const IndexLeaf *digit = match(value - uniform, Kind::Digit);
  return digit && digit->radix == 0 &&
         staysWithin(uniform * digit->divisor + digit->operand,
                     limit * digit->divisor);
}

IndexExpr IndexAlgebra::expandRemainders(const IndexExpr &expr) {
  IndexExpr expanded = expr;
  for (const auto &[monomial, coefficient] : expr.getTerms()) {
    const IndexLeaf *digit = match({monomial, 1}, Kind::Digit);
    if (!digit || !digit->coordinates || digit->radix == 0)
      continue;
    IndexExpr quotient = getDigit(digit->operand, digit->divisor);
    expanded = expanded - IndexExpr(monomial, coefficient) +
               (quotient - getDigit(quotient, digit->radix) * digit->radix) *
                   coefficient;
  }
  return expanded;
}

std::optional<IndexExpr> IndexAlgebra::simplifyDigit(const IndexExpr &operand,
                                                     const IndexExpr &divisor,
                                                     const IndexExpr &radix) {
  // With a divisor that is not positive, no element may be looked at.
  if (radix == 1 || getFact(divisor).max < 1 ||
      (radix != 0 && getFact(radix).max < 1))
    return 0;
  if (divisor == 1 && radix == 0)
    return operand;
  if (mayWrap(operand))
    return std::nullopt;

  if (const IndexLeaf *inner = match(operand, Kind::Digit);
      inner &&
      (divisor == 1 || inner->divisor == 1 ||
       (getFact(inner->divisor) * getFact(divisor)).max < Fact().max)) {
    if (inner->radix == 0)
      return getDigit(inner->operand, inner->divisor * divisor, radix);
    auto [left, excess] = inner->radix.factorOut(divisor);
    if (excess == 0 && left.factorOut(radix == 0 ? left : radix).second == 0)
      return getDigit(inner->operand, inner->divisor * divisor,
                      radix == 0 ? left : radix);
  }

  const IndexExpr &unit = divisor == 1 ? radix : divisor;
  IndexExpr uniform = getUniform(operand);
  if (uniform != operand && staysWithin(operand, unit))
    return getDigit(uniform, divisor, radix) +
           (divisor == 1 ? operand - uniform : 0);

  auto [quotient, rest] = operand.factorOut(unit);
  if (!(getCoordinates(rest) & kept) && getFact(rest).min >= 0 &&
      isBelow(rest, unit))
    return divisor == 1 ? rest : getDigit(quotient, 1, radix);
  return std::nullopt;
}

IndexExpr IndexAlgebra::getDigit(const IndexExpr &operand,
                                 const IndexExpr &divisor,
                                 const IndexExpr &radix) {
  if (std::optional<IndexExpr> simpler = simplifyDigit(operand, divisor, radix))
    return *simpler;
  Fact dividend = getFact(operand);
  Fact by = getFact(divisor);
  by.min = std::max<int64_t>(by.min, 1);
  Fact fact;
  if (dividend.min > Fact().min)
    fact.min = llvm::divideFloorSigned(dividend.min,
                                       dividend.min < 0 ? by.min : by.max);
  if (dividend.max < Fact().max)
    fact.max = llvm::divideFloorSigned(dividend.max,
                                       dividend.max < 0 ? by.max : by.min);
  if (by.getValue() && dividend.isMultipleOf(by.min))
    fact.divisor = dividend.divisor / by.min;
  if (radix != 0) {
    Fact base = getFact(radix);
    if (!(getCoordinates(operand) & kept) && fact.min >= 0 &&
        fact.max < base.min)
      return getDigit(operand, divisor);
    if (fact.getValue() && base.getValue())
      fact = Fact::getConstant(llvm::mod(fact.min, base.min));
    else
      fact = {0, std::min(base.max - 1, fact.min < 0 ? base.max : fact.max),
              std::gcd(fact.divisor, base.divisor)};
    if (fact.divisor > 1)
      fact.max -= fact.max % fact.divisor;
  }
  IndexLeaf leaf = {.kind = Kind::Digit,
                    .operand = operand,
                    .divisor = divisor,
                    .radix = radix,
                    .fact = fact,
                    .coordinates = getCoordinates(operand),
                    .dividend = dividend,
                    .isArbitrary = isArbitrary(operand) ||
                                   (radix != 0 && isArbitrary(radix))};
  return leaf.coordinates & kept ? intern(leaf) : getOpaque(leaf);
}
