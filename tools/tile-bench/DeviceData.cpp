//===- DeviceData.cpp - Makes and compares large arrays on a GPU ----------===//

#include "DeviceData.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Parallel.h"

#include <cmath>
#include <cstring>
#include <map>

using namespace tile;

size_t tile::getBytes(const Argument &array) {
  // Nothing can allocate what is beyond any memory.
  std::optional<int64_t> span = getSpan(array.sizes, array.strides);
  return span ? *span * getElementBytes(array.type) : SIZE_MAX / 2;
}

/// Making a period takes longer than most kernels, and every row uses the same
/// few, so they are kept.
static Result<const Array *> getPeriod(ElementType type, uint64_t seed,
                                       Distribution distribution) {
  static std::map<std::tuple<ElementType, uint64_t, bool, double>, Array> known;
  std::tuple key(type, seed, distribution.isPositive, distribution.bound);
  if (auto found = known.find(key); found != known.end())
    return &found->second;
  Result<Array> values = Array::create(type, {RandomData::kPeriod});
  if (!values)
    return values.error();
  values->fillRandom(seed);
  if (isFloat(type))
    values->forEachPosition([&](int64_t position) {
      double value = values->getReal(position) * distribution.bound;
      values->setReal(position,
                      distribution.isPositive ? std::abs(value) : value);
    });
  return &known.emplace(key, std::move(*values)).first->second;
}

static size_t countInPeriod(ElementType type, size_t bytes) {
  return std::min<size_t>(RandomData::kPeriod, bytes / getElementBytes(type));
}

Result<RandomData> RandomData::create(const Argument &array, uint64_t seed,
                                      Distribution distribution) {
  Result<const Array *> period = getPeriod(array.type, seed, distribution);
  if (!period)
    return period.error();
  RandomData data;
  data.values.resize(countInPeriod(array.type, getBytes(array)));
  for (auto [position, value] : llvm::enumerate(data.values))
    value = (*period)->getReal(position);
  return data;
}

Status tile::fillRandom(CudaDevice &device, const DeviceMemory &memory,
                        ElementType type, uint64_t seed,
                        Distribution distribution) {
  Result<const Array *> values = getPeriod(type, seed, distribution);
  if (!values)
    return values.error();
  DeviceAddress start = memory.getAddress();
  size_t done = countInPeriod(type, memory.getBytes()) * getElementBytes(type);
  Status status = device.write(start, {(*values)->getData(), done});
  for (; status && done < memory.getBytes(); done *= 2)
    status = device.copy(start + done, start,
                         std::min(done, memory.getBytes() - done));
  return status;
}

Status tile::poison(CudaDevice &device, const DeviceMemory &memory) {
  return device.fill(memory.getAddress(), 0xFF, memory.getBytes());
}

namespace {

struct Sums {
  /// `rounding` is the relative error that one element may have on top.
  void add(int64_t position, double ours, double theirs, double rounding) {
    double difference = std::abs(ours - theirs);
    squaredDifference += difference * difference;
    squaredExpected += theirs * theirs;
    double excess = std::isfinite(difference)
                        ? difference - rounding * std::abs(theirs)
                        : INFINITY;
    if (excess > worst.outlier)
      worst = {0, excess, position, ours, theirs};
  }
  void add(const Sums &other) {
    squaredDifference += other.squaredDifference;
    squaredExpected += other.squaredExpected;
    if (other.worst.outlier > worst.outlier)
      worst = other.worst;
  }
  Difference finish(size_t count) const {
    double norm = squaredExpected > 0 ? std::sqrt(squaredExpected) : 1;
    Difference difference = worst;
    difference.relative = std::sqrt(squaredDifference) / norm;
    difference.outlier *= std::sqrt(count) / norm;
    return difference;
  }

  double squaredDifference = 0;
  double squaredExpected = 0;
  /// Its `outlier` is not scaled yet.
  Difference worst;
};

/// Compares runs of elements of one type.
class Comparer {
public:
  explicit Comparer(ElementType type)
      : type(type), rounding(isFloat(type) ? getEpsilon(type) : 0) {
    if (getElementBytes(type) > 2)
      return;
    for (uint64_t bits = 0; bits < uint64_t{1} << getBitWidth(type); ++bits)
      decoded.push_back(decodeReal(type, bits));
  }

  Sums compare(const std::byte *actual, const std::byte *expected,
               int64_t count) const {
    auto lookUp = [&](size_t bits) { return decoded[bits]; };
    if (getElementBytes(type) == 1)
      return compareAs<uint8_t>(actual, expected, count, lookUp);
    if (getElementBytes(type) == 2)
      return compareAs<uint16_t>(actual, expected, count, lookUp);
    if (type == ElementType::F32)
      return compareAs<float>(actual, expected, count, std::identity());
    if (type == ElementType::F64)
      return compareAs<double>(actual, expected, count, std::identity());
    assert(type == ElementType::I32 && "no kernel has such a result");
    return compareAs<int32_t>(actual, expected, count, std::identity());
  }

private:
  template <typename Stored, typename Decode>
  Sums compareAs(const std::byte *actual, const std::byte *expected,
                 int64_t count, Decode decode) const {
    auto read = [&](const std::byte *data, int64_t index) -> double {
      Stored stored;
      std::memcpy(&stored, data + index * sizeof stored, sizeof stored);
      return decode(stored);
    };
    Sums sums;
    for (int64_t i = 0; i < count; ++i)
      sums.add(i, read(actual, i), read(expected, i), rounding);
    return sums;
  }

  ElementType type;
  double rounding;
  /// The value of every bit pattern of a narrow type.
  std::vector<double> decoded;
};

} // namespace

Result<Difference> tile::compareOnAllCores(Device &device,
                                           const DeviceMemory &actual,
                                           const DeviceMemory &expected,
                                           ElementType type) {
  constexpr size_t chunkBytes = size_t{16} << 20;
  constexpr size_t sliceBytes = size_t{256} << 10;
  size_t elementBytes = getElementBytes(type);
  std::vector<std::byte> ours(std::min(chunkBytes, expected.getBytes()));
  std::vector<std::byte> theirs(ours.size());
  Comparer comparer(type);

  Sums total;
  for (size_t start = 0; start < expected.getBytes(); start += chunkBytes) {
    size_t bytes = std::min(chunkBytes, expected.getBytes() - start);
    Status read =
        device.read({ours.data(), bytes}, actual.getAddress() + start);
    if (read && &actual == &expected)
      theirs = ours;
    else if (read)
      read = device.read({theirs.data(), bytes}, expected.getAddress() + start);
    if (!read)
      return read.error();

    std::vector<Sums> slices(llvm::divideCeil(bytes, sliceBytes));
    llvm::parallelFor(0, slices.size(), [&](size_t i) {
      size_t offset = i * sliceBytes;
      slices[i] =
          comparer.compare(&ours[offset], &theirs[offset],
                           std::min(sliceBytes, bytes - offset) / elementBytes);
      slices[i].worst.position += (start + offset) / elementBytes;
    });
    for (const Sums &slice : slices)
      total.add(slice);
  }

  return total.finish(expected.getBytes() / elementBytes);
}

Result<Difference> tile::compareSamples(Device &device, const Argument &actual,
                                        std::span<const Sample> samples) {
  size_t bytes = getElementBytes(actual.type);
  double rounding = isFloat(actual.type) ? getEpsilon(actual.type) : 0;
  Sums sums;
  for (auto [position, value] : samples) {
    uint64_t bits = 0;
    if (Status read = device.read(
            std::as_writable_bytes(std::span(&bits, 1)).first(bytes),
            actual.bits + position * bytes);
        !read)
      return read.error();
    sums.add(position, decodeReal(actual.type, bits), value, rounding);
  }
  return sums.finish(samples.size());
}
