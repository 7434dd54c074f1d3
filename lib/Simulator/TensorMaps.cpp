//===- TensorMaps.cpp - What the simulator keeps in a tensor map ----------===//

#include "TensorMaps.h"
#include "Text.h"

#include <bit>
#include <functional>
#include <utility>

using namespace tile;
using namespace tile::sim;

static_assert(sizeof(EncodedMap) <= sizeof(TensorMap) &&
              std::has_unique_object_representations_v<EncodedMap>);

uint64_t EncodedMap::computeTag() const {
  std::string_view bytes(reinterpret_cast<const char *>(this), sizeof(*this));
  return std::hash<std::string_view>()(bytes.substr(sizeof(tag))) | 1;
}

static Error invalid(const auto &...parts) {
  return Error{concat("invalid tensor map: ", parts...)};
}

/// The bits of an im2col corner, which is signed, and of an offset.
static unsigned getIm2colBits(unsigned rank) { return 16 / (rank - 2); }

static Status encodeAxes(EncodedMap &map, const TensorMapSpec &spec) {
  for (size_t axis = 0; axis < map.rank; ++axis) {
    if (spec.sizes[axis] < 1 || spec.sizes[axis] > uint64_t(1) << 32)
      return invalid("the size ", spec.sizes[axis], " is not from 1 to 2^32");
    uint32_t step =
        spec.traversalStrides.empty() ? 1 : spec.traversalStrides[axis];
    if (step < 1 || step > (axis ? 8 : 1))
      return invalid("the traversal stride ", step, " of axis ", axis,
                     axis ? " is not from 1 to 8" : " is not 1");
    map.sizes[axis] = spec.sizes[axis];
    map.steps[axis] = step;
  }
  for (size_t axis = 0; uint64_t stride : spec.strides) {
    if (stride % 16 || stride >> 40)
      return invalid("the stride ", stride,
                     " is not a multiple of 16 bytes below 2^40");
    map.strides[axis++] = stride;
  }
  return {};
}

static Status encodeBox(EncodedMap &map, std::span<const uint32_t> box) {
  if (box.size() != map.rank)
    return invalid("it needs as many box sides as sizes");
  for (size_t axis = 0; uint32_t side : box) {
    if (side < 1 || side > 256)
      return invalid("the box side ", side, " is not from 1 to 256");
    map.box[axis++] = side;
  }
  return {};
}

static Status encodeWindow(EncodedMap &map,
                           const Im2colWindow<int64_t> &window) {
  if (map.rank < 3 || window.lower.size() + 2 != map.rank ||
      window.upper.size() + 2 != map.rank)
    return invalid("im2col needs 3 to 5 sizes, and two corners fewer");
  if (window.channelsPerPixel < 1 || window.channelsPerPixel > 256)
    return invalid(window.channelsPerPixel,
                   " channels a pixel are not from 1 to 256");
  if (window.pixelsPerColumn < 1 || window.pixelsPerColumn > 1024)
    return invalid(window.pixelsPerColumn,
                   " pixels a column are not from 1 to 1024");
  int64_t limit = int64_t(1) << (getIm2colBits(map.rank) - 1);
  for (size_t axis = 0; axis < window.lower.size(); ++axis) {
    int64_t lower = window.lower[axis], upper = window.upper[axis];
    for (int64_t corner : {lower, upper})
      if (corner < -limit || corner >= limit)
        return invalid("the corner ", corner, " is not from ", -limit, " to ",
                       limit - 1);
    if (lower >= int64_t(map.sizes[axis + 1]) + upper)
      return invalid("the corners ", lower, " and ", upper,
                     " leave nothing of the size ", map.sizes[axis + 1]);
    map.lower[axis] = lower;
    map.upper[axis] = upper;
  }
  map.box[0] = window.channelsPerPixel;
  map.box[1] = window.pixelsPerColumn;
  map.isIm2col = 1;
  return {};
}

Result<EncodedMap> EncodedMap::create(const TensorMapSpec &spec) {
  size_t rank = spec.sizes.size();
  if (rank < 1 || rank > maxRank || spec.strides.size() != rank - 1 ||
      (!spec.traversalStrides.empty() && spec.traversalStrides.size() != rank))
    return invalid("it needs 1 to 5 sizes, one stride fewer, and as many "
                   "traversal strides or none");
  if (!std::has_single_bit(spec.elementBytes) || spec.elementBytes > 8)
    return invalid("elements cannot have ", spec.elementBytes, " bytes");
  if (spec.base % 16)
    return invalid("the base address is not aligned to 16 bytes");

  EncodedMap map;
  map.base = spec.base;
  map.rank = rank;
  map.elementBytes = spec.elementBytes;
  if (spec.sumType &&
      std::cmp_not_equal(getElementBytes(*spec.sumType), spec.elementBytes))
    return invalid(getName(*spec.sumType), " does not have ", spec.elementBytes,
                   " bytes");
  map.kind = spec.sumType == ElementType::F16    ? Kind::F16
             : spec.sumType == ElementType::BF16 ? Kind::BF16
             : spec.sumType == ElementType::F32  ? Kind::F32
                                                 : Kind::Unsigned;
  Status status = encodeAxes(map, spec);
  if (status)
    status = spec.im2col ? encodeWindow(map, *spec.im2col)
                         : encodeBox(map, spec.box);
  if (!status)
    return status.error();

  unsigned rowBytes = map.getRowBytes();
  unsigned swizzle = spec.swizzleBytes;
  if (rowBytes % 16)
    return invalid("a box row of ", rowBytes, " bytes is not a multiple of 16");
  if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return invalid("there is no swizzle of ", swizzle, " bytes");
  if (swizzle && rowBytes != swizzle)
    return invalid("a box row of ", rowBytes, " bytes is not as wide as its ",
                   swizzle, "-byte swizzle");
  if (spec.hasWideAtoms && swizzle != 128)
    return invalid("only the 128-byte swizzle has atoms of 32 bytes");
  map.atomBytes = spec.hasWideAtoms ? 32 : 16;
  map.swizzleBytes = swizzle;
  map.tag = map.computeTag();
  return map;
}

uint64_t EncodedMap::countRows() const {
  if (isIm2col)
    return box[1];
  uint64_t rows = 1;
  for (unsigned axis = 1; axis < rank; ++axis)
    rows *= (box[axis] + steps[axis] - 1) / steps[axis];
  return rows;
}

Result<std::vector<std::optional<DeviceAddress>>>
EncodedMap::listRows(Coordinates origin, const Coordinates &offsets) const {
  // Both kinds of copy count through the axes as an odometer does. They differ
  // in where an axis ends, and in where it then starts again.
  Coordinates first = origin, end{};
  for (unsigned axis = 1; axis < rank; ++axis) {
    if (!isIm2col) {
      end[axis] = origin[axis] + box[axis];
    } else if (axis + 1 == rank) {
      end[axis] = INT64_MAX;
    } else {
      first[axis] = lower[axis - 1];
      end[axis] = int64_t(sizes[axis]) + upper[axis - 1];
      if (origin[axis] < first[axis] || origin[axis] >= end[axis])
        return Error{concat("the im2col coordinate ", origin[axis], " of axis ",
                            axis, " is not from ", first[axis], " to ",
                            end[axis] - 1)};
      if (offsets[axis] >> getIm2colBits(rank))
        return Error{concat("the im2col offset ", offsets[axis],
                            " has more than ", getIm2colBits(rank), " bits")};
    }
  }

  std::vector<std::optional<DeviceAddress>> rows(countRows());
  for (std::optional<DeviceAddress> &row : rows) {
    DeviceAddress address = base;
    bool isInside = true;
    for (unsigned axis = 1; axis < rank; ++axis) {
      uint64_t index = origin[axis] + offsets[axis];
      isInside &= index < sizes[axis];
      address += index * strides[axis - 1];
    }
    if (isInside)
      row = address;
    for (unsigned axis = 1;
         axis < rank && (origin[axis] += steps[axis]) >= end[axis]; ++axis)
      origin[axis] = first[axis];
  }
  return rows;
}
