//===- IndexExpr.h - Symbolic index arithmetic ------------------*- C++ -*-===//
//
// Expressions are polynomials in a normal form, so that two spellings of one
// index compare equal. `AffineExpr` has no such form once sizes are symbols.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_INDEXEXPR_H
#define TILE_DIALECT_TILE_ANALYSIS_INDEXEXPR_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <map>

namespace tile {

/// A polynomial in the leaves of an `IndexAlgebra`.
class IndexExpr {
public:
  /// The numbers of the leaves that are multiplied, in rising order.
  using Monomial = llvm::SmallVector<unsigned, 2>;
  using Terms = std::map<Monomial, int64_t>;

  IndexExpr(int64_t constant = 0) : IndexExpr({}, constant) {}
  IndexExpr(const Monomial &monomial, int64_t coefficient);

  const Terms &getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  /// The one leaf that this is, with no factor.
  std::optional<unsigned> getLeaf() const;

  friend IndexExpr operator+(IndexExpr a, const IndexExpr &b);
  friend IndexExpr operator*(const IndexExpr &a, const IndexExpr &b);
  friend IndexExpr operator-(const IndexExpr &a, const IndexExpr &b) {
    return a + b * -1;
  }
  bool operator==(const IndexExpr &) const = default;

  /// The terms that a divisor of one term divides, divided, and the others.
  std::pair<IndexExpr, IndexExpr> factorOut(const IndexExpr &divisor) const;

private:
  Terms terms;
};

/// What a polynomial cannot express.
struct IndexLeaf {
  enum class Kind : uint8_t {
    /// Along `axis` of a tile: the place of an element in its part, and the
    /// place where the part starts.
    Coordinate,
    Part,
    /// `value`, and the size of its `axis`.
    Symbol,
    Size,
    /// `operand floordiv divisor`, and then `mod radix` unless that is zero.
    Digit,
  };

  Kind kind;
  mlir::Value value = {};
  int64_t axis = 0;
  IndexExpr operand = {}, divisor = {}, radix = {};
  Fact fact = {};
  /// A bit for each `Coordinate` that it depends on.
  unsigned coordinates = 0;
  /// What was known of the operand when the digit was first needed.
  Fact dividend = {};
  /// It depends on a scalar argument or on data, and so may be any number.
  /// Others count elements of memory, whose sums and products do not wrap.
  bool isArbitrary = false;
};

/// Builds expressions, simplifies them, and proves things about them. What it
/// says holds only where all that it has been told to assume does.
class IndexAlgebra {
public:
  /// `user` is where the expressions are needed; assertions before it hold.
  IndexAlgebra(mlir::Operation *user, Facts &facts)
      : user(user), facts(facts) {}

  const IndexLeaf &operator[](unsigned leaf) const { return leaves[leaf]; }
  /// Null unless `expr` is one leaf of that kind.
  const IndexLeaf *match(const IndexExpr &expr, IndexLeaf::Kind kind) const;

  /// Follows a value back through index arithmetic. Null stands for zero.
  IndexExpr get(mlir::OpFoldResult value);
  IndexExpr getSize(mlir::Value memref, int64_t axis);
  /// A coordinate of a tile of `extent`, which is cut into parts of `part`.
  IndexExpr getCoordinate(int64_t axis, int64_t extent, int64_t part);
  IndexExpr evaluate(mlir::AffineExpr expr, llvm::ArrayRef<IndexExpr> dims,
                     llvm::ArrayRef<IndexExpr> symbols);
  /// As `IndexLeaf::Kind::Digit`.
  IndexExpr getDigit(const IndexExpr &operand, const IndexExpr &divisor,
                     const IndexExpr &radix = 0);
  /// `expr`, with each remainder that differs within a part written as a
  /// difference of quotients, so that neighbouring digits cancel.
  IndexExpr expandRemainders(const IndexExpr &expr);

  /// Digits of what depends on these coordinates stay as they are written,
  /// even if a whole part has the same.
  void keepDigitsOf(unsigned coordinates) { kept = coordinates; }

  unsigned getCoordinates(const IndexExpr &expr) const;
  /// The terms that are the same for all elements of a part.
  IndexExpr getUniform(const IndexExpr &expr) const;
  /// True if no part has a multiple of `unit` after its first element.
  bool staysWithin(const IndexExpr &expr, const IndexExpr &unit) const;
  /// True if `0 <= value < limit` holds for all elements of a part, or for
  /// none, among those that meet the assumptions.
  bool isAllOrNothing(const IndexExpr &value, const IndexExpr &limit) const;

  Fact getFact(const IndexExpr &expr) const;
  /// Slower, but sees that quotients cancel what they were divided from.
  Fact getTightFact(const IndexExpr &expr) const;
  bool isBelow(const IndexExpr &value, const IndexExpr &limit);
  /// From here on, `value` is at least zero and below `limit`.
  void assume(const IndexExpr &value, const IndexExpr &limit);

private:
  IndexExpr intern(const IndexLeaf &leaf);
  IndexExpr getOpaque(const IndexLeaf &leaf);
  std::optional<IndexExpr> trace(mlir::Operation *op);
  mlir::Value findAssertedSize(mlir::Value memref, int64_t axis) const;
  std::optional<IndexExpr> simplifyDigit(const IndexExpr &operand,
                                         const IndexExpr &divisor,
                                         const IndexExpr &radix);
  IndexExpr getCeiling(const IndexExpr &operand, const IndexExpr &divisor);
  IndexExpr getMaximum(const IndexExpr &expr);
  /// What holds for `expr` among unbounded integers.
  Fact getExactFact(const IndexExpr &expr) const;
  bool isArbitrary(const IndexExpr &expr) const;
  /// True if computing `expr` in 64 bits may give another number.
  bool mayWrap(const IndexExpr &expr) const;

  mlir::Operation *user;
  Facts &facts;
  std::deque<IndexLeaf> leaves;
  llvm::DenseMap<mlir::Value, IndexExpr> traced;
  std::vector<std::pair<IndexExpr, Fact>> known;
  std::vector<std::pair<IndexExpr, IndexExpr>> limits;
  unsigned kept = 0;
  unsigned depth = 0;
};

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_INDEXEXPR_H
