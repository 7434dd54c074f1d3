//===- Matrix.h - What the tensor-core instructions share -------*- C++ -*-===//
//
// Operands are gathered into row-major matrices of doubles. Products of every
// input type but f64 are exact there, and the sum is rounded once, at the end.
// Only the short sums of fp8 products are modelled as the hardware forms them.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_SIMULATOR_INSTRUCTIONS_MATRIX_H
#define TILE_SIMULATOR_INSTRUCTIONS_MATRIX_H

#include "../Layouts.h"
#include "../Machine.h"

namespace tile::sim {

struct ProductShape {
  unsigned m, n, k;

  /// Parses "16n8k16", which follows the "m" of a modifier.
  static std::optional<ProductShape> parse(std::string_view text);
  std::string getName() const { return concat("m", m, "n", n, "k", k); }
};

/// d += a * b. N is a multiple of 8.
void multiplyAdd(ProductShape shape, const double *a, const double *b,
                 double *d);

/// How the tensor cores of Ada and Hopper add fp8 products. Within a run of
/// terms, each product and the sum so far lose the bits that lie more than 13
/// below the largest exponent among them. An f32 result is cut to 14 bits too.
struct TruncatingAdder {
  /// d += a * b.
  void multiplyAdd(ProductShape shape, const double *a, const double *b,
                   double *d) const;

  Type typeA, typeB, typeD;
  unsigned termsPerRun;
};

/// Rounds a sum to an accumulator's type. Integers wrap unless `saturates`.
inline uint64_t encodeSum(Type type, double sum, bool saturates) {
  if (type == f32Type)
    return floatBits(static_cast<float>(sum));
  if (type.isFloat())
    return encodeFloat(type.kind, sum);
  auto value = static_cast<int64_t>(sum);
  return uint32_t(saturates ? std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)
                            : value);
}

/// A matrix that is spread over the registers of a warp.
class Fragment {
public:
  /// How many registers of a lane hold a matrix of this size.
  static unsigned countRegisters(Type type, unsigned elements) {
    return elements * std::min<unsigned>(type.bits, 32) / 32 / warpSize;
  }

  Fragment() = default;
  /// `locate(lane, i)` is the index in the matrix of a lane's element `i`.
  Fragment(Type type, std::vector<Slot> slots,
           const std::function<unsigned(unsigned, unsigned)> &locate);

  void gather(Warp &warp, double *matrix) const;
  void scatter(Warp &warp, const double *matrix, bool saturates) const;

  std::vector<Slot> registers;

private:
  Type type;
  unsigned perRegister = 1;
  /// By register, then lane, then element.
  std::vector<uint16_t> indices;
};

/// An operand that a tensor core reads from shared memory: `extent` rows of A
/// or columns of B, and 32 bytes of K.
struct SharedMatrix {
  /// Stores element (mn, k) at `matrix[mn * mnStride + k * kStride]`.
  void gather(Warp &warp, Block &block, const Access &access, double *matrix,
              unsigned mnStride, unsigned kStride) const;

  MatrixDescriptor descriptor;
  Type type;
  bool isKMajor;
  unsigned extent;
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_INSTRUCTIONS_MATRIX_H
