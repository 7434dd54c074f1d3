//===- Arguments.cpp - Between C's arguments and the runtime's ------------===//

#include "Arguments.h"

#include "tile/Runtime/Narrowing.h"

#include <algorithm>

using namespace tile;

namespace {

/// DLPack's `DLTensor`, which is the same in all its versions.
struct DLPackTensor {
  enum Device : int32_t { Cuda = 2, CudaHost = 3, CudaManaged = 13 };
  enum Code : uint8_t {
    Int = 0,
    UInt = 1,
    Float = 2,
    BFloat = 4,
    Bool = 6,
    E4M3FN = 10,
    E5M2 = 12
  };

  const char *data;
  int32_t deviceType;
  int32_t deviceId;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t *sizes;
  const int64_t *strides;
  uint64_t byteOffset;
};

struct TypeNames {
  ElementType element;
  TileType type;
  DLPackTensor::Code code;
};

} // namespace

static constexpr TypeNames kTypes[] = {
    {ElementType::I1, TILE_TYPE_I1, DLPackTensor::Bool},
    {ElementType::I4, TILE_TYPE_I4, DLPackTensor::Int},
    {ElementType::I8, TILE_TYPE_I8, DLPackTensor::Int},
    {ElementType::I16, TILE_TYPE_I16, DLPackTensor::Int},
    {ElementType::I32, TILE_TYPE_I32, DLPackTensor::Int},
    {ElementType::I64, TILE_TYPE_I64, DLPackTensor::Int},
    {ElementType::E4M3, TILE_TYPE_E4M3, DLPackTensor::E4M3FN},
    {ElementType::E5M2, TILE_TYPE_E5M2, DLPackTensor::E5M2},
    {ElementType::F16, TILE_TYPE_F16, DLPackTensor::Float},
    {ElementType::BF16, TILE_TYPE_BF16, DLPackTensor::BFloat},
    {ElementType::F32, TILE_TYPE_F32, DLPackTensor::Float},
    {ElementType::F64, TILE_TYPE_F64, DLPackTensor::Float},
};

TileArgument tileBuffer(TileType type, const void *data, size_t rank,
                        const int64_t *sizes, const int64_t *strides) {
  return {TILE_ARGUMENT_BUFFER, type, rank, data, sizes, strides};
}

TileArgument tileDLTensor(const void *tensor) {
  return {.kind = TILE_ARGUMENT_DLTENSOR, .data = tensor};
}

TileArgument tileInteger(int64_t value) {
  return {.kind = TILE_ARGUMENT_INTEGER, .integer = value};
}

TileArgument tileReal(double value) {
  return {.kind = TILE_ARGUMENT_REAL, .real = value};
}

// These functions' errors lack their subject, as in "has no sizes".

static Status convertBuffer(const TileArgument &given, Argument &argument) {
  const TypeNames *names =
      std::ranges::find(kTypes, given.type,
                        [](const TypeNames &row) { return int32_t{row.type}; });
  if (names == std::end(kTypes))
    return Error{"has the unknown type " + std::to_string(given.type)};
  constexpr size_t maxRank = 64;
  if (given.rank > maxRank)
    return Error{"has a rank that is not from 0 to " + std::to_string(maxRank)};
  if (given.rank && !given.sizes)
    return Error{"has no sizes"};

  argument.type = names->element;
  argument.isBuffer = true;
  argument.bits = reinterpret_cast<DeviceAddress>(given.data);
  argument.sizes.assign(given.sizes, given.sizes + given.rank);
  if (given.strides) {
    argument.strides.assign(given.strides, given.strides + given.rank);
    return {};
  }
  // This may wrap, for sizes that the launch then refuses.
  uint64_t stride = 1;
  argument.strides.resize(given.rank);
  for (size_t axis = given.rank; axis-- > 0; stride *= given.sizes[axis])
    argument.strides[axis] = static_cast<int64_t>(stride);
  return {};
}

static Status convertTensor(const DLPackTensor *tensor, Argument &argument) {
  if (!tensor)
    return Error{"is a null DLTensor"};
  if (tensor->deviceType != DLPackTensor::Cuda &&
      tensor->deviceType != DLPackTensor::CudaHost &&
      tensor->deviceType != DLPackTensor::CudaManaged)
    return Error{"is not in CUDA's memory: its DLPack device type is " +
                 std::to_string(tensor->deviceType)};
  // Integers have no sign until an op gives them one.
  uint8_t code = tensor->code == DLPackTensor::UInt ? uint8_t{DLPackTensor::Int}
                                                    : tensor->code;
  const TypeNames *names =
      std::ranges::find_if(kTypes, [&](const TypeNames &row) {
        return row.code == code && tensor->lanes == 1 &&
               getStorageBytes(row.element, 8) == tensor->bits;
      });
  if (names == std::end(kTypes))
    return Error{"has a DLPack type that tile lacks: code " +
                 std::to_string(tensor->code) + ", bits " +
                 std::to_string(tensor->bits) + ", lanes " +
                 std::to_string(tensor->lanes)};
  return convertBuffer(tileBuffer(names->type,
                                  tensor->data + tensor->byteOffset,
                                  tensor->rank, tensor->sizes, tensor->strides),
                       argument);
}

static Status convertScalar(const TileArgument &given,
                            const plan::ArgumentType &type,
                            Argument &argument) {
  bool isReal = given.kind == TILE_ARGUMENT_REAL;
  auto refuse = [&](const std::string &what) {
    return Error{"has type " + type.str() + ", but was given " + what};
  };
  if (type.isBuffer || (isReal && !isFloat(type.element)))
    return refuse(isReal ? "a real number" : "an integer");
  unsigned width = getBitWidth(type.element);
  std::optional<uint64_t> bits;
  if (isReal)
    bits = narrowReal(type.element, given.real);
  else if (isFloat(type.element))
    bits = narrowInteger(type.element, given.integer);
  else if (width == 64 || given.integer >> width == 0 ||
           given.integer >> (width - 1) == -1)
    bits = encodeInteger(type.element, given.integer);
  if (!bits)
    return refuse(isReal ? std::to_string(given.real)
                         : std::to_string(given.integer));
  argument = Argument::getScalar(type.element, *bits);
  return {};
}

static Status convert(const TileArgument &given, const plan::ArgumentType &type,
                      Argument &argument) {
  switch (given.kind) {
  case TILE_ARGUMENT_BUFFER:
    return convertBuffer(given, argument);
  case TILE_ARGUMENT_DLTENSOR:
    return convertTensor(static_cast<const DLPackTensor *>(given.data),
                         argument);
  case TILE_ARGUMENT_INTEGER:
  case TILE_ARGUMENT_REAL:
    return convertScalar(given, type, argument);
  default:
    return Error{"has the unknown kind " + std::to_string(given.kind)};
  }
}

Status capi::convertArguments(const plan::Entry &entry,
                              std::span<const TileArgument> given,
                              std::vector<Argument> &arguments) {
  if (Status status = entry.checkArgumentCount(given.size()); !status)
    return status;
  arguments.resize(given.size());
  for (size_t index = 0; index < given.size(); ++index)
    if (Status status =
            convert(given[index], entry.arguments[index], arguments[index]);
        !status)
      return entry.getArgumentError(index, status.error().message);
  return {};
}

TileArgument capi::describeArgument(const plan::ArgumentType &type) {
  const TypeNames *names =
      std::ranges::find(kTypes, type.element, &TypeNames::element);
  assert(names != std::end(kTypes) && "the C API lacks this type");
  if (type.isBuffer)
    return tileBuffer(names->type, nullptr, type.sizes.size(),
                      type.sizes.data(),
                      type.isRowMajor ? nullptr : type.strides.data());
  return {isFloat(type.element) ? TILE_ARGUMENT_REAL : TILE_ARGUMENT_INTEGER,
          names->type};
}
