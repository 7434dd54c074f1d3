//===- CublasLtApi.h - The part of cuBLASLt's interface that is used ------===//
//
// Declared here so that building needs no CUDA toolkit. It is the same in CUDA
// 12 and 13.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_BENCH_CUBLASLTAPI_H
#define TILE_TOOLS_TILE_BENCH_CUBLASLTAPI_H

#include <cstddef>
#include <cstdint>

namespace tile::cublas {

enum class Code : int { Success = 0, InvalidValue = 7, NotSupported = 15 };

enum class DataType : int {
  F32 = 0,
  F64 = 1,
  F16 = 2,
  I8 = 3,
  I32 = 10,
  BF16 = 14,
  E4M3 = 28,
  E5M2 = 29,
};

enum class ComputeType : int {
  F16 = 64,
  F32 = 68,
  F64 = 70,
  I32 = 72,
  TF32 = 77
};

enum class MatmulAttribute : int {
  TransposeA = 3,        // int32_t
  TransposeB = 4,        // int32_t
  FastAccumulation = 25, // int8_t
};

enum class LayoutAttribute : int {
  BatchCount = 5,  // int32_t
  BatchStride = 6, // int64_t
};

enum class PreferenceAttribute : int {
  WorkspaceBytes = 1,   // uint64_t
  ReductionSchemes = 3, // uint32_t
};

constexpr uint32_t kReduceInComputeType = 2;
constexpr uint32_t kReduceInAnyWay = 7;

struct Context;
struct Matmul;
struct MatrixLayout;
struct Preference;

struct Algorithm {
  uint64_t data[8];
};

struct Suggestion {
  Algorithm algorithm;
  size_t workspaceBytes;
  Code state;
  float waves;
  int reserved[4];
};

/// Each member is the function whose name is "cublasLt" and then its own.
struct Api {
  Code (*create)(Context **);
  Code (*destroy)(Context *);
  const char *(*getStatusString)(Code);

  Code (*matmulDescCreate)(Matmul **, ComputeType, DataType scale);
  Code (*matmulDescDestroy)(Matmul *);
  Code (*matmulDescSetAttribute)(Matmul *, MatmulAttribute, const void *,
                                 size_t);

  Code (*matrixLayoutCreate)(MatrixLayout **, DataType, uint64_t rows,
                             uint64_t columns, int64_t leading);
  Code (*matrixLayoutDestroy)(MatrixLayout *);
  Code (*matrixLayoutSetAttribute)(MatrixLayout *, LayoutAttribute,
                                   const void *, size_t);

  Code (*matmulPreferenceCreate)(Preference **);
  Code (*matmulPreferenceDestroy)(Preference *);
  Code (*matmulPreferenceSetAttribute)(Preference *, PreferenceAttribute,
                                       const void *, size_t);

  Code (*matmulAlgoGetHeuristic)(Context *, Matmul *, MatrixLayout *a,
                                 MatrixLayout *b, MatrixLayout *c,
                                 MatrixLayout *d, Preference *, int wanted,
                                 Suggestion *, int *found);
  Code (*matmul)(Context *, Matmul *, const void *alpha, const void *a,
                 MatrixLayout *, const void *b, MatrixLayout *,
                 const void *beta, const void *c, MatrixLayout *, void *d,
                 MatrixLayout *, const Algorithm *, void *workspace,
                 size_t workspaceBytes, void *stream);
};

} // namespace tile::cublas

#endif // TILE_TOOLS_TILE_BENCH_CUBLASLTAPI_H
