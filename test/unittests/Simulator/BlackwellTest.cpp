//===- BlackwellTest.cpp - tcgen05 and tensor memory ----------------------===//

#include "Harness.h"

using namespace tile;
using namespace tile::sim;

/// Each block's 128 rows of A and its part of the 32 columns of B arrive by
/// TMA. The product is computed twice into the same accumulator, which is read
/// in between. The barriers are at 20480 (loaded) and 20488 (computed).
static const std::string product = makeKernel(
    "sm_100a", R"(
  add.u32 %r0, %smem, 20480; setp.eq.u32 %p0, %warp, 0;
  @%first mbarrier.init.shared.b64 [%r0], 1;
  @%first mbarrier.init.shared.b64 [%r0+8], 1;
  fence.mbarrier_init.release.cluster;
  @%p0 tcgen05.alloc.cta_group::GROUP.sync.aligned.shared::cta.b32 [%r0+16], 32;
  @%p0 tcgen05.relinquish_alloc_permit.cta_group::GROUP.sync.aligned;
  bar.sync 0;
  ld.shared.b32 %r1, [%r0+16];
  @!%first bra loaded;
  cvta.param.u64 %rd0, mapA; cvta.param.u64 %rd1, mapB;
  shl.b32 %r2, %block, 7; shl.b32 %r3, %block, 4;
  div.u32 %r4, 4096, GROUP; add.u32 %r4, %r4, 16384;
  mbarrier.arrive.expect_tx.shared.b64 _, [%r0], %r4;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [%smem], [%rd0, {0, %r2}], [%r0];
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [%smem+16384], [%rd1, {0, %r3}], [%r0];
  { .reg .pred ok; again:
    mbarrier.try_wait.parity.shared.b64 ok, [%r0], 0; @!ok bra again; }
loaded:
  barrier.cluster.arrive; barrier.cluster.wait;
  setp.eq.and.u32 %p1, %block, 0, %first;
  mov.u32 %r10, 0;
round:
  @!%p1 bra issued;
  bfe.u32 %r2, %smem, 4, 14; cvt.u64.u32 %rd2, %r2;
  or.b64 %rd2, %rd2, 0x4000404000000000;
  mad.lo.u32 %r3, GROUP, 0x08000000, 0x00080010;
  mov.u32 %r4, 0;
step:
  add.u64 %rd3, %rd2, 1024; setp.ne.u32 %p2, %r4, 0;
  tcgen05.mma.cta_group::GROUP.kind::f16 [%r1], %rd2, %rd3, %r3, %p2;
  add.u64 %rd2, %rd2, 2; add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 4;
  @%p2 bra step;
  mad.lo.u16 %h0, GROUP, 2, -1;
  tcgen05.commit.cta_group::GROUP.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64
      [%r0+8], %h0;
issued:
  { .reg .pred ok; again:
    mbarrier.try_wait.parity.shared.b64 ok, [%r0+8], %r10; @!ok bra again; }
  tcgen05.fence::after_thread_sync; // result
  mad.lo.u32 %r5, %warp, 0x200000, %r1;
  mad.lo.u32 %r6, %block, 128, %t; mad.wide.u32 %rd4, %r6, 128, %a;
  mov.u32 %r4, 0;
columns:
  tcgen05.ld.sync.aligned.32x32b.x4.b32 {%f0, %f1, %f2, %f3}, [%r5];
  tcgen05.wait::ld.sync.aligned;
  st.global.v4.f32 [%rd4], {%f0, %f1, %f2, %f3};
  add.u32 %r5, %r5, 4; add.u64 %rd4, %rd4, 16;
  add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 8;
  @%p2 bra columns;
  tcgen05.fence::before_thread_sync;
  barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;
  tcgen05.fence::after_thread_sync; // reuse
  add.u32 %r10, %r10, 1; setp.lt.u32 %p2, %r10, 2;
  @%p2 bra round;
  @%p0 tcgen05.dealloc.cta_group::GROUP.sync.aligned.b32 %r1, 32;
)",
    ", .param .align 64 .b8 mapA[128], .param .align 64 .b8 mapB[128]");

static std::string runProduct(const std::string &ptx, unsigned group) {
  Matrix a = Matrix::random(128 * group, 64, 1), b = Matrix::random(64, 32, 2);
  Bytes expected = (a * b).encode(f32Type);
  Harness harness;
  DeviceAddress c = harness.addZeros(expected.size());
  harness.addTensorMap({harness.upload(a.encode(f16Type)),
                        2,
                        {64, a.rows},
                        {128},
                        {64, 128},
                        128});
  harness.addTensorMap({harness.upload(b.transpose().encode(f16Type)),
                        2,
                        {64, 32},
                        {128},
                        {64, 32 / group},
                        128});
  std::string report = harness.run(replace(ptx, "GROUP", concat(group), true),
                                   {128, 20500, group}, group);
  if (report.empty() &&
      harness.download<std::byte>(c, expected.size()) != expected)
    return "wrong product";
  return report;
}

TEST(BlackwellTest, MultipliesInOneBlock) {
  EXPECT_EQ(runProduct(product, 1), "");
}

TEST(BlackwellTest, MultipliesInAPair) {
  EXPECT_EQ(runProduct(product, 2), "");
}

namespace {
/// An instruction whose accumulator takes 32 columns in each block.
struct Variant {
  std::string getPtx() const;
  /// Runs it, and checks every cell against the ISA's formulas.
  std::string run(const std::string &ptx) const;

  unsigned m, n, group;
  bool isStationary, takesAFromTensorMemory;
};
} // namespace

std::string Variant::getPtx() const {
  std::string ptx = replace(product, "20480", "32768");
  ptx = replace(ptx, "shl.b32 %r2, %block, 7; shl.b32 %r3, %block, 4;",
                concat("mul.lo.u32 %r2, %block, ", m / group,
                       "; mul.lo.u32 %r3, %block, ", n / group, ";"));
  ptx = replace(ptx, "div.u32 %r4, 4096, GROUP; add.u32 %r4, %r4, 16384;",
                concat("mov.u32 %r4, ", (m + n) / group * 128, ";"));
  ptx =
      replace(ptx, "mad.lo.u32 %r3, GROUP, 0x08000000, 0x00080010;",
              concat("mov.u32 %r3, ", m / 16 << 24 | n / 8 << 17 | 0x10, ";"));
  if (isStationary)
    ptx = replace(ptx, "tcgen05.mma", "tcgen05.mma.ws");
  if (!takesAFromTensorMemory)
    return ptx;
  // Each lane's 32 columns of A come from where its results will go.
  ptx = replace(replace(ptx, "+16], 32;", "+16], 64;"), "%r1, 32;", "%r1, 64;");
  ptx = replace(ptx, "loaded:", R"(loaded:
    mad.lo.u32 %r5, %warp, 0x200000, %r1;
    mad.lo.u32 %r6, %block, 128, %t; mad.wide.u32 %rd4, %r6, 128, %a;
    mov.u32 %r4, 0;
  pack:
    ld.global.b32 %r7, [%rd4];
    tcgen05.st.sync.aligned.32x32b.x1.b32 [%r5+32], {%r7};
    add.u32 %r5, %r5, 1; add.u64 %rd4, %rd4, 4;
    add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 32;
    @%p2 bra pack;
    tcgen05.wait::st.sync.aligned; tcgen05.fence::before_thread_sync;)");
  ptx = replace(ptx, "round:", "tcgen05.fence::after_thread_sync; round:");
  ptx = replace(ptx, "step:", "step: mad.lo.u32 %r7, %r4, 8, %r1;");
  return replace(ptx, "[%r1], %rd2,", "[%r1], [%r7+32],");
}

std::string Variant::run(const std::string &ptx) const {
  Matrix a = Matrix::random(m, 64, 1), b = Matrix::random(64, n, 2), c = a * b;
  Matrix packed{128 * group, 64}, cells{128 * group, 32};
  unsigned rows = m / group;
  for (unsigned lane = 0; lane < 128 * group; ++lane) {
    unsigned row = lane / 128 * rows + lane % rows, part = lane % 128 / rows;
    for (unsigned k = 0; k < 64; ++k)
      packed.values.push_back(a.values[row * 64 + k]);
    for (unsigned column = 0; column < 32; ++column)
      cells.values.push_back(c.values[row * n + part * 32 + column]);
  }
  Harness harness;
  DeviceAddress result = harness.addBuffer(packed.encode(f16Type));
  for (const Matrix &operand : {a, b.transpose()})
    harness.addTensorMap({harness.upload(operand.encode(f16Type)),
                          2,
                          {64, operand.rows},
                          {128},
                          {64, operand.rows / group},
                          128});
  std::string report = harness.run(replace(ptx, "GROUP", concat(group), true),
                                   {128, 32800, group}, group);
  Bytes expected = cells.encode(f32Type);
  if (report.empty() &&
      harness.download<std::byte>(result, expected.size()) != expected)
    return "wrong product";
  return report;
}

TEST(BlackwellTest, WritesEachDatapathWithAFromEitherMemory) {
  // D, E, G, A and B.
  for (Variant variant : {Variant{128, 32, 1, false}, Variant{64, 64, 1, true},
                          Variant{32, 128, 1, true}, Variant{256, 32, 2, false},
                          Variant{128, 64, 2, false}})
    for (bool isPacked : {false, true}) {
      variant.takesAFromTensorMemory = isPacked;
      EXPECT_EQ(variant.run(variant.getPtx()), "")
          << variant.m << "x" << variant.n << ", packed " << isPacked;
    }
}

TEST(BlackwellTest, ReportsMisuseOfAStationaryProductWithAPackedA) {
  const Variant variant{64, 64, 1, true, true};
  const std::string descriptor = concat(0x04100010);
  const std::string narrow = concat(0x04080010),
                    transposed = concat(0x04108010);
  const Mutation mutations[] = {
      {"tcgen05.wait::st.sync.aligned;", "", "may still be in flight"},
      {"tcgen05.fence::after_thread_sync; round", "round",
       "fence::after_thread_sync"},
      {"[%r7+32]", "[%r7+40]", "outside a live allocation"},
      {"[%r7+32]", "[%r7+0x100020]", "different lanes"},
      {"ws.cta_group::GROUP.kind::f16 [%r1]",
       "ws.cta_group::GROUP.kind::f16 [%r1+0x100000]",
       "cannot start at lane 16"},
      {descriptor, narrow, ".ws takes"},
      {descriptor, transposed, "must be K-major"}};
  for (auto [part, by, report] : mutations)
    EXPECT_TRUE(
        mentions(variant.run(replace(variant.getPtx(), part, by)), {report}))
        << part << " -> " << by;
}

TEST(BlackwellTest, APairFreesItsColumnsOnlyOnceBothAreDone) {
  // Each block's own warps still meet before it frees.
  std::string once = replace(product, "%r10, 2;", "%r10, 1;");
  EXPECT_EQ(runProduct(once, 2), "");
  std::string early = replace(
      once, "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;",
      "bar.sync 0;");
  EXPECT_TRUE(mentions(runProduct(early, 2), {"tensor memory"}));
}

TEST(BlackwellTest, ReportsEveryMutationOfTheProduct) {
  const Mutation mutations[] = {
      {"tcgen05.fence::after_thread_sync; // result", "",
       "fence::after_thread_sync"},
      {"tcgen05.fence::after_thread_sync; // reuse", "",
       "fence::after_thread_sync"},
      {"tcgen05.fence::before_thread_sync;", "", "fence::before_thread_sync"},
      {"tcgen05.wait::ld.sync.aligned;", "", "may still be in flight"},
      {"mbarrier.try_wait.parity.shared.b64 ok, [%r0+8], %r10;",
       "mov.pred ok, 1;", "data race"},
      {"mbarrier.try_wait.parity.shared.b64 ok, [%r0], 0;", "mov.pred ok, 1;",
       "may still be in flight"},
      {"barrier.cluster.arrive.aligned;", "//", "phase"},
      {"mad.lo.u16", "st.shared.b32 [%smem], 0; mad.lo.u16",
       "may still be in flight"},
      {"add.u32 %r4, %r4, 1;",
       "add.u32 %r4, %r4, 1; mad.lo.u32 %r3, GROUP, "
       "0x08000000, 0x00040010;",
       "data race"},
      {"setp.ne.u32 %p2, %r4, 0;", "mov.pred %p2, 1;", "wrong product"},
      {"loaded:", "st.shared.b32 [%smem], 0; loaded:", "fence.proxy.async"},
      {"@%p0 tcgen05.dealloc",
       "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%f0}, [%r5+-1]; bar.sync 0; "
       "@%p0 tcgen05.dealloc",
       "may still be in flight"},
      {"%warp, 0x200000", "%warp, 0", "outside the warp's quadrant"},
      {"%warp, 0x200000", "%t, 0x10000", "disagree on an address"},
      {"ld.shared.b32 %r1, [%r0+16];", "mov.b32 %r1, 0;",
       "outside a live allocation"},
      {"%rd2, 1024", "%rd2, 2048", "out-of-bounds"},
      {"0x00080010", "0x00000010", "N is 0"},
      {"0x00080010", "0x01080010", "but must be"},
      {"0x00080010", "0x00080020", "type of D"},
      {"0x00080010", "0x00080090", "both be bf16"},
      {"0x00080010", "0x00080050", "reserved bits"},
      {"0x4000404000000000", "0x4000004000000000", "bits 46 to 48"},
      {"0x4000404000000000", "0x6000404000000000", "no swizzle mode 3"},
      {"0x4000404000000000", "0x2000404000000000", "32-byte atoms"},
      {"[%r0+16], 32", "[%r0+16], 48", "power of two"},
      {"bar.sync 0;",
       "@%p0 tcgen05.alloc.cta_group::GROUP.sync.aligned.shared::cta.b32 "
       "[%r0+16], 32;",
       "after tcgen05.relinquish"},
      {"@%p0 tcgen05.relinquish",
       "@%p0 tcgen05.alloc.cta_group::GROUP.sync.aligned.shared::cta.b32 "
       "[%r0+16], 64; //",
       "larger than the earlier"},
      {"@%p0 tcgen05.dealloc", "//", "exits with tensor memory allocated"},
      {"@%p0 tcgen05.dealloc", "@%first tcgen05.dealloc", "divergent warp"},
      {"b32 %r1, 32;", "b32 %r1, 64;", "no allocation of 64 columns"},
      {"sm_100a", "sm_90a", "but the target is sm_90a"}};
  for (auto [part, by, report] : mutations)
    for (unsigned group : {1, 2})
      EXPECT_TRUE(
          mentions(runProduct(replace(product, part, by), group), {report}))
          << part << " -> " << by << " in a group of " << group;
}
