//===- Lowering.h - How ops are lowered, family by family -------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_LOWERING_H
#define TILE_LIB_CONVERSION_TILETONVVM_LOWERING_H

#include "Emitter.h"
#include "mlir/Transforms/DialectConversion.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// The symbol of the block's dynamic shared memory.
constexpr llvm::StringLiteral kSharedMemoryName = "tile_shared";
/// Marks the op that `Emitter::getUniformWarp` reuses.
constexpr llvm::StringLiteral kUniformWarpAttr = "uniform_warp";

/// An op's operands, each as the values that it has become.
template <typename OpT>
using Operands =
    typename OpT::template GenericAdaptor<llvm::ArrayRef<mlir::ValueRange>>;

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
    matchAndRewrite(OpT op, Operands<OpT> operands,
                    mlir::ConversionPatternRewriter &rewriter) const override {
      if (applies && !applies(op))
        return mlir::failure();
      // All that is built is legal, so the driver need not hear of it.
      Emitter emitter(op.getLoc(), op);
      if constexpr (std::is_void_v<Result>) {
        lower(op, operands, emitter);
        rewriter.eraseOp(op);
      } else if constexpr (std::is_same_v<Result, Values>) {
        rewriter.replaceOpWithMultiple(op, {lower(op, operands, emitter)});
      } else {
        rewriter.replaceOpWithMultiple(op, lower(op, operands, emitter));
      }
      return mlir::success();
    }

    Function lower;
    bool (*applies)(OpT);
  };
};

/// Turns the regions that only some threads run into branches.
void expandRoles(mlir::Operation *kernel);

void addCpAsyncLowerings(Lowerings &lowerings);
void addElementwiseLowerings(Lowerings &lowerings);
void addFmaLowerings(Lowerings &lowerings);
void addLoadStoreLowerings(Lowerings &lowerings);
void addMemRefLowerings(Lowerings &lowerings);
void addMmaLowerings(Lowerings &lowerings);
void addRearrangeLowerings(Lowerings &lowerings);
void addRoleLowerings(Lowerings &lowerings);
void addTcgen05Lowerings(Lowerings &lowerings);
void addTmaLowerings(Lowerings &lowerings);
void addWgmmaLowerings(Lowerings &lowerings);

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_LOWERING_H
