//===- StandInCublasLt.cpp - cuBLASLt computed by plain loops -------------===//
//-===//

#include "StandInCublasLt.h"

#include "CublasLtApi.h"
#include "tile/Runtime/Array.h"

#include <cstring>

using namespace tile;
using namespace tile::cublas;

SimulatedGpu *tile::standInGpu = nullptr;

struct cublas::Matmul {
  DataType scale;
  int32_t transposeA = 0;
  int32_t transposeB = 0;
};

/// Column-major.
struct cublas::MatrixLayout {
  int64_t locate(int64_t item, int64_t row, int64_t column,
                 bool isTransposed) const {
    return item * batchStride +
           (isTransposed ? column + row * leading : row + column * leading);
  }

  DataType type;
  int64_t rows, columns, leading;
  int32_t batch = 1;
  int64_t batchStride = 0;
};

static ElementType getElementType(DataType type) {
  static const std::map<DataType, ElementType> types = {
      {DataType::F16, ElementType::F16},  {DataType::BF16, ElementType::BF16},
      {DataType::F32, ElementType::F32},  {DataType::F64, ElementType::F64},
      {DataType::I8, ElementType::I8},    {DataType::I32, ElementType::I32},
      {DataType::E4M3, ElementType::E4M3}};
  return types.at(type);
}

static Array download(const void *pointer, const MatrixLayout &layout) {
  Array array =
      *Array::create(getElementType(layout.type),
                     {1 + layout.locate(layout.batch - 1, layout.rows - 1,
                                        layout.columns - 1, false)});
  std::ignore = standInGpu->read(array.getStorage(),
                                 reinterpret_cast<DeviceAddress>(pointer));
  return array;
}

template <typename T>
static Code assign(T &field, const void *value, size_t bytes) {
  if (bytes != sizeof field)
    return Code::InvalidValue;
  std::memcpy(&field, value, bytes);
  return Code::Success;
}

template <typename T>
static Code destroy(T *object) {
  delete object;
  return Code::Success;
}

extern "C" {

Code cublasLtCreate(Context **) { return Code::Success; }
Code cublasLtDestroy(Context *) { return Code::Success; }
const char *cublasLtGetStatusString(Code) { return "refused"; }

Code cublasLtMatmulDescCreate(Matmul **matmul, ComputeType, DataType scale) {
  *matmul = new Matmul{scale};
  return Code::Success;
}
Code cublasLtMatmulDescDestroy(Matmul *matmul) { return destroy(matmul); }
Code cublasLtMatmulDescSetAttribute(Matmul *matmul, MatmulAttribute attribute,
                                    const void *value, size_t bytes) {
  int8_t ignored = 0;
  if (attribute == MatmulAttribute::FastAccumulation)
    return assign(ignored, value, bytes);
  return assign(attribute == MatmulAttribute::TransposeA ? matmul->transposeA
                                                         : matmul->transposeB,
                value, bytes);
}

Code cublasLtMatrixLayoutCreate(MatrixLayout **layout, DataType type,
                                uint64_t rows, uint64_t columns,
                                int64_t leading) {
  *layout = new MatrixLayout{type, static_cast<int64_t>(rows),
                             static_cast<int64_t>(columns), leading};
  return Code::Success;
}
Code cublasLtMatrixLayoutDestroy(MatrixLayout *layout) {
  return destroy(layout);
}
Code cublasLtMatrixLayoutSetAttribute(MatrixLayout *layout,
                                      LayoutAttribute attribute,
                                      const void *value, size_t bytes) {
  return attribute == LayoutAttribute::BatchCount
             ? assign(layout->batch, value, bytes)
             : assign(layout->batchStride, value, bytes);
}

Code cublasLtMatmulPreferenceCreate(Preference **) { return Code::Success; }
Code cublasLtMatmulPreferenceDestroy(Preference *) { return Code::Success; }
Code cublasLtMatmulPreferenceSetAttribute(Preference *,
                                          PreferenceAttribute attribute,
                                          const void *, size_t bytes) {
  return bytes == (attribute == PreferenceAttribute::WorkspaceBytes ? 8 : 4)
             ? Code::Success
             : Code::InvalidValue;
}

Code cublasLtMatmulAlgoGetHeuristic(Context *, Matmul *, MatrixLayout *a,
                                    MatrixLayout *, MatrixLayout *,
                                    MatrixLayout *, Preference *, int wanted,
                                    Suggestion *suggestions, int *found) {
  if (a->type == DataType::E5M2)
    return Code::NotSupported;
  *found = 0;
  for (uint64_t microseconds : {30, 10, 20})
    if (*found < wanted)
      suggestions[(*found)++] = {{{microseconds}}};
  return Code::Success;
}

Code cublasLtMatmul(Context *, Matmul *matmul, const void *alpha, const void *a,
                    MatrixLayout *aLayout, const void *b, MatrixLayout *bLayout,
                    const void *, const void *, MatrixLayout *, void *d,
                    MatrixLayout *dLayout, const Algorithm *algorithm, void *,
                    size_t, void *) {
  int64_t depth = matmul->transposeA ? aLayout->rows : aLayout->columns;
  if (depth != (matmul->transposeB ? bLayout->columns : bLayout->rows))
    return Code::InvalidValue;
  ElementType scaleType = getElementType(matmul->scale);
  uint64_t scale = 0;
  std::memcpy(&scale, alpha, getElementBytes(scaleType));

  Array left = download(a, *aLayout);
  Array right = download(b, *bLayout);
  Array result = download(d, *dLayout);
  for (int64_t item = 0; item < dLayout->batch; ++item)
    for (int64_t i = 0; i < dLayout->rows; ++i)
      for (int64_t j = 0; j < dLayout->columns; ++j) {
        double sum = 0;
        for (int64_t p = 0; p < depth; ++p)
          sum += left.getReal(aLayout->locate(item, i, p, matmul->transposeA)) *
                 right.getReal(bLayout->locate(item, p, j, matmul->transposeB));
        result.setReal(dLayout->locate(item, i, j, false),
                       sum * decodeReal(scaleType, scale));
      }
  standInGpu->extraTime = algorithm->data[0];
  return standInGpu->write(reinterpret_cast<DeviceAddress>(d),
                           result.getStorage())
             ? Code::Success
             : Code::InvalidValue;
}
}
