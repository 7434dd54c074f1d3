//===- Problems.cpp - Linalg ops as requests to the library ---------------===//

#include "Problems.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Library/Conv.h"
#include "tile/Library/Gemm.h"
#include "tile/Library/Rowwise.h"

using namespace mlir;
using namespace tile;
using linalg::LinalgOp;

InFlightDiagnostic tile::refuse(Operation *op) {
  return emitError(op->getLoc())
         << "cannot convert '" << op->getName() << "' to tile: ";
}

static MemRefType getType(Value memref) {
  return cast<MemRefType>(memref.getType());
}

/// Sets `dtype`, `acc` and `out`, for an op that casts its inputs to the type
/// of its output and then sums their products.
template <typename ProductRequest>
static LogicalResult setTypes(LinalgOp op, ProductRequest &request) {
  if (op->getNumOperands() != 3 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return refuse(op) << "the library's products take no zero points";
  if (llvm::any_of(*op.getBlock(),
                   llvm::IsaPred<arith::ExtUIOp, arith::UIToFPOp>))
    return refuse(op) << "the library's products take no unsigned inputs";
  auto types = llvm::map_to_vector(op->getOperandTypes(), [](Type type) {
    return getElementTypeOrSelf(type);
  });
  std::optional<ElementType> input = getRuntimeType(types[0]);
  std::optional<ElementType> output = getRuntimeType(types[2]);
  if (types[0] != types[1] || !input || !output ||
      isFloat(*input) != isFloat(*output) ||
      (input != output && getBitWidth(*input) >= getBitWidth(*output)))
    return refuse(op) << "the library has no product of " << types[0] << " and "
                      << types[1] << " into " << types[2];
  request.dtype = *input;
  request.out = output;
  if (output == ElementType::F64)
    request.acc = output;
  return success();
}

/// The loop that indexes each axis of an operand, or -1 for an expression.
static SmallVector<int64_t> getLoops(LinalgOp op, unsigned operand) {
  return llvm::map_to_vector(op.getIndexingMapsArray()[operand].getResults(),
                             [](AffineExpr index) {
                               auto loop = dyn_cast<AffineDimExpr>(index);
                               return loop ? int64_t{loop.getPosition()} : -1;
                             });
}

/// A loop's size, if any operand's type gives it.
static int64_t getLoopSize(LinalgOp op, int64_t loop) {
  for (OpOperand &operand : op->getOpOperands())
    for (auto [other, size] : llvm::zip_equal(
             getLoops(op, operand.getOperandNumber()), op.getShape(&operand)))
      if (other == loop && size != kDynamicSize)
        return size;
  return kDynamicSize;
}

static FailureOr<Problem> stateGemm(LinalgOp op) {
  auto request = std::make_unique<GemmRequest>();
  if (failed(setTypes(op, *request)))
    return failure();
  SmallVector<int64_t> c = getLoops(op, 2);
  SmallVector<unsigned> sums;
  op.getReductionDims(sums);
  if (sums.size() != 1 || c.size() < 2 || c.size() > 3)
    return refuse(op) << "the library's product sums over one axis, and gives "
                         "a matrix or a batch of them";
  int64_t m = c.end()[-2], n = c.back(), k = sums.front();
  auto matches = [&](unsigned operand, int64_t rows, int64_t columns) {
    SmallVector<int64_t> wanted(c.begin(), c.end() - 2);
    wanted.append({rows, columns});
    return getLoops(op, operand) == wanted;
  };
  unsigned a = llvm::is_contained(getLoops(op, 0), m) ? 0 : 1, b = 1 - a;
  request->transposeA = matches(a, k, m);
  request->transposeB = matches(b, n, k);
  if (!(request->transposeA || matches(a, m, k)) ||
      !(request->transposeB || matches(b, k, n)))
    return refuse(op) << "the library's product transposes its operands, but "
                         "does not broadcast them or move the batch";
  request->m = getLoopSize(op, m);
  request->n = getLoopSize(op, n);
  request->k = getLoopSize(op, k);
  if (c.size() == 3)
    request->batch = getLoopSize(op, c.front());
  Value output = op->getOperand(2);
  return Problem{std::move(request),
                 {op->getOperand(a), op->getOperand(b), output},
                 output,
                 /*accumulates=*/true};
}

namespace {

/// Gives kernels dense operands with their axes in the order that they want.
class Staging {
public:
  explicit Staging(Operation *op) : op(op), builder(op) {}

  /// Axis i of the result is axis `order[i]` of `memref`.
  Value arrange(Value memref, ArrayRef<int64_t> order, bool isRead,
                bool isWritten) {
    if (getType(memref).getLayout().isIdentity() && llvm::is_sorted(order))
      return memref;
    Value copy = memref::AllocOp::create(
        builder, op->getLoc(),
        applyPermutation(memref::getMixedSizes(builder, op->getLoc(), memref),
                         order),
        getType(memref).getElementType());
    if (isRead)
      linalg::TransposeOp::create(builder, op->getLoc(), memref, copy, order);
    OpBuilder after(op->getContext());
    after.setInsertionPointAfter(op);
    if (isWritten)
      linalg::TransposeOp::create(after, op->getLoc(), copy, memref,
                                  invertPermutationVector(order));
    memref::DeallocOp::create(after, op->getLoc(), copy);
    return copy;
  }

  /// Puts an axis of size 1 before the others, and one after them.
  Value addOuterAxes(Value memref) {
    SmallVector<OpFoldResult> sizes =
        memref::getMixedSizes(builder, op->getLoc(), memref);
    SmallVector<ReassociationIndices> groups;
    for (int64_t axis : llvm::seq<int64_t>(sizes.size()))
      groups.push_back({axis + 1});
    groups.front().insert(groups.front().begin(), 0);
    groups.back().push_back(sizes.size() + 1);
    sizes.insert(sizes.begin(), builder.getIndexAttr(1));
    sizes.push_back(builder.getIndexAttr(1));
    return memref::ExpandShapeOp::create(builder, op->getLoc(),
                                         decomposeMixedValues(sizes).first,
                                         memref, groups, sizes);
  }

  /// Merges all axes but the last into one.
  Value getRows(Value memref) {
    if (getType(memref).getRank() == 1)
      memref = addOuterAxes(memref);
    else if (getType(memref).getRank() == 2)
      return memref;
    else
      return merge(memref, getType(memref).getRank() - 1);
    return merge(memref, 1);
  }

  /// Makes the same sizes static as in `other`.
  Value castLike(Value memref, Value other) {
    Type type = getType(other).clone(getType(memref).getElementType());
    return builder.createOrFold<memref::CastOp>(op->getLoc(), type, memref);
  }

private:
  /// Into the axes before `split`, and the rest.
  Value merge(Value memref, int64_t split) {
    SmallVector<ReassociationIndices> groups(2);
    for (int64_t axis : llvm::seq(getType(memref).getRank()))
      groups[axis >= split].push_back(axis);
    return memref::CollapseShapeOp::create(builder, op->getLoc(), memref,
                                           groups);
  }

  Operation *op;
  OpBuilder builder;
};

} // namespace

static FailureOr<Problem> stateSoftmax(linalg::SoftmaxOp op) {
  Type element = getElementTypeOrSelf(op.getInput());
  std::optional<ElementType> input = getRuntimeType(element);
  std::optional<ElementType> output =
      getRuntimeType(getElementTypeOrSelf(op.getOutput()));
  if (!input || !output)
    return refuse(op) << "the library has no softmax of " << element;

  auto order = llvm::to_vector(llvm::seq(op.getInputOperandRank()));
  std::rotate(order.begin() + op.getDimension(),
              order.begin() + op.getDimension() + 1, order.end());
  Staging staging(op);
  Value x = staging.getRows(staging.arrange(op.getInput(), order, true, false));
  Value y = staging.arrange(op.getOutput(), order, false, true);
  Value rows = staging.castLike(staging.getRows(y), x);

  auto request = std::make_unique<RowwiseRequest>();
  request->rows = getType(x).getDimSize(0);
  request->cols = getType(x).getDimSize(1);
  request->dtype = *input;
  request->out = output;
  return Problem{std::move(request), {x, rows}, y};
}

/// The order of an operand's axes in which it has `first`, the spatial axes,
/// and `channel`; or `channel` second.
static SmallVector<int64_t> getOrder(ArrayRef<int64_t> loops, int64_t first,
                                     int64_t channel, bool isChannelLast) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(loops.size()));
  auto getPlace = [&](int64_t axis) {
    if (loops[axis] == first)
      return 0;
    return loops[axis] != channel ? 2 : isChannelLast ? 3 : 1;
  };
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return std::pair(getPlace(a), a) < std::pair(getPlace(b), b);
  });
  return order;
}

static FailureOr<Problem> stateConv(LinalgOp op) {
  auto request = std::make_unique<ConvRequest>();
  if (failed(setTypes(op, *request)))
    return failure();
  // Those without channels have no batch either.
  bool isBare = isa<linalg::Conv1DOp, linalg::Conv2DOp, linalg::Conv3DOp>(op);
  FailureOr<linalg::ConvolutionDimensions> dims =
      linalg::inferConvolutionDims(op);
  if (failed(dims) || !dims->depth.empty() ||
      (!isBare && (dims->batch.size() != 1 || dims->inputChannel.size() != 1 ||
                   dims->outputChannel.size() != 1)))
    return refuse(op) << "grouped and depthwise convolutions are not imported";

  constexpr int64_t none = -2;
  int64_t n = isBare ? none : dims->batch.front();
  int64_t c = isBare ? none : dims->inputChannel.front();
  int64_t k = isBare ? none : dims->outputChannel.front();
  bool isChannelLast = isBare || getLoops(op, 2).back() == k;
  const std::pair<int64_t, int64_t> roles[] = {{n, c}, {k, c}, {n, k}};
  Staging staging(op);
  Problem problem{.accumulates = true};
  for (auto [index, role] : llvm::enumerate(roles)) {
    problem.output = staging.arrange(
        op->getOperand(index),
        getOrder(getLoops(op, index), role.first, role.second, isChannelLast),
        /*isRead=*/true, /*isWritten=*/index == 2);
    problem.arguments.push_back(isBare ? staging.addOuterAxes(problem.output)
                                       : problem.output);
  }

  request->layout =
      isChannelLast ? ConvRequest::Layout::NHWC : ConvRequest::Layout::NCHW;
  request->n = isBare ? 1 : getLoopSize(op, n);
  request->c = isBare ? 1 : getLoopSize(op, c);
  request->k = isBare ? 1 : getLoopSize(op, k);
  for (size_t axis : llvm::seq(dims->outputImage.size())) {
    auto getSize = [&](unsigned operand) {
      return getType(problem.arguments[operand])
          .getDimSize(axis + (isChannelLast ? 1 : 2));
    };
    const ConvRequest::Axis &added = request->axes.emplace_back(
        ConvRequest::Axis{.input = getSize(0),
                          .filter = getSize(1),
                          .stride = dims->strides[axis],
                          .dilation = dims->dilations[axis]});
    int64_t output = added.getOutput();
    if (output != kDynamicSize && getSize(2) != kDynamicSize &&
        output != getSize(2))
      return refuse(op) << "along spatial axis " << axis << " the input gives "
                        << output << " outputs, and not " << getSize(2)
                        << "; slice off the part that is not read";
  }
  problem.request = std::move(request);
  return problem;
}

static bool isGemm(Operation *op) {
  return isa<linalg::MatmulOp, linalg::BatchMatmulOp, linalg::ContractOp>(op);
}

bool tile::isLibraryOp(Operation *op) {
  // Pooling has the interface of convolutions too.
  return isGemm(op) || isa<linalg::SoftmaxOp>(op) ||
         (isa<linalg::ConvolutionOpInterface>(op) &&
          op->getName().getStringRef().contains("conv"));
}

FailureOr<Problem> tile::stateProblem(Operation *op) {
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    return stateSoftmax(softmax);
  return isGemm(op) ? stateGemm(cast<LinalgOp>(op))
                    : stateConv(cast<LinalgOp>(op));
}
