//===- CudnnApi.h - The part of cuDNN 9's graph interface that is used ----===//
//
// Declared here so that building needs no cuDNN.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_BENCH_CUDNNAPI_H
#define TILE_TOOLS_TILE_BENCH_CUDNNAPI_H

#include <cstddef>
#include <cstdint>

namespace tile::cudnn {

enum class Code : int { Success = 0 };

enum class DataType : int {
  F32 = 0,
  F64 = 1,
  F16 = 2,
  I8 = 3,
  I32 = 4,
  BF16 = 9,
  Boolean = 11,
  E4M3 = 12,
  E5M2 = 13,
};

enum class ConvolutionMode : int { CrossCorrelation = 1 };
enum class Reduction : int { Add = 0, Max = 3 };
enum class Heuristic : int { B = 1, Fallback = 2, A = 3 };
enum class Knob : int {};
enum class BehaviorNote : int { RuntimeCompilation = 0 };

enum class NumericalNote : int {
  TensorCore = 0,
  DownConvertsInputs = 1,
  ReducedPrecision = 2,
  Fft = 3,
  Winograd = 5,
};

enum class Pointwise : int {
  Add = 0,
  Mul = 1,
  Div = 6,
  Sub = 9,
  Exp = 13,
  Log = 15,
  GreaterOrEqual = 303,
  Index = 501,
  Select = 601,
};

/// Of a descriptor.
enum class Kind : int {
  Pointwise = 0,
  Convolution = 1,
  Engine = 2,
  EngineConfig = 3,
  Heuristics = 4,
  Plan = 5,
  KnobChoice = 7,
  Fprop = 10,
  Wgrad = 11,
  Dgrad = 12,
  PointwiseOp = 13,
  Graph = 15,
  VariantPack = 16,
  Tensor = 17,
  Matmul = 18,
  MatmulOp = 19,
  Reduction = 21,
  ReductionOp = 22,
  /// Since 9.13.
  AttentionOp = 41,
};

enum class Attribute : int {
  PointwiseMode = 0,
  PointwiseType = 1,
  PointwiseAxis = 9,
  ConvolutionType = 100,
  ConvolutionMode = 101,
  ConvolutionDilations = 102,
  ConvolutionStrides = 103,
  ConvolutionPadsAfter = 104,
  ConvolutionPadsBefore = 105,
  ConvolutionRank = 106,
  HeuristicsMode = 200,
  HeuristicsGraph = 201,
  HeuristicsResults = 202,
  ConfigEngine = 300,
  ConfigKnobs = 302,
  PlanContext = 400,
  PlanConfig = 401,
  PlanWorkspaceBytes = 402,
  KnobKind = 600,
  KnobValue = 601,
  FpropAlpha = 700,
  FpropBeta = 701,
  FpropConvolution = 702,
  FpropW = 703,
  FpropX = 704,
  FpropY = 705,
  DgradAlpha = 706,
  DgradBeta = 707,
  DgradConvolution = 708,
  DgradW = 709,
  DgradX = 710,
  DgradY = 711,
  WgradAlpha = 712,
  WgradBeta = 713,
  WgradConvolution = 714,
  WgradW = 715,
  WgradX = 716,
  WgradY = 717,
  PointwiseOpFunction = 750,
  PointwiseOpX = 751,
  PointwiseOpB = 752,
  PointwiseOpY = 753,
  PointwiseOpCondition = 758,
  GraphContext = 800,
  GraphOps = 801,
  GraphEngineCount = 802,
  TensorAlignment = 900,
  TensorType = 901,
  TensorSizes = 902,
  TensorStrides = 903,
  TensorId = 906,
  TensorIsVirtual = 907,
  TensorIsOnHost = 908,
  PackIds = 1000,
  PackPointers = 1001,
  PackWorkspace = 1003,
  EngineGraph = 1300,
  EngineIndex = 1301,
  EngineNumericalNotes = 1303,
  EngineBehaviorNotes = 1305,
  MatmulType = 1500,
  MatmulOpA = 1520,
  MatmulOpB = 1521,
  MatmulOpC = 1522,
  MatmulOpFunction = 1523,
  ReductionOperator = 1600,
  ReductionType = 1601,
  ReductionOpX = 1610,
  ReductionOpY = 1611,
  ReductionOpFunction = 1612,
  AttentionQ = 2800,
  AttentionK = 2801,
  AttentionV = 2802,
  AttentionO = 2803,
  AttentionScale = 2805,
};

struct Context;
struct Descriptor;

/// The code by which cuDNN knows the type of an attribute's values.
template <typename T>
inline constexpr int kTypeCode = -1;
#define TILE_TYPE_CODE(type, code)                                             \
  template <>                                                                  \
  inline constexpr int kTypeCode<type> = code
TILE_TYPE_CODE(Context *, 0);
TILE_TYPE_CODE(DataType, 1);
TILE_TYPE_CODE(bool, 2);
TILE_TYPE_CODE(int64_t, 3);
TILE_TYPE_CODE(float, 4);
TILE_TYPE_CODE(double, 5);
TILE_TYPE_CODE(void *, 6);
TILE_TYPE_CODE(ConvolutionMode, 7);
TILE_TYPE_CODE(Heuristic, 8);
TILE_TYPE_CODE(Knob, 9);
TILE_TYPE_CODE(NumericalNote, 11);
TILE_TYPE_CODE(Pointwise, 14);
TILE_TYPE_CODE(Descriptor *, 15);
TILE_TYPE_CODE(Reduction, 18);
TILE_TYPE_CODE(BehaviorNote, 19);
#undef TILE_TYPE_CODE

/// Each member is the function whose name is "cudnn" and then its own.
struct Api {
  Code (*create)(Context **);
  Code (*destroy)(Context *);
  const char *(*getErrorString)(Code);
  void (*getLastErrorString)(char *, size_t);

  Code (*backendCreateDescriptor)(Kind, Descriptor **);
  Code (*backendDestroyDescriptor)(Descriptor *);
  Code (*backendFinalize)(Descriptor *);
  Code (*backendSetAttribute)(Descriptor *, Attribute, int typeCode,
                              int64_t count, const void *values);
  Code (*backendGetAttribute)(Descriptor *, Attribute, int typeCode,
                              int64_t capacity, int64_t *count, void *values);
  Code (*backendExecute)(Context *, Descriptor *plan, Descriptor *pack);
};

} // namespace tile::cudnn

#endif // TILE_TOOLS_TILE_BENCH_CUDNNAPI_H
