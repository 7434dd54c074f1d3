//===- Lowering.h - How ops are lowered, family by family -------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_LOWERING_H
#define TILE_LIB_CONVERSION_TILETONVVM_LOWERING_H

#include "Emitter.h"
#include "mlir/Transforms/DialectConversion.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// The symbol of the block's dynamic shared memory.
constexpr llvm::StringLiteral kSharedMemoryName = "tile_shared";
/// Marks the op that `Emitter::getUniformWarp` reuses.
constexpr llvm::StringLiteral kUniformWarpAttr = "uniform_warp";
/// Marks the branch that a `tile_gpu.must_retry` decides.
constexpr llvm::StringLiteral kSecondAttemptAttr = "second_attempt";

/// An op's operands, each as the values that it has become.
template <typename OpT>
using Operands =
    typename OpT::template GenericAdaptor<llvm::ArrayRef<mlir::ValueRange>>;

/// Replaces each result by its values, passed through one cast: a bundle. The
/// driver looks for the last of a result's values, and if they came from
/// several new ops it would number the whole block again, each time.
void replaceByBundles(mlir::Operation *op, llvm::ArrayRef<Values> results,
                      mlir::ConversionPatternRewriter &rewriter);
/// What went into the bundle, if `values` are one.
mlir::ValueRange unbundle(mlir::ValueRange values);
void removeBundles(mlir::Operation *root);

/// Makes conversion patterns of functions. One returns the values that its op's
/// result becomes, if there is a result.
class Lowerings {
public:
  Lowerings(const mlir::TypeConverter &converter,
            mlir::RewritePatternSet &patterns)
      : converter(converter), patterns(patterns) {}

  /// `applies` picks among several lowerings of one op.
  template <typename OpT, typename Result>
  void add(Result (*lower)(OpT, Operands<OpT>, Emitter &),
           bool (*applies)(OpT) = nullptr) {
    patterns.add<Pattern<OpT, Result>>(converter, patterns.getContext(), lower,
                                       applies);
  }

  const mlir::TypeConverter &converter;
  mlir::RewritePatternSet &patterns;

private:
  template <typename OpT, typename Result>
  struct Pattern : mlir::OpConversionPattern<OpT> {
    using Function = Result (*)(OpT, Operands<OpT>, Emitter &);

    Pattern(const mlir::TypeConverter &converter, mlir::MLIRContext *context,
            Function lower, bool (*applies)(OpT))
        : mlir::OpConversionPattern<OpT>(converter, context), lower(lower),
          applies(applies) {}

    mlir::LogicalResult
    matchAndRewrite(OpT op, Operands<OpT> bundled,
                    mlir::ConversionPatternRewriter &rewriter) const override {
      if (applies && !applies(op))
        return mlir::failure();
      auto values = llvm::map_to_vector(bundled.getOperands(), unbundle);
      Operands<OpT> operands(values, bundled);
      // All that is built is legal, so the driver need not hear of it.
      Emitter emitter(op.getLoc(), op);
      if constexpr (std::is_void_v<Result>) {
        lower(op, operands, emitter);
        rewriter.eraseOp(op);
      } else if constexpr (std::is_same_v<Result, Values>) {
        replaceByBundles(op, {lower(op, operands, emitter)}, rewriter);
      } else {
        replaceByBundles(op, lower(op, operands, emitter), rewriter);
      }
      return mlir::success();
    }

    Function lower;
    bool (*applies)(OpT);
  };
};

/// Turns the regions that only some threads run into branches.
void expandRoles(mlir::Operation *kernel);

/// Sets up the mbarriers of a kernel's `tile_gpu.all_gather` ops at its start.
void prepareAllGathers(mlir::LLVM::LLVMFuncOp kernel);

void addAllGatherLowerings(Lowerings &lowerings);
void addCombineLowerings(Lowerings &lowerings);
void addCpAsyncLowerings(Lowerings &lowerings);
void addElementwiseLowerings(Lowerings &lowerings);
void addFiniteLowerings(Lowerings &lowerings);
void addFmaLowerings(Lowerings &lowerings);
void addIndexedLowerings(Lowerings &lowerings);
void addLoadStoreLowerings(Lowerings &lowerings);
void addMemRefLowerings(Lowerings &lowerings);
void addMmaLowerings(Lowerings &lowerings);
void addPrintLowerings(Lowerings &lowerings);
void addRearrangeLowerings(Lowerings &lowerings);
void addRoleLowerings(Lowerings &lowerings);
void addRotatedLowerings(Lowerings &lowerings);
void addTcgen05Lowerings(Lowerings &lowerings);
void addChannelLowerings(Lowerings &lowerings);
void addTmaLowerings(Lowerings &lowerings);
void addUnpackLowerings(Lowerings &lowerings);
void addWgmmaLowerings(Lowerings &lowerings);

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_LOWERING_H
