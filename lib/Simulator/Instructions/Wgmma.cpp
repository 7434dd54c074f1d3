//===- Wgmma.cpp - Hopper's warpgroup products ----------------------------===//

#include "../Decoder.h"
#include "Matrix.h"

using namespace tile;
using namespace tile::sim;

constexpr unsigned rowsPerWarp = 16;

namespace {
struct Wgmma {
  void operator()(Warp &last, Mask lanes) const;
  void claimRegisters(Warp &warp, const Fragment &fragment, uint32_t key) const;
  void gatherShared(Warp &first, bool isA, double *matrix) const;

  ProductShape shape;
  Type typeA, typeB;
  std::string name;
  /// `a` has no registers if A is in shared memory.
  Fragment d, a;
  Slot descriptorA = sinkSlot, descriptorB = sinkSlot;
  Predicate accumulates;
  std::optional<TruncatingAdder> adder;
  bool negates = false, saturates = false;
  bool isAKMajor = true, isBKMajor = true;
};
} // namespace

/// `key` tells accumulators of different shapes apart, and is zero for A.
void Wgmma::claimRegisters(Warp &warp, const Fragment &fragment,
                           uint32_t key) const {
  const Warpgroup &group = warp.getWarpgroup();
  const Launch &launch = warp.team.launch;
  for (Slot slot : fragment.registers) {
    RegisterWatch &watch = warp.watches[slot];
    if (watch.touchEpoch > group.fences)
      return warp.fail(allLanes, "missing wgmma.fence",
                       concat(launch.kernel.watchedNames.at(slot),
                              " was last used by ",
                              launch.describe(watch.touchSite)));
    if (watch.wgmmaTime > group.wgmmaDone && watch.accumulatorKey != key)
      return warp.fail(allLanes,
                       concat("use of ", launch.kernel.watchedNames.at(slot),
                              " while a wgmma on it is in flight"),
                       concat("no wgmma.wait_group has covered ",
                              launch.describe(watch.wgmmaSite)));
    watch.wgmmaTime = group.wgmma.now;
    watch.wgmmaSite = warp.pc;
    watch.accumulatorKey = key;
  }
}

void Wgmma::gatherShared(Warp &first, bool isA, double *matrix) const {
  Slot slot = isA ? descriptorA : descriptorB;
  uint64_t bits = first[slot][0];
  for (Warp &warp : first.getWarpgroupWarps())
    if (warp.readUniform(slot, allLanes, 64, "a descriptor") != bits)
      return warp.fail(allLanes,
                       "the warps of a warpgroup disagree on a descriptor");
  Result<MatrixDescriptor> descriptor = MatrixDescriptor::decodeWgmma(bits);
  if (!descriptor)
    return first.fail(allLanes, concat("invalid matrix descriptor ", Hex{bits}),
                      descriptor.error().message);
  const AsyncStream &stream = first.getWarpgroup().wgmma;
  Access access{Record(stream.actor, 1, stream.now, first.pc, Effect::Read),
                allLanes, 4, true};
  if (isA)
    SharedMatrix{*descriptor, typeA, isAKMajor, shape.m}.gather(
        first, first.block, access, matrix, shape.k, 1);
  else
    SharedMatrix{*descriptor, typeB, isBKMajor, shape.n}.gather(
        first, first.block, access, matrix, 1, shape.n);
}

void Wgmma::operator()(Warp &last, Mask lanes) const {
  if (!last.meetWarpgroup())
    return;
  Team &team = last.team;
  Warpgroup &group = last.getWarpgroup();
  std::span<Warp> warps = last.getWarpgroupWarps();
  if (!group.wgmma.actor)
    group.wgmma.actor = team.addActors(
        1, concat("warpgroup ", last.index / 4, " of ", last.block.describe()));
  if (!group.fences && team.checksRaces)
    return last.fail(lanes, "missing wgmma.fence before the first wgmma");
  Mask useD = last.read(accumulates);
  for (Warp &warp : warps) {
    warp.pc = last.pc;
    if (warp.read(accumulates) != useD || (useD && useD != allLanes))
      return warp.fail(lanes, "the threads of a warpgroup disagree on scale-d");
    if (!team.checksRaces)
      continue;
    // The product cannot end before every warp has got past its waits.
    if (const AsyncStream &waits = warp.mbarrierWaits; waits.actor)
      for (Warp &other : warps)
        other.learn(lanes, waits.actor, waits.now - 1);
    claimRegisters(warp, a, 0);
    claimRegisters(warp, d, shape.n * 64 + shape.k);
  }

  double left[64 * 32], right[32 * 256], sums[rowsPerWarp * 256];
  if (a.registers.empty())
    gatherShared(warps.front(), true, left);
  gatherShared(warps.front(), false, right);
  if (team.hasFailed())
    return;
  for (Warp &warp : warps) {
    double *rows = left + size_t(warp.index % 4) * rowsPerWarp * shape.k;
    a.gather(warp, rows);
    if (negates)
      std::transform(rows, rows + size_t(rowsPerWarp) * shape.k, rows,
                     std::negate());
    if (useD)
      d.gather(warp, sums);
    else
      std::fill_n(sums, rowsPerWarp * shape.n, 0);
    ProductShape part = {rowsPerWarp, shape.n, shape.k};
    if (adder)
      adder->multiplyAdd(part, rows, right, sums);
    else
      multiplyAdd(part, rows, right, sums);
    d.scatter(warp, sums, saturates);
  }
  ++team.counters.tensorInstructions[name];
}

static bool areValidTypes(Type d, Type a, Type b) {
  if (a.count != 1 || b.count != 1 || a.kind <= Kind::Bits ||
      b.kind <= Kind::Bits)
    return false;
  if (a.bits == 8)
    return b.bits == 8 && a.isFloat() == b.isFloat() &&
           (a.isFloat() ? d == f32Type || d == f16Type : d == s32Type);
  return a == b && (a.isHalf() || a == tf32Type) &&
         (d == f32Type || (d == f16Type && a == f16Type));
}

static Action decodeProduct(Decoder &d) {
  ProductShape shape = ProductShape::parse(d.takeWithPrefix("m").value_or(""))
                           .value_or(ProductShape{});
  Type typeD = d.takeType();
  Wgmma wgmma{shape, d.takeType(), d.takeType(), "wgmma." + shape.getName()};
  Type typeA = wgmma.typeA;
  d.check(areValidTypes(typeD, typeA, wgmma.typeB));
  unsigned step = typeA.isFloat() || shape.n <= 32 ? 8 : 16;
  d.check(shape.m == 64 && shape.k == 256u / typeA.bits && shape.n &&
              shape.n <= 256 && shape.n % step == 0,
          "there is no such shape for this type");
  if (d.hasFailed())
    return {};

  if (typeA.isFloat() && typeA.bits == 8)
    wgmma.adder = {typeA, wgmma.typeB, typeD, /*termsPerRun=*/shape.k};
  wgmma.d = Fragment(
      typeD, d.results(Fragment::countRegisters(typeD, rowsPerWarp * shape.n)),
      [&](unsigned lane, unsigned i) {
        auto [row, column] = locateInAccumulator(lane, i);
        return row * shape.n + column;
      });
  if (d.nextIs(Operand::Vector))
    wgmma.a = Fragment(typeA, d.sources(4), [&](unsigned lane, unsigned i) {
      auto [row, column] = locateInA(typeA.bits, rowsPerWarp, lane, i);
      return row * shape.k + column;
    });
  else
    wgmma.descriptorA = d.source(u64Type);
  wgmma.descriptorB = d.source(u64Type);
  wgmma.accumulates = d.predicate();
  if (typeA.isFloat()) {
    int64_t sign = d.integer(-1, 1);
    sign *= d.integer(-1, 1);
    d.check(sign != 0, "the signs must be 1 or -1");
    wgmma.negates = sign < 0;
  } else {
    wgmma.saturates = d.take("satfinite");
  }
  if (typeA.isHalf()) {
    wgmma.isAKMajor = !wgmma.a.registers.empty() || !d.integer(0, 1);
    wgmma.isBKMajor = !d.integer(0, 1);
  }

  d.flow.isWgmma = true;
  for (const Fragment *fragment : {&wgmma.d, &wgmma.a})
    for (Slot slot : fragment->registers)
      d.builder.kernel.watchedNames[slot] = d.builder.registerNames[slot];
  return wgmma;
}

static Action decodeWgmma(Decoder &d) {
  enum { product, fence, commit };
  d.requireTarget(d.builder.target.name == "sm_90a", "sm_90a");
  int operation =
      d.expectOneOf({"mma_async", "fence", "commit_group", "wait_group"});
  d.expectFullWarp();
  d.info.explainStall = [](Warp &, Mask) {
    return "for the rest of its warpgroup";
  };
  if (operation == product)
    return decodeProduct(d);
  if (operation == fence)
    return [](Warp &warp, Mask) {
      if (warp.meetWarpgroup())
        ++warp.getWarpgroup().fences;
    };
  if (operation == commit)
    return [](Warp &warp, Mask) {
      if (warp.meetWarpgroup())
        warp.getWarpgroup().wgmma.commit();
    };
  return [pending = d.integer(0, INT32_MAX)](Warp &last, Mask lanes) {
    Warpgroup &group = last.getWarpgroup();
    if (!last.meetWarpgroup() || !group.wgmma.actor)
      return;
    group.wgmmaDone =
        std::max(group.wgmmaDone, group.wgmma.getDoneTime(pending));
    for (Warp &warp : last.getWarpgroupWarps())
      warp.learn(lanes, group.wgmma.actor, group.wgmmaDone);
  };
}

void tile::sim::addWgmmaInstructions(InstructionTable &table) {
  table["wgmma"] = decodeWgmma;
}
