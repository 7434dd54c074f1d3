//===- Samples.cpp - The launches that a program is tuned for -------------===//

#include "Samples.h"

#include "Formula.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "tile/Compiler/Facts.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Runtime/Estimates.h"

#include <cmath>
#include <random>

using namespace mlir;
using namespace tile;
using namespace tile::tuning;
using plan::Slot;

/// The usual sizes: of an array's last axis, of the one before, and of others.
constexpr int64_t kShortestRow = 32;
constexpr int64_t kLongest = 1 << 18;
constexpr int64_t kLargestBatch = 256;
constexpr double kMostBytes = 0x1p31;
/// One sample of so many has odd sizes.
constexpr size_t kOddPeriod = 4;

namespace {

/// A size or an integer that only the launch gives.
struct Unknown {
  int64_t least = 1;
  int64_t most = kLongest;
  int64_t divisor = 1;
};

class Sampler {
public:
  Sampler(func::FuncOp program, const plan::Entry &signature);

  Sample draw(bool isOdd);
  /// Makes the sizes agree that must, and says whether all checks then pass.
  bool repair(Sample &sample) const;
  /// Sets addresses and strides, and returns the bytes of all arrays.
  double layOut(Sample &sample) const;

private:
  void narrow(Slot slot, int64_t least, int64_t most);
  void readChecks(func::FuncOp program);

  const plan::Entry &signature;
  std::map<Slot, Unknown> unknowns;
  /// Computes, for each check, its condition and the two sides of its equation.
  plan::Estimate checks;
  SmallVector<Slot> results;
  std::mt19937_64 random;
};

} // namespace

/// A stated range wins over the usual one.
void Sampler::narrow(Slot slot, int64_t least, int64_t most) {
  auto found = unknowns.find(slot);
  if (found == unknowns.end())
    return;
  Unknown &size = found->second;
  if (most < 2 * size.least)
    size.least = 1;
  size.most = most < ArgumentFacts::kSmall && least > 0
                  ? most
                  : std::min(std::max(size.most, 16 * least), most);
  size.least = std::min(std::max(size.least, least), size.most);
}

void Sampler::readChecks(func::FuncOp program) {
  Formula formula(signature);
  Counts &counts = formula.counts;
  for (auto assume : program.getOps<AssumeOp>())
    if (std::optional<Slot> slot = counts.getSlot(assume.getValue()))
      narrow(*slot, assume.getMinAttr() ? assume.getMinAttr().getInt() : 0,
             assume.getMaxAttr() ? assume.getMaxAttr().getInt() : INT64_MAX);
  for (auto check : program.getOps<cf::AssertOp>()) {
    std::optional<Slot> holds = counts.getSlot(check.getArg());
    if (!holds)
      continue;
    auto test = check.getArg().getDefiningOp<arith::CmpIOp>();
    if (test && test.getPredicate() == arith::CmpIPredicate::eq)
      results.append({*holds, *counts.getSlot(test.getLhs()),
                      *counts.getSlot(test.getRhs())});
    else
      results.append(3, *holds);
  }
  if (!results.empty())
    checks = formula.finish(results);
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): plans must be reproducible.
Sampler::Sampler(func::FuncOp program, const plan::Entry &signature)
    : signature(signature) {
  for (auto [index, type] : llvm::enumerate(signature.arguments)) {
    Slot first = signature.getFirstSlot(index);
    if (!type.isBuffer && !isFloat(type.element) &&
        getElementBytes(type.element) >= 4)
      unknowns[first] = {};
    for (auto [axis, size] : llvm::enumerate(type.sizes))
      if (size_t later = type.sizes.size() - 1 - axis; size == plan::kDynamic)
        unknowns[first + 1 + axis] = {later == 0 ? kShortestRow : 1,
                                      later < 2 ? kLongest : kLargestBatch};
  }
  for (const plan::Fact &fact : getRequiredFacts(program)) {
    Slot slot = plan::getSlot(signature, fact);
    if (fact.relation == plan::Fact::Relation::AtMost)
      narrow(slot, 0, fact.operand);
    else if (unknowns.contains(slot))
      unknowns[slot].divisor = fact.operand;
  }
  readChecks(program);
}

Sample Sampler::draw(bool isOdd) {
  Sample sample(signature.getFirstSlot(signature.arguments.size()));
  for (auto [index, type] : llvm::enumerate(signature.arguments))
    llvm::copy(type.sizes, sample.begin() + signature.getFirstSlot(index) + 1);
  for (auto [slot, size] : unknowns) {
    // Each octave is as likely, and has four sizes.
    unsigned low = llvm::Log2_64(std::max<int64_t>(size.least, 1));
    unsigned high = llvm::Log2_64(std::max<int64_t>(size.most, 1));
    auto value = static_cast<int64_t>((4 + random() % 4)
                                      << (low + random() % (high - low + 1)));
    value = value / 4 + (isOdd && value >= 4 * kShortestRow ? 1 : 0);
    value = std::clamp(value, std::min(size.least, size.most), size.most);
    sample[slot] = std::max(value / size.divisor, int64_t{1}) * size.divisor;
  }
  return sample;
}

bool Sampler::repair(Sample &sample) const {
  constexpr int rounds = 4;
  for (int round = 0; round < rounds && !results.empty(); ++round) {
    std::vector<int64_t> slots = plan::run(checks, sample, 1);
    if (slots.empty())
      return false;
    bool passes = true;
    for (ArrayRef<Slot> rest = results; !rest.empty();
         rest = rest.drop_front(3)) {
      if (slots[rest[0]])
        continue;
      passes = false;
      bool isLeft = unknowns.contains(rest[1]);
      Slot target = rest[isLeft ? 1 : 2];
      if (unknowns.contains(target) && slots[rest[isLeft ? 2 : 1]] > 0)
        sample[target] = slots[rest[isLeft ? 2 : 1]];
    }
    if (passes)
      return true;
  }
  return results.empty();
}

double Sampler::layOut(Sample &sample) const {
  double bytes = 0;
  for (auto [index, type] : llvm::enumerate(signature.arguments)) {
    if (!type.isBuffer)
      continue;
    Slot first = signature.getFirstSlot(index);
    size_t rank = type.sizes.size();
    double dense = 1;
    for (size_t axis = rank; axis-- > 0;) {
      sample[first + 1 + rank + axis] =
          type.strides[axis] == plan::kDynamic
              ? static_cast<int64_t>(std::min(dense, 0x1p62))
              : type.strides[axis];
      dense *= static_cast<double>(sample[first + 1 + axis]);
    }
    bytes += dense * getElementBytes(type.element);
  }
  return bytes;
}

std::vector<Sample>
tuning::drawSamples(func::FuncOp program, const plan::Entry &signature,
                    size_t count, function_ref<bool(const Sample &)> isWanted) {
  constexpr size_t triesForEach = 40;
  Sampler sampler(program, signature);
  std::vector<Sample> samples;
  std::pair<double, Sample> smallest;
  // Odd sizes may be refused, so each kind gets its share of the tries.
  size_t failures = 0;
  for (size_t tries = 0; tries < count * triesForEach && samples.size() < count;
       ++tries) {
    Sample sample =
        sampler.draw(samples.size() % kOddPeriod == kOddPeriod - 1 &&
                     failures++ < triesForEach);
    bool passes = sampler.repair(sample);
    double bytes = sampler.layOut(sample);
    if (passes && bytes <= kMostBytes && isWanted(sample)) {
      failures = 0;
      samples.push_back(std::move(sample));
    } else if (tries == 0 || bytes < smallest.first) {
      smallest = {bytes, std::move(sample)};
    }
  }
  if (samples.empty())
    samples.push_back(std::move(smallest.second));
  return samples;
}
