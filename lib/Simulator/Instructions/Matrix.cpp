//===- Matrix.cpp - What the tensor-core instructions share ---------------===//

#include "Matrix.h"

#include <cmath>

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

/// Two to the exponent that `value` has in `type`, or zero for a zero.
static double getScale(Type type, double value) {
  constexpr uint64_t exponentBits = 0x7ff0'0000'0000'0000;
  double leastNormal = type.kind == Kind::E4M3  ? 0x1p-6
                       : type.kind == Kind::F32 ? 0x1p-126
                                                : 0x1p-14;
  double scale = asDouble(std::bit_cast<uint64_t>(value) & exponentBits);
  return value == 0 ? 0 : std::max(scale, leastNormal);
}

void TruncatingAdder::multiplyAdd(ProductShape shape, const double *a,
                                  const double *b, double *d) const {
  constexpr unsigned keptBits = 13;
  constexpr uint64_t cutBits = lowBits(52 - keptBits);
  size_t n = shape.n, depth = shape.k;
  std::vector<double> scalesOfA(a, a + shape.m * depth);
  std::vector<double> scalesOfB(b, b + depth * n);
  for (double &scale : scalesOfA)
    scale = getScale(typeA, scale);
  for (double &scale : scalesOfB)
    scale = getScale(typeB, scale);

  auto addRun = [&](size_t i, size_t j, size_t first, double sum) {
    // A product keeps the sum of its factors' exponents, even if it exceeds 2.
    double largest = getScale(typeD, sum), exact = sum;
    for (size_t k = first; k < first + termsPerRun; ++k) {
      largest =
          std::max(largest, scalesOfA[i * depth + k] * scalesOfB[k * n + j]);
      exact += a[i * depth + k] * b[k * n + j];
    }
    if (!std::isfinite(exact))
      return exact;
    if (largest == 0)
      return 0.0;
    double perUnit = (1 << keptBits) / largest;
    auto units = static_cast<int32_t>(sum * perUnit);
    for (size_t k = first; k < first + termsPerRun; ++k)
      units += static_cast<int32_t>(a[i * depth + k] * b[k * n + j] * perUnit);
    sum = units / perUnit;
    // An f16 result is rounded, and one that underflows loses its sign.
    return typeD == f32Type
               ? asDouble(std::bit_cast<uint64_t>(sum) & ~cutBits)
               : decodeNumber(typeD, encodeFloat(typeD.kind, sum)) + 0.0;
  };
  for (size_t i = 0; i < shape.m; ++i)
    for (size_t j = 0; j < n; ++j)
      for (size_t first = 0; first < depth; first += termsPerRun)
        d[i * n + j] = addRun(i, j, first, d[i * n + j]);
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
