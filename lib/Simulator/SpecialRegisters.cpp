//===- SpecialRegisters.cpp - %tid and its relatives ----------------------===//

#include "Machine.h"

using namespace tile::sim;

namespace {
struct Thread {
  const Warp &warp;
  const Launch &launch;
  unsigned lane, axis;

  /// Clusters extend along x only.
  uint32_t getClusterExtent() const {
    return axis ? 1 : launch.shape.block.clusterSize;
  }
};

struct SpecialRegister {
  /// With a trailing dot if an axis follows.
  std::string_view name;
  uint64_t (*read)(const Thread &);
};
} // namespace

static constexpr SpecialRegister specialRegisters[] = {
    {"%tid.",
     [](const Thread &t) -> uint64_t {
       unsigned rest = t.warp.index * warpSize + t.lane;
       for (unsigned axis = 0; axis < t.axis; ++axis)
         rest /= t.launch.blockExtents[axis];
       return rest % t.launch.blockExtents[t.axis];
     }},
    {"%ntid.",
     [](const Thread &t) -> uint64_t { return t.launch.blockExtents[t.axis]; }},
    {"%ctaid.",
     [](const Thread &t) -> uint64_t { return t.warp.block.id[t.axis]; }},
    {"%nctaid.",
     [](const Thread &t) -> uint64_t { return t.launch.shape.grid[t.axis]; }},
    {"%clusterid.",
     [](const Thread &t) -> uint64_t {
       return t.warp.block.id[t.axis] / t.getClusterExtent();
     }},
    {"%nclusterid.",
     [](const Thread &t) -> uint64_t {
       return t.launch.shape.grid[t.axis] / t.getClusterExtent();
     }},
    {"%cluster_ctaid.",
     [](const Thread &t) -> uint64_t {
       return t.axis ? 0 : t.warp.block.rank;
     }},
    {"%cluster_nctaid.",
     [](const Thread &t) -> uint64_t { return t.getClusterExtent(); }},
    {"%cluster_ctarank",
     [](const Thread &t) -> uint64_t { return t.warp.block.rank; }},
    {"%cluster_nctarank",
     [](const Thread &t) -> uint64_t { return t.getClusterExtent(); }},
    {"%laneid", [](const Thread &t) -> uint64_t { return t.lane; }},
    {"%warpid", [](const Thread &t) -> uint64_t { return t.warp.index; }},
    {"%lanemask_eq",
     [](const Thread &t) -> uint64_t { return laneBit(t.lane); }},
    {"%lanemask_lt", [](const Thread &t) { return lowBits(t.lane); }},
    {"%lanemask_le", [](const Thread &t) { return lowBits(t.lane + 1); }},
    {"%lanemask_ge", [](const Thread &t) { return ~lowBits(t.lane); }},
    {"%lanemask_gt", [](const Thread &t) { return ~lowBits(t.lane + 1); }},
    {"%dynamic_smem_size",
     [](const Thread &t) -> uint64_t {
       return t.launch.shape.block.sharedBytes;
     }},
    {"WARP_SZ", [](const Thread &) -> uint64_t { return warpSize; }}};

std::optional<unsigned> tile::sim::findSpecialRegister(std::string_view name) {
  unsigned axis = 0;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis = name.back() - 'x';
    name.remove_suffix(1);
  }
  for (unsigned i = 0; i < std::size(specialRegisters); ++i)
    if (specialRegisters[i].name == name)
      return i * 3 + axis;
  return std::nullopt;
}

uint64_t tile::sim::readSpecialRegister(unsigned index, const Warp &warp,
                                        unsigned lane) {
  return specialRegisters[index / 3].read(
      {warp, warp.team.launch, lane, index % 3});
}
