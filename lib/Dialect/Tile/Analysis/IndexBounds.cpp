//===- IndexBounds.cpp - Ranges of symbolic indices -----------------------===//

#include "tile/Dialect/Tile/Analysis/IndexExpr.h"

#include "FactArithmetic.h"

#include <numeric>

using namespace mlir;
using namespace tile;

using Kind = IndexLeaf::Kind;

/// Unlike those of `Fact`, these sums and products do not wrap: a product of
/// sizes is never negative. The ends of the type stand for infinities.
static int64_t saturate(__int128 value) {
  if (value <= -Fact().max)
    return Fact().min;
  return static_cast<int64_t>(std::min<__int128>(value, Fact().max));
}

static Fact add(const Fact &a, const Fact &b) {
  Fact sum{.divisor = std::gcd(a.divisor, b.divisor)};
  if (std::min(a.min, b.min) > sum.min)
    sum.min = saturate(__int128{a.min} + b.min);
  if (std::max(a.max, b.max) < sum.max)
    sum.max = saturate(__int128{a.max} + b.max);
  return sum;
}

static Fact multiply(const Fact &a, const Fact &b) {
  auto [min, max] = std::minmax(
      {saturate(__int128{a.min} * b.min), saturate(__int128{a.min} * b.max),
       saturate(__int128{a.max} * b.min), saturate(__int128{a.max} * b.max)});
  Fact product{min, max};
  if (llvm::MulOverflow(a.divisor, b.divisor, product.divisor))
    product.divisor = std::max(a.divisor, b.divisor);
  return product;
}

static Fact intersect(Fact a, const Fact &b) {
  // Assumptions that contradict each other hold for no element.
  if (std::max(a.min, b.min) <= std::min(a.max, b.max))
    a = {std::max(a.min, b.min), std::min(a.max, b.max), a.divisor};
  if (a.divisor != 0 && b.isMultipleOf(a.divisor))
    a.divisor = b.divisor;
  return a;
}

Fact IndexAlgebra::getExactFact(const IndexExpr &expr) const {
  if (std::optional<int64_t> constant = expr.getConstant())
    return Fact::getConstant(*constant);
  if (std::optional<unsigned> leaf = expr.getLeaf())
    return leaves[*leaf].fact;
  Fact sum = Fact::getConstant(0);
  for (const auto &[monomial, coefficient] : expr.getTerms()) {
    Fact product = Fact::getConstant(coefficient);
    for (unsigned leaf : monomial)
      product = multiply(product, leaves[leaf].fact);
    sum = add(sum, product);
  }
  return sum;
}

bool IndexAlgebra::isArbitrary(const IndexExpr &expr) const {
  return llvm::any_of(expr.getTerms(), [&](const auto &term) {
    return !llvm::isInt<32>(term.second) ||
           llvm::any_of(term.first, [&](unsigned leaf) {
             return leaves[leaf].isArbitrary;
           });
  });
}

bool IndexAlgebra::mayWrap(const IndexExpr &expr) const {
  if (expr.getLeaf() || expr.getConstant() || !isArbitrary(expr))
    return false;
  Fact exact = getExactFact(expr);
  return exact.min == Fact().min || exact.max == Fact().max;
}

Fact IndexAlgebra::getFact(const IndexExpr &expr) const {
  Fact sum = getExactFact(expr);
  if (mayWrap(expr))
    sum = {.divisor = afterWrapping(sum.divisor)};
  for (const auto &[subject, fact] : known)
    if (subject == expr)
      sum = intersect(sum, fact);
  return sum;
}

Fact IndexAlgebra::getTightFact(const IndexExpr &expr) const {
  constexpr int64_t largestScale = 1 << 20;
  // `scale * expr` is `scaled` plus the remainders that the quotients lost.
  IndexExpr scaled = expr;
  Fact remainders = Fact::getConstant(0);
  int64_t scale = 1;
  for (const auto &[monomial, coefficient] : expr.getTerms()) {
    const IndexLeaf *digit = match({monomial, 1}, Kind::Digit);
    int64_t by = digit ? digit->divisor.getConstant().value_or(0) : 0;
    if (by < 1 || digit->radix != 0 || by > largestScale / scale ||
        !llvm::isInt<32>(coefficient) || mayWrap(digit->operand))
      continue;
    int64_t weight = coefficient * scale;
    scaled =
        (scaled - IndexExpr(monomial, weight)) * by + digit->operand * weight;
    remainders = add(multiply(remainders, Fact::getConstant(by)),
                     multiply({0, by - 1}, Fact::getConstant(-weight)));
    scale *= by;
  }
  Fact whole = add(getFact(scaled), remainders);
  Fact tight;
  if (whole.min > tight.min)
    tight.min = llvm::divideCeilSigned(whole.min, scale);
  if (whole.max < tight.max)
    tight.max = llvm::divideFloorSigned(whole.max, scale);
  return intersect(getFact(expr), tight);
}

/// `expr`, with the digits and loop indices that it adds at their last values.
IndexExpr IndexAlgebra::getMaximum(const IndexExpr &expr) {
  IndexExpr maximum = expr;
  for (const auto &[monomial, coefficient] : expr.getTerms()) {
    if (monomial.size() != 1 || coefficient < 0)
      continue;
    const IndexLeaf &leaf = leaves[monomial.front()];
    IndexExpr end = leaf.radix;
    if (leaf.kind == Kind::Symbol)
      if (OpFoldResult bound = getUpperBound(leaf.value))
        end = get(bound);
    if (end != 0)
      maximum =
          maximum + (end - std::gcd(leaf.fact.divisor, getFact(end).divisor) -
                     IndexExpr(monomial, 1)) *
                        coefficient;
  }
  return maximum;
}

bool IndexAlgebra::isBelow(const IndexExpr &value, const IndexExpr &limit) {
  if (getFact(value).max < getFact(limit).min)
    return true;
  if (mayWrap(limit))
    return llvm::is_contained(limits, std::pair(value, limit));
  for (const auto &[subject, other] : limits)
    if (subject == value && getTightFact(limit - other).min >= 0)
      return true;
  const IndexLeaf *digit = match(value, Kind::Digit);
  if (digit && digit->radix == 0 && !mayWrap(digit->divisor * limit) &&
      isBelow(digit->operand, digit->divisor * limit))
    return true;
  return getTightFact(limit - getMaximum(value)).min > 0;
}

void IndexAlgebra::assume(const IndexExpr &value, const IndexExpr &limit) {
  known.emplace_back(value,
                     Fact{0, std::max<int64_t>(getFact(limit).max, 1) - 1});
  limits.emplace_back(value, limit);
}
