//===- CudnnGraph.cpp - Requests as cuDNN's graphs of operations ----------===//

#include "CudnnGraph.h"

#include "PeerTypes.h"
#include "tile/Library/Attention.h"
#include "tile/Library/Conv.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Casting.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>

using namespace tile;
using namespace tile::cudnn;

using Sizes = std::vector<int64_t>;

Result<std::unique_ptr<Session>> Session::open(const Api &api) {
  std::unique_ptr<Session> session(new Session(api));
  if (Status status = session->check(api.create(&session->context), "start");
      !status)
    return status.error();
  return session;
}

Session::~Session() {
  for (Descriptor *descriptor : llvm::reverse(descriptors))
    api.backendDestroyDescriptor(descriptor);
  if (context)
    api.destroy(context);
}

Status Session::check(Code code, llvm::StringRef action) const {
  if (code == Code::Success)
    return {};
  std::array<char, 512> details = {};
  api.getLastErrorString(details.data(), details.size() - 1);
  return Error{llvm::formatv("cuDNN cannot {0}: {1} {2}", action,
                             api.getErrorString(code), details.data())};
}

Descriptor *Session::create(Kind kind) {
  Descriptor *descriptor = nullptr;
  if (api.backendCreateDescriptor(kind, &descriptor) != Code::Success)
    return nullptr;
  return descriptors.emplace_back(descriptor);
}

Descriptor *Session::make(Kind kind, llvm::ArrayRef<Setting> settings) {
  Descriptor *descriptor = create(kind);
  if (!descriptor)
    return nullptr;
  for (const auto &[attribute, typeCode, count, values] : settings) {
    if (typeCode == kTypeCode<Descriptor *> &&
        llvm::is_contained(
            std::span(static_cast<Descriptor *const *>(values), count),
            nullptr))
      return nullptr;
    if (api.backendSetAttribute(descriptor, attribute, typeCode, count,
                                values) != Code::Success)
      return nullptr;
  }
  return api.backendFinalize(descriptor) == Code::Success ? descriptor
                                                          : nullptr;
}

std::vector<Descriptor *> Session::get(Descriptor *from, Attribute attribute,
                                       Kind kind, size_t capacity) {
  // cuDNN fills descriptors that the caller has created.
  std::vector<Descriptor *> blanks(capacity);
  for (Descriptor *&blank : blanks)
    if (blank = create(kind); !blank)
      return {};
  return read(from, attribute, std::move(blanks));
}

Status Session::execute(Descriptor *plan, Descriptor *pack) {
  return check(api.backendExecute(context, plan, pack), "run its plan");
}

namespace {

struct Tensor {
  Descriptor *descriptor;
  Sizes sizes;
};

class GraphBuilder {
public:
  GraphBuilder(Session &session, const Request &request)
      : session(session), operands(request.getOperands()),
        nextId(operands.size() + 1) {}

  /// An operand with its axes in the given order. An axis that it lacks,
  /// written as its rank, has size 1.
  Tensor getOperand(size_t index, llvm::ArrayRef<size_t> order);
  template <typename T>
  Tensor getConstant(T value);
  /// A result that is never stored.
  Tensor getVirtual(const Sizes &sizes, DataType type = DataType::F32) {
    return makeTensor(nextId++, type, sizes, getRowMajorStrides(sizes),
                      Place::Nowhere);
  }

  struct Options {
    DataType result = DataType::F32, arithmetic = DataType::F32;
    std::optional<int64_t> axis = {};
  };
  Tensor apply(Pointwise function, llvm::ArrayRef<Tensor> inputs,
               const Options &options);
  Tensor apply(Pointwise function, llvm::ArrayRef<Tensor> inputs) {
    return apply(function, inputs, {});
  }
  /// Over the last axis.
  Tensor reduce(Reduction function, const Tensor &input);
  void multiply(const Tensor &a, const Tensor &b, const Tensor &result);
  void add(Kind kind, llvm::ArrayRef<Setting> settings) {
    ops.push_back(session.make(kind, settings));
  }

  Graph finish() {
    graph.descriptor = session.make(
        Kind::Graph, {{Attribute::GraphOps, ops},
                      {Attribute::GraphContext, session.getContext()}});
    return graph;
  }

private:
  enum class Place : uint8_t { Device, Host, Nowhere };
  Tensor makeTensor(int64_t id, DataType type, const Sizes &sizes,
                    const Sizes &strides, Place place);

  Session &session;
  std::vector<Operand> operands;
  int64_t nextId;
  std::vector<Descriptor *> ops;
  Graph graph;
};

} // namespace

Tensor GraphBuilder::makeTensor(int64_t id, DataType type, const Sizes &sizes,
                                const Sizes &strides, Place place) {
  int64_t alignment = place == Place::Device ? 32 : 16;
  return {session.make(Kind::Tensor,
                       {{Attribute::TensorType, type},
                        {Attribute::TensorSizes, sizes},
                        {Attribute::TensorStrides, strides},
                        {Attribute::TensorId, id},
                        {Attribute::TensorAlignment, alignment},
                        {Attribute::TensorIsVirtual, place == Place::Nowhere},
                        {Attribute::TensorIsOnHost, place == Place::Host}}),
          sizes};
}

Tensor GraphBuilder::getOperand(size_t index, llvm::ArrayRef<size_t> order) {
  const Operand &operand = operands[index];
  Sizes own = operand.strides.empty() ? getRowMajorStrides(operand.shape)
                                      : operand.strides;
  Sizes sizes, strides;
  for (size_t axis : order) {
    bool isAdded = axis == own.size();
    sizes.push_back(isAdded ? 1 : operand.shape[axis]);
    // An added axis lies just outside the last one, as in a dense tensor.
    strides.push_back(isAdded ? own[order.back()] * operand.shape[order.back()]
                              : own[axis]);
  }
  return makeTensor(index + 1, getDataType<DataType>(operand.type), sizes,
                    strides, Place::Device);
}

template <typename T>
Tensor GraphBuilder::getConstant(T value) {
  graph.constants.push_back({nextId, std::bit_cast<uint32_t>(value)});
  return makeTensor(nextId++,
                    std::is_integral_v<T> ? DataType::I32 : DataType::F32,
                    Sizes(4, 1), Sizes(4, 1), Place::Host);
}

Tensor GraphBuilder::apply(Pointwise function, llvm::ArrayRef<Tensor> inputs,
                           const Options &options) {
  std::vector<Setting> settings = {
      {Attribute::PointwiseMode, function},
      {Attribute::PointwiseType, options.arithmetic}};
  if (options.axis)
    settings.emplace_back(Attribute::PointwiseAxis, *options.axis);
  Descriptor *described = session.make(Kind::Pointwise, settings);

  Tensor result = getVirtual(inputs.front().sizes, options.result);
  settings = {{Attribute::PointwiseOpFunction, described},
              {Attribute::PointwiseOpY, result.descriptor}};
  constexpr std::array roles = {Attribute::PointwiseOpX,
                                Attribute::PointwiseOpB,
                                Attribute::PointwiseOpCondition};
  for (auto [role, input] : llvm::zip(roles, inputs))
    settings.emplace_back(role, input.descriptor);
  add(Kind::PointwiseOp, settings);
  return result;
}

Tensor GraphBuilder::reduce(Reduction function, const Tensor &input) {
  Sizes sizes = input.sizes;
  sizes.back() = 1;
  Tensor result = getVirtual(sizes);
  add(Kind::ReductionOp,
      {{Attribute::ReductionOpFunction,
        session.make(Kind::Reduction,
                     {{Attribute::ReductionOperator, function},
                      {Attribute::ReductionType, DataType::F32}})},
       {Attribute::ReductionOpX, input.descriptor},
       {Attribute::ReductionOpY, result.descriptor}});
  return result;
}

void GraphBuilder::multiply(const Tensor &a, const Tensor &b,
                            const Tensor &result) {
  add(Kind::MatmulOp,
      {{Attribute::MatmulOpA, a.descriptor},
       {Attribute::MatmulOpB, b.descriptor},
       {Attribute::MatmulOpC, result.descriptor},
       {Attribute::MatmulOpFunction,
        session.make(Kind::Matmul, {{Attribute::MatmulType, DataType::F32}})}});
}

static Graph buildConv(Session &session, const ConvRequest &conv) {
  // cuDNN orders axes as NCHW whatever the layout, and has no 1-D convolution.
  size_t rank = conv.axes.size();
  bool isNhwc = conv.layout == ConvRequest::Layout::NHWC;
  std::vector<size_t> order = {0, isNhwc ? rank + 1 : 1};
  Sizes strides, dilations, before, after;
  if (rank == 1) {
    order.push_back(rank + 2);
    strides = dilations = {1};
    before = after = {0};
  }
  for (auto [index, axis] : llvm::enumerate(conv.axes)) {
    order.push_back(index + (isNhwc ? 1 : 2));
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    before.push_back(axis.pad);
    after.push_back(axis.getPadAfter());
  }
  DataType accumulator = getDataType<DataType>(conv.getAccumulatorType());
  Descriptor *convolution = session.make(
      Kind::Convolution,
      {{Attribute::ConvolutionType, accumulator},
       {Attribute::ConvolutionMode, ConvolutionMode::CrossCorrelation},
       {Attribute::ConvolutionRank, std::ssize(strides)},
       {Attribute::ConvolutionPadsBefore, before},
       {Attribute::ConvolutionPadsAfter, after},
       {Attribute::ConvolutionDilations, dilations},
       {Attribute::ConvolutionStrides, strides}});

  struct Roles {
    Kind kind;
    Attribute convolution, alpha, beta;
    /// In the order of our operands.
    std::array<Attribute, 3> tensors;
  };
  using enum Attribute;
  constexpr Roles passes[] = {{Kind::Fprop,
                               FpropConvolution,
                               FpropAlpha,
                               FpropBeta,
                               {FpropX, FpropW, FpropY}},
                              {Kind::Dgrad,
                               DgradConvolution,
                               DgradAlpha,
                               DgradBeta,
                               {DgradY, DgradW, DgradX}},
                              {Kind::Wgrad,
                               WgradConvolution,
                               WgradAlpha,
                               WgradBeta,
                               {WgradX, WgradY, WgradW}}};
  const Roles &roles = passes[static_cast<size_t>(conv.pass)];
  GraphBuilder builder(session, conv);
  auto addWith = [&](auto one, auto zero) {
    builder.add(roles.kind,
                {{roles.tensors[0], builder.getOperand(0, order).descriptor},
                 {roles.tensors[1], builder.getOperand(1, order).descriptor},
                 {roles.tensors[2], builder.getOperand(2, order).descriptor},
                 {roles.convolution, convolution},
                 {roles.alpha, one},
                 {roles.beta, zero}});
  };
  accumulator == DataType::F64 ? addWith(1.0, 0.0) : addWith(1.0F, 0.0F);
  return builder.finish();
}

static Tensor maskFutureKeys(GraphBuilder &builder, const Tensor &scores,
                             int32_t queries, int32_t keys) {
  constexpr DataType i32 = DataType::I32, boolean = DataType::Boolean;
  Tensor row =
      builder.apply(Pointwise::Index, scores, {.result = i32, .axis = 2});
  Tensor column =
      builder.apply(Pointwise::Index, scores, {.result = i32, .axis = 3});
  if (queries != keys) {
    row = builder.apply(Pointwise::Add, {row, builder.getConstant(keys)},
                        {i32, i32});
    row = builder.apply(Pointwise::Sub, {row, builder.getConstant(queries)},
                        {i32, i32});
  }
  Tensor isSeen = builder.apply(Pointwise::GreaterOrEqual, {row, column},
                                {boolean, boolean});
  return builder.apply(
      Pointwise::Select,
      {scores, builder.getConstant(std::numeric_limits<float>::lowest()),
       isSeen});
}

constexpr size_t kInOrder[] = {0, 1, 2, 3};

/// cuDNN knows its fused kernels by exactly this sequence of operations.
static Graph buildSpelledOutAttention(Session &session,
                                      const AttentionRequest &attention) {
  GraphBuilder builder(session, attention);
  Tensor scores = builder.getVirtual(
      {attention.batch, attention.heads, attention.seq, attention.getKvSeq()});
  builder.multiply(builder.getOperand(0, kInOrder),
                   builder.getOperand(1, {0, 1, 3, 2}), scores);
  scores =
      builder.apply(Pointwise::Mul,
                    {scores, builder.getConstant<float>(attention.getScale())});
  if (attention.causal)
    scores =
        maskFutureKeys(builder, scores, attention.seq, attention.getKvSeq());

  Tensor largest = builder.reduce(Reduction::Max, scores);
  Tensor weights = builder.apply(
      Pointwise::Exp, builder.apply(Pointwise::Sub, {scores, largest}));
  Tensor sum = builder.reduce(Reduction::Add, weights);
  builder.apply(Pointwise::Add, {largest, builder.apply(Pointwise::Log, sum)});
  weights = builder.apply(Pointwise::Div, {weights, sum},
                          {.result = getDataType<DataType>(attention.dtype)});
  builder.multiply(weights, builder.getOperand(2, kInOrder),
                   builder.getOperand(3, kInOrder));
  return builder.finish();
}

/// The single operation of newer releases, which takes no mask.
static Graph buildWholeAttention(Session &session,
                                 const AttentionRequest &attention) {
  GraphBuilder builder(session, attention);
  builder.add(
      Kind::AttentionOp,
      {{Attribute::AttentionQ, builder.getOperand(0, kInOrder).descriptor},
       {Attribute::AttentionK, builder.getOperand(1, kInOrder).descriptor},
       {Attribute::AttentionV, builder.getOperand(2, kInOrder).descriptor},
       {Attribute::AttentionO, builder.getOperand(3, kInOrder).descriptor},
       {Attribute::AttentionScale,
        builder.getConstant<float>(attention.getScale()).descriptor}});
  return builder.finish();
}

std::vector<Graph> cudnn::buildGraphs(Session &session,
                                      const Request &request) {
  std::vector<Graph> graphs;
  if (const auto *conv = llvm::dyn_cast<ConvRequest>(&request)) {
    // It accepts i32 results, but stores floats.
    if (isFloat(conv->dtype))
      graphs.push_back(buildConv(session, *conv));
  } else {
    const auto &attention = llvm::cast<AttentionRequest>(request);
    // Its softmax of a row with no key is not zero.
    if (!attention.causal || attention.seq <= attention.getKvSeq())
      graphs.push_back(buildSpelledOutAttention(session, attention));
    if (!attention.causal)
      graphs.push_back(buildWholeAttention(session, attention));
  }
  std::erase_if(graphs, [](const Graph &graph) { return !graph.descriptor; });
  return graphs;
}
