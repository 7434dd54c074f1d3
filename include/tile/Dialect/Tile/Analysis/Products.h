//===- Products.h - The instruction behind a gemm ---------------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_PRODUCTS_H
#define TILE_DIALECT_TILE_ANALYSIS_PRODUCTS_H

#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Target/MatrixInstruction.h"

namespace tile {

/// The target that the enclosing module names, or else the default one.
const Target &getTarget(mlir::Operation *op);

/// Nothing if no matrix instruction knows one of the three types.
std::optional<ProductTypes> getProductTypes(GemmOp gemm);
std::optional<ProductTypes> getProductTypes(mlir::Type a, mlir::Type b,
                                            mlir::Type c, bool tf32);

/// The most terms of a promoted product that a tensor core sums by itself.
constexpr int64_t kPromotionInterval = 128;

/// True if the target's tensor cores would keep too few bits of the sum. They
/// then compute partial sums, which ordinary additions promote to f32.
bool needsPromotion(GemmOp gemm);

/// True of a wgmma that may run on past the ops that follow it.
bool isAsynchronous(GemmOp gemm);

/// The instruction that dispatch has recorded on a gemm.
MatrixInstruction getInstruction(GemmOp gemm, const Target &target);

/// The layout that operand 0 or 1 needs in registers, in the operand's own
/// coordinates, for `k` elements of the sum.
Layout getOperandLayout(GemmOp gemm, const MatrixInstruction &instruction,
                        unsigned operand, const Layout &accumulator, int64_t k);

/// The 32-bit registers that a tensor takes in each thread.
int64_t countRegisters(const Layout &layout, mlir::Type type);

/// The registers that each thread of a block can have.
int64_t getRegisterLimit(int64_t threads);

/// The bits that are all set in an infinity or a NaN, and in nothing else.
llvm::APInt getSpecialBits(const llvm::fltSemantics &format);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_PRODUCTS_H
