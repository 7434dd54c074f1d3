//===- Matrix.cpp - What the tensor-core instructions share ---------------===//

#include "Matrix.h"

using namespace tile::sim;

std::optional<ProductShape> ProductShape::parse(std::string_view text) {
  ProductShape shape{};
  const char *at = text.data(), *end = at + text.size();
  at = std::from_chars(at, end, shape.m).ptr;
  if (at == end || *at != 'n')
    return std::nullopt;
  at = std::from_chars(at + 1, end, shape.n).ptr;
  if (at == end || *at != 'k' ||
      std::from_chars(at + 1, end, shape.k).ptr != end)
    return std::nullopt;
  return shape;
}

void tile::sim::multiplyAdd(ProductShape shape, const double *a,
                            const double *b, double *d) {
  // Two rows of eight sums stay in the host's vector registers.
  constexpr size_t rows = 2, columns = 8;
  size_t n = shape.n, depth = shape.k;
  for (size_t left = 0; left < n; left += columns) {
    for (size_t top = 0; top < shape.m; top += rows) {
      double sums[rows][columns];
      for (size_t i = 0; i < rows; ++i)
        std::copy_n(d + (top + i) * n + left, columns, sums[i]);
      for (size_t k = 0; k < depth; ++k)
        for (size_t i = 0; i < rows; ++i)
          for (size_t j = 0; j < columns; ++j)
            sums[i][j] += a[(top + i) * depth + k] * b[k * n + left + j];
      for (size_t i = 0; i < rows; ++i)
        std::copy_n(sums[i], columns, d + (top + i) * n + left);
    }
  }
}

Fragment::Fragment(Type type, std::vector<Slot> slots,
                   const std::function<unsigned(unsigned, unsigned)> &locate)
    : registers(std::move(slots)), type(type),
      perRegister(std::max(32 / type.bits, 1)) {
  for (unsigned index = 0; index < registers.size(); ++index)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      for (unsigned i = 0; i < perRegister; ++i)
        indices.push_back(locate(lane, index * perRegister + i));
}

void Fragment::gather(Warp &warp, double *matrix) const {
  const uint16_t *index = indices.data();
  for (Slot slot : registers) {
    const Row &row = warp[slot];
    if (type == f32Type || type == f64Type) {
      bool isDouble = type == f64Type;
      for (uint64_t raw : row.lanes)
        matrix[*index++] = isDouble ? asDouble(raw) : asFloat(raw);
      continue;
    }
    uint32_t words[warpSize];
    double values[4 * warpSize];
    std::copy_n(row.lanes, warpSize, words);
    decodeNumbers(type, words, perRegister * warpSize, values);
    for (unsigned i = 0; i < perRegister * warpSize; ++i)
      matrix[*index++] = values[i];
  }
}

void Fragment::scatter(Warp &warp, const double *matrix, bool saturates) const {
  const uint16_t *index = indices.data();
  for (Slot slot : registers) {
    if (type == f32Type) {
      for (uint64_t &raw : warp[slot].lanes)
        raw = encodeSum(f32Type, matrix[*index++], false);
      continue;
    }
    for (uint64_t &raw : warp[slot].lanes) {
      raw = 0;
      for (unsigned i = 0; i < perRegister; ++i)
        raw |= encodeSum(type, matrix[*index++], saturates) << i * type.bits;
    }
  }
}

void SharedMatrix::gather(Warp &warp, Block &block, const Access &access,
                          double *matrix, unsigned mnStride,
                          unsigned kStride) const {
  unsigned bytes = type.getBytes(), run = 16 / bytes;
  for (unsigned mn = 0; mn < extent; mn += isKMajor ? 1 : run) {
    for (unsigned k = 0; k < 2 * run; k += isKMajor ? run : 1) {
      uint32_t address = descriptor.locate(isKMajor, bytes, mn, k);
      Place place =
          warp.locate(Space::SharedCluster, moveToRank(address, block.rank), 16,
                      16, firstLane(access.viewers));
      if (!place)
        return;
      warp.track(place, 16, access);
      decodeNumbers(type, place.data, run, matrix + mn * mnStride + k * kStride,
                    isKMajor ? kStride : mnStride);
    }
  }
  block.mustOutlive(access.record);
  countBulk(warp.team.counters.sharedLoads, uint64_t(extent) * 32);
}
