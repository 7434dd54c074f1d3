//===- TensorMaps.cpp - What the simulator keeps in a tensor map ----------===//

#include "TensorMaps.h"
#include "Text.h"

#include <bit>
#include <functional>

using namespace tile;
using namespace tile::sim;

static_assert(sizeof(TiledMap) <= sizeof(TensorMap) &&
              std::has_unique_object_representations_v<TiledMap>);

uint64_t TiledMap::computeTag() const {
  std::string_view bytes(reinterpret_cast<const char *>(this), sizeof(*this));
  return std::hash<std::string_view>()(bytes.substr(sizeof(tag))) | 1;
}

Result<TiledMap> TiledMap::create(const TensorMapSpec &spec) {
  auto invalid = [](const auto &...parts) {
    return Error{concat("invalid tensor map: ", parts...)};
  };
  size_t rank = spec.sizes.size();
  if (rank < 1 || rank > maxRank || spec.box.size() != rank ||
      spec.strides.size() != rank - 1)
    return invalid("it needs 1 to 5 sizes, as many box sides, and one stride "
                   "fewer");
  if (!std::has_single_bit(spec.elementBytes) || spec.elementBytes > 8)
    return invalid("elements cannot have ", spec.elementBytes, " bytes");
  if (spec.base % 16)
    return invalid("the base address is not aligned to 16 bytes");

  TiledMap map;
  for (size_t axis = 0; axis < maxRank; ++axis) {
    map.sizes[axis] = map.box[axis] = 1;
    if (axis >= rank)
      continue;
    if (spec.sizes[axis] < 1 || spec.sizes[axis] > uint64_t(1) << 32)
      return invalid("the size ", spec.sizes[axis], " is not from 1 to 2^32");
    if (spec.box[axis] < 1 || spec.box[axis] > 256)
      return invalid("the box side ", spec.box[axis], " is not from 1 to 256");
    uint64_t stride = axis ? spec.strides[axis - 1] : spec.elementBytes;
    if (axis && (stride % 16 || stride >> 40))
      return invalid("the stride ", stride,
                     " is not a multiple of 16 bytes below 2^40");
    map.sizes[axis] = spec.sizes[axis];
    map.strides[axis] = stride;
    map.box[axis] = spec.box[axis];
  }
  unsigned rowBytes = spec.box[0] * spec.elementBytes;
  unsigned swizzle = spec.swizzleBytes;
  if (rowBytes % 16)
    return invalid("a box row of ", rowBytes, " bytes is not a multiple of 16");
  if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return invalid("there is no swizzle of ", swizzle, " bytes");
  if (swizzle && rowBytes != swizzle)
    return invalid("a box row of ", rowBytes, " bytes is not as wide as its ",
                   swizzle, "-byte swizzle");
  map.base = spec.base;
  map.rank = rank;
  map.elementBytes = spec.elementBytes;
  map.swizzleBytes = swizzle;
  map.tag = map.computeTag();
  return map;
}
