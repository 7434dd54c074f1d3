//===- Int.h - Integer expressions that fold as they are built --*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_INT_H
#define TILE_LIB_CONVERSION_TILETONVVM_INT_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace tile {

/// A constant, or an i1, i32 or i64 value with a known range. Most index
/// arithmetic in a kernel is constant or bounded by the thread count, so guards
/// and digits often vanish here. On constants no op is built, which lets one
/// formula both emit an address and evaluate it for a given thread.
class Int {
public:
  Int(int64_t constant = 0) : low(constant), high(constant) {}
  Int(mlir::ImplicitLocOpBuilder &builder, mlir::Value value);
  Int(mlir::ImplicitLocOpBuilder &builder, mlir::Value value, int64_t low,
      int64_t high);

  std::optional<int64_t> getConstant() const {
    return low == high ? std::optional(low) : std::nullopt;
  }
  bool is(int64_t constant) const { return getConstant() == constant; }
  int64_t getMin() const { return low; }
  int64_t getMax() const { return high; }

  /// As a value of that many bits.
  mlir::Value get(mlir::ImplicitLocOpBuilder &into, unsigned bits = 32) const;
  /// The same number, computed with from here on in that many bits.
  Int withBits(unsigned bits) const;

  friend Int operator+(const Int &a, const Int &b);
  friend Int operator-(const Int &a, const Int &b);
  friend Int operator*(const Int &a, const Int &b);
  /// These four treat their operands as unsigned.
  friend Int operator/(const Int &a, int64_t b);
  friend Int operator%(const Int &a, int64_t b);
  friend Int operator&(const Int &a, const Int &b);
  friend Int operator^(const Int &a, const Int &b);
  /// Comparisons are signed, and give 0 or 1.
  friend Int operator<(const Int &a, const Int &b);
  friend Int equals(const Int &a, const Int &b);
  friend Int select(const Int &condition, const Int &a, const Int &b);
  friend Int clamp(const Int &a, int64_t least, int64_t most);

  Int &operator+=(const Int &other) { return *this = *this + other; }
  Int &operator&=(const Int &other) { return *this = *this & other; }

private:
  using Range = std::optional<std::pair<int64_t, int64_t>>;

  unsigned getBits() const;
  template <typename OpT>
  static Int apply(const Int &a, const Int &b, Range range);
  template <typename Predicate>
  static Int compare(Predicate predicate, const Int &a, const Int &b);

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  int64_t low;
  int64_t high;
};

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_INT_H
