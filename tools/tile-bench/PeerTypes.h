//===- PeerTypes.h - Element types as the peers name them -----------------===//

#ifndef TILE_TOOLS_TILE_BENCH_PEERTYPES_H
#define TILE_TOOLS_TILE_BENCH_PEERTYPES_H

#include "tile/Runtime/ElementType.h"
#include "llvm/Support/ErrorHandling.h"

namespace tile {

/// Each library numbers these types in an enumeration of its own.
template <typename DataType>
DataType getDataType(ElementType type) {
  switch (type) {
  case ElementType::I8:
    return DataType::I8;
  case ElementType::I32:
    return DataType::I32;
  case ElementType::E4M3:
    return DataType::E4M3;
  case ElementType::E5M2:
    return DataType::E5M2;
  case ElementType::F16:
    return DataType::F16;
  case ElementType::BF16:
    return DataType::BF16;
  case ElementType::F32:
    return DataType::F32;
  case ElementType::F64:
    return DataType::F64;
  default:
    llvm_unreachable("a verified request has no such type");
  }
}

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_PEERTYPES_H
