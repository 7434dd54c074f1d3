//===- MatrixInstruction.h - Shapes and fragments of products ------===//

#ifndef TILE_TARGET_MATRIXINSTRUCTION_H
#define TILE_TARGET_MATRIXINSTRUCTION_H

#include "tile/Layout/Layout.h"
#include "tile/Target/Target.h"

#include <optional>
#include <vector>

namespace tile {

/// The element types that matrix instructions tell apart.
enum class Element : uint8_t { F16, BF16, TF32, F32, F64, E4M3, E5M2, S8, S32 };
/// As PTX spells it.
llvm::StringRef getElementName(Element element);

struct ProductTypes {
  Element a;
  Element b;
  Element accumulator;
};

/// One instruction, which computes an m x n x k product.
struct MatrixInstruction {
  /// One thread's multiply-add.
  static MatrixInstruction getFma();
  /// The `mma.sync` shapes of a target for these types, fastest first. Volta
  /// can take B with either coordinate in registers, and `bAlongK` picks one.
  static std::vector<MatrixInstruction>
  getMmas(const Target &target, ProductTypes types, bool bAlongK);
  /// The `wgmma` with that many columns, if these types have one.
  static std::optional<MatrixInstruction> getWgmma(ProductTypes types,
                                                   int64_t n);

  int64_t getM() const { return c.getShape()[0]; }
  int64_t getN() const { return c.getShape()[1]; }
  int64_t getK() const { return a.getShape()[1]; }

  /// The layout of A (operand 0; M x k) or B (1; k x N) for a product whose
  /// accumulator has the layout `accumulator`, which must be made of `c`.
  Layout getOperandLayout(unsigned operand, const Layout &accumulator,
                          int64_t k) const;

  /// The fragments, with coordinates (m, k), (k, n) and (m, n).
  Layout a;
  Layout b;
  Layout c;
};

} // namespace tile

#endif // TILE_TARGET_MATRIXINSTRUCTION_H
