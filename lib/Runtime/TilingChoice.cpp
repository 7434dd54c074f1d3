//===- TilingChoice.cpp - Picks the fastest tiling for a launch -----------===//

#include "TilingChoice.h"

#include "tile/Runtime/Estimates.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace tile;
using namespace tile::plan;

constexpr size_t kRemembered = 1024;
constexpr uint64_t kNumberBits = 0xff;

double plan::getMicroseconds(const Estimate &estimate,
                             std::span<const int64_t> arguments,
                             int64_t multiprocessors) {
  std::vector<int64_t> slots = run(estimate, arguments, multiprocessors);
  double time =
      slots.empty() ? NAN : std::bit_cast<double>(slots[estimate.microseconds]);
  return std::isnan(time) ? HUGE_VAL : time;
}

TilingChoice::TilingChoice(const Entry &entry, int64_t multiprocessors)
    : entry(entry), multiprocessors(multiprocessors),
      masks(entry.getFirstSlot(entry.arguments.size())) {
  auto note = [&](Slot slot, uint64_t bits = UINT64_MAX) {
    if (slot < masks.size())
      masks[slot] |= bits;
  };
  bool hasEstimates = false;
  for (const Variant &variant : entry.variants) {
    if (!variant.estimate)
      continue;
    hasEstimates = true;
    for (const Fact &fact : variant.facts) {
      auto operand = static_cast<uint64_t>(fact.operand);
      bool isAlignment = fact.relation == Fact::Relation::MultipleOf &&
                         std::has_single_bit(operand);
      note(getSlot(entry, fact), isAlignment ? operand - 1 : UINT64_MAX);
    }
    for (const Step &step : variant.estimate->steps) {
      if (const auto *compute = std::get_if<Compute>(&step.action))
        for (Slot slot :
             std::span(compute->operands).first(getNumOperands(compute->op)))
          note(slot);
      if (const auto *share = std::get_if<Share>(&step.action))
        for (Slot slot : {share->tiles, share->trips, share->residentBlocks})
          note(slot);
    }
  }
  if (hasEstimates)
    recent = std::vector<std::atomic<uint64_t>>(kRemembered);
}

std::vector<TilingChoice::Competitor>
TilingChoice::listCompetitors(std::span<const int64_t> slots) const {
  std::vector<Competitor> competitors;
  for (const Variant &variant : entry.variants) {
    if (!variant.estimate ||
        (!competitors.empty() && competitors.back().variant->estimate->tiling ==
                                     variant.estimate->tiling))
      continue;
    if (holdsAll(entry, variant.facts, slots))
      competitors.push_back({&variant, getMicroseconds(*variant.estimate, slots,
                                                       multiprocessors)});
  }
  return competitors;
}

const Variant *TilingChoice::select(std::span<const int64_t> slots) const {
  if (recent.empty())
    return nullptr;
  uint64_t hash = 1;
  for (size_t slot = 0; slot < masks.size(); ++slot) {
    hash = (hash ^ (slots[slot] & masks[slot])) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  std::atomic<uint64_t> &place = recent[hash % kRemembered];
  uint64_t known = place.load(std::memory_order_relaxed);
  // Hashes may collide, so facts are never taken on trust.
  if (known && (known ^ hash) <= kNumberBits) {
    const Variant &variant = entry.variants[known & kNumberBits];
    if (holdsAll(entry, variant.facts, slots))
      return &variant;
  }

  std::vector<Competitor> competitors = listCompetitors(slots);
  if (competitors.empty())
    return nullptr;
  const Variant *fastest =
      std::ranges::min(competitors, {}, &Competitor::microseconds).variant;
  if (uint64_t number = fastest - entry.variants.data(); number <= kNumberBits)
    place.store((hash & ~kNumberBits) | number, std::memory_order_relaxed);
  return fastest;
}

std::string TilingChoice::explain(std::span<const int64_t> slots) const {
  std::string text;
  for (auto [variant, microseconds] : listCompetitors(slots))
    if (std::isfinite(microseconds))
      text += (entry.location.empty() ? "" : entry.location + ": ") +
              variant->name + " should take about " +
              std::to_string(std::llround(microseconds)) + " us\n";
  return text;
}
