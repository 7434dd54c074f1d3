//===- HopperTest.cpp - TMA, mbarriers, clusters and wgmma ----------------===//

#include "Harness.h"

#include <numeric>

using namespace tile;
using namespace tile::sim;

/// A cluster of two blocks computes a 128x16 product with K = 384, through a
/// ring of two stages. Each block loads its own A and multicasts half of B.
/// A stage holds A at 0 and B at 8192; the result is staged at 20480; the full
/// and empty barriers are at 24576 and 24592.
static const std::string pipeline = makeKernel(
    "sm_90a", R"(
  mov.u32 %r0, %cluster_ctarank;
  add.u32 %r1, %smem, 24576;
  @!%first bra ready;
  mbarrier.init.shared::cta.b64 [%r1], 1;
  mbarrier.init.shared::cta.b64 [%r1+8], 1;
  mbarrier.init.shared::cta.b64 [%r1+16], 8;
  mbarrier.init.shared::cta.b64 [%r1+24], 8;
  fence.mbarrier_init.release.cluster;
ready:
  barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned; // start
  griddepcontrol.wait;
  mov.u32 %r2, 0;
  shl.b32 %r9, %r0, 6;
  setp.lt.u32 %p0, %warp, 4;
  @%p0 bra consumer;

  setmaxnreg.dec.sync.aligned.u32 24;
  setp.ne.u32 %p0, %warp, 4;
  elect.sync _|%p1, -1;
  not.pred %p1, %p1; or.pred %p0, %p0, %p1;
  @%p0 bra done;
  mov.u64 %rd0, mapA; cvta.param.u64 %rd0, %rd0;
  cvta.param.u64 %rd1, mapB;
  prefetch.tensormap [%rd0];
produce:
  and.b32 %r3, %r2, 1; bfe.u32 %r4, %r2, 1, 1; xor.b32 %r4, %r4, 1;
  mad.lo.u32 %r5, %r3, 8, %r1; mad.lo.u32 %r6, %r3, 10240, %smem;
  { .reg .pred ok; again:
    mbarrier.try_wait.parity.shared::cta.b64 ok, [%r5+16], %r4; @!ok bra again; }
  mbarrier.arrive.expect_tx.shared::cta.b64 _, [%r5], 10240;
  shl.b32 %r7, %r2, 6; shl.b32 %r8, %r0, 3;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [%r6], [%rd0, {%r7, %r9}], [%r5];
  mad.lo.u32 %r6, %r0, 1024, %r6; mov.b16 %h0, 3;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
      [%r6+8192], [%rd1, {%r7, %r8}], [%r5], %h0;
  add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 6;
  @%p0 bra produce;
  bra done;

consumer:
  setmaxnreg.inc.sync.aligned.u32 232;
  setp.eq.u32 %p2, %lane, 0;
consume:
  and.b32 %r3, %r2, 1; bfe.u32 %r4, %r2, 1, 1;
  mad.lo.u32 %r5, %r3, 8, %r1; mad.lo.u32 %r6, %r3, 10240, %smem;
  { .reg .pred ok; again:
    mbarrier.try_wait.parity.shared::cta.b64 ok, [%r5], %r4; @!ok bra again; }
  bfe.u32 %r6, %r6, 4, 14; cvt.u64.u32 %rd2, %r6;
  or.b64 %rd2, %rd2, 0x4000004000000000;
  wgmma.fence.sync.aligned;
  mov.u32 %r7, 0;
step:
  or.b32 %r8, %r7, %r2; setp.ne.u32 %p1, %r8, 0;
  add.u64 %rd3, %rd2, 512;
  wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16
      {%f0, %f1, %f2, %f3, %f4, %f5, %f6, %f7}, %rd2, %rd3, %p1, 1, 1, 0, 0;
  add.u64 %rd2, %rd2, 2; add.u32 %r7, %r7, 1; setp.lt.u32 %p0, %r7, 4;
  @%p0 bra step;
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 1;
  setp.ne.and.u32 %p3, %r2, 0, %p2;
  xor.b32 %r5, %r5, 8;
  mapa.shared::cluster.u32 %r10, %r5, 0; mapa.shared::cluster.u32 %r11, %r5, 1;
  bar.warp.sync -1;
  @%p3 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r10+16];
  @%p3 mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r11+16];
  add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 6;
  @%p0 bra consume;
  wgmma.wait_group.sync.aligned 0;

  cvt.rn.f16x2.f32 %r20, %f1, %f0; cvt.rn.f16x2.f32 %r21, %f3, %f2;
  cvt.rn.f16x2.f32 %r22, %f5, %f4; cvt.rn.f16x2.f32 %r23, %f7, %f6;
  mad.lo.u32 %r12, %warp, 512, %smem;
  and.b32 %r13, %lane, 15; and.b32 %r14, %lane, 16;
  mad.lo.u32 %r13, %r13, 32, %r14; add.u32 %r13, %r13, %r12;
  stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r13+20480], {%r20, %r21, %r22, %r23};
  fence.proxy.async.shared::cta;
  bar.warp.sync 0xffffffff;
  cvta.param.u64 %rd4, mapC; mad.lo.u32 %r9, %warp, 16, %r9;
  @%p2 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group
      [%rd4, {0, %r9}], [%r12+20480];
  cp.async.bulk.commit_group;
  cp.async.bulk.wait_group.read 0;
done:
  barrier.cluster.arrive; barrier.cluster.wait; // end
)",
    ", .param .align 64 .b8 mapA[128], .param .align 64 .b8 mapB[128],"
    " .param .align 64 .b8 mapC[128]",
    ".reqntid 256 .minnctapersm 2 .explicitcluster .reqnctapercluster 2, 1, 1");

namespace {
struct Pipeline {
  /// The operands end before the last tile does, in M and in K.
  static constexpr unsigned m = 121, n = 16, k = 376;

  explicit Pipeline(Device *gpu = nullptr) {
    if (gpu)
      harness.device = gpu;
    harness.startsEarly = true;
    c = harness.addZeros(size_t(2) * m * n);
    harness.addTensorMap({harness.upload(a.encode(f16Type)),
                          2,
                          {k, m},
                          {2ul * k},
                          {64, 64},
                          128});
    harness.addTensorMap({harness.upload(b.transpose().encode(f16Type)),
                          2,
                          {k, n},
                          {2ul * k},
                          {64, 8},
                          128});
    harness.addTensorMap({c, 2, {n, m}, {2ul * n}, {16, 16}, 0});
  }
  std::string run(const std::string &ptx) {
    return harness.run(ptx, {256, 24608}, 2);
  }

  Harness harness;
  Matrix a = Matrix::random(m, k, 1), b = Matrix::random(k, n, 2);
  DeviceAddress c;
};
} // namespace

TEST(HopperTest, RunsAWarpSpecialisedPipeline) {
  Pipeline gemm;
  ASSERT_EQ(gemm.run(pipeline), "");
  Bytes expected = (gemm.a * gemm.b).encode(f16Type);
  EXPECT_EQ(gemm.harness.download<std::byte>(gemm.c, expected.size()),
            expected);
  EXPECT_TRUE(gemm.harness.warnings.empty());
  const SimulatorCounters &counters = gemm.harness.simulator->getCounters();
  EXPECT_EQ(counters.tensorInstructions.at("wgmma.m64n16k16"), 2 * 6 * 4);
  EXPECT_EQ(counters.globalLoads.bulkBytes, 2 * (gemm.m + gemm.n) * gemm.k);
}

TEST(HopperTest, ThePipelineIsRightOnAGpuToo) {
  if (!getHopper())
    GTEST_SKIP() << "there is no Hopper GPU";
  Pipeline gemm(getHopper());
  ASSERT_EQ(gemm.run(pipeline), "");
  Bytes expected = (gemm.a * gemm.b).encode(f16Type);
  EXPECT_EQ(gemm.harness.download<std::byte>(gemm.c, expected.size()),
            expected);
}

TEST(HopperTest, ReportsEveryMutationOfThePipeline) {
  const Mutation mutations[] = {
      {"fence.mbarrier_init.release.cluster;", "", "before its initialisation"},
      {"fence.mbarrier_init.release.cluster;", "fence.acq_rel.cta;",
       "missing fence.mbarrier_init"},
      {"barrier.cluster.arrive.relaxed.aligned;", "bar.sync 0; //",
       "before its initialisation"},
      {"barrier.cluster.arrive;", "//", "exit"},
      {"barrier.cluster.arrive;", "barrier.cluster.arrive.relaxed;",
       "a block exits while"},
      {"griddepcontrol.wait;", "", "before griddepcontrol.wait"},
      {"mbarrier.try_wait.parity.shared::cta.b64 ok, [%r5+16], %r4;",
       "mov.pred ok, 1;", "mbarrier count out of range"},
      {"mbarrier.try_wait.parity.shared::cta.b64 ok, [%r5], %r4;",
       "mov.pred ok, 1;", "data race"},
      {"xor.b32 %r4, %r4, 1;", "", "deadlock"},
      {"[%r5], 10240", "[%r5], 10256", "0 of 1 arrivals and 16 bytes"},
      {"[%r5], 10240", "[%r5], 8192", "may still be in flight"},
      {"[%r1+16], 8", "[%r1+16], 9", "deadlock"},
      {"[%r1+16], 8", "[%r1+16], 4", "before any wait has seen"},
      {"[%r1+24], 8", "[%r1+16], 8", "initialised again"},
      {"[%r6+8192]", "[%r6+8208]", "not aligned to 128 bytes"},
      {"shl.b32 %r7, %r2, 6;", "mad.lo.u32 %r7, %r2, 64, 4;",
       "misaligned tensor coordinate"},
      {"mov.b16 %h0, 3", "mov.b16 %h0, 5", "does not fit a cluster of 2"},
      {"bfe.u32 %r6, %r6, 4, 14;",
       "shr.u32 %r6, %r6, 4; or.b32 %r6, %r6, 16384;", "reserved bits"},
      {"add.u64 %rd3, %rd2, 512;", "cvt.u64.u32 %rd3, %warp;",
       "disagree on a descriptor"},
      {"wgmma.fence.sync.aligned;", "", "missing wgmma.fence"},
      {"mov.u32 %r7, 0;", "mov.u32 %r7, 0; mov.f32 %f3, 0f00000000;",
       "missing wgmma.fence"},
      {"wait_group.sync.aligned 1;", "wait_group.sync.aligned 2;", "data race"},
      {"wait_group.sync.aligned 1;",
       "wait_group.sync.aligned 1; mov.f32 %f9, %f2;",
       "use of %f2 while a wgmma"},
      {"wgmma.wait_group.sync.aligned 0;", "",
       "while a wgmma on it is in flight"},
      {"wgmma.commit_group",
       "setp.ne.u32 %p5, %warp, 2; @%p5 wgmma.commit_group",
       "divergent warpgroup"},
      {"stmatrix.sync", "@%p2 stmatrix.sync", "divergent warp"},
      {"fence.proxy.async.shared::cta;", "", "missing fence.proxy.async"},
      {"fence.proxy.async.shared::cta;", "@%p2 fence.proxy.async;",
       "missing fence.proxy.async"},
      {"bar.warp.sync 0xffffffff;", "", "data race"},
      {"bfe.u32 %r6, %r6, 4, 14;",
       "ld.shared.b32 %r7, [%r6]; bfe.u32 %r6, %r6, 4, 14;",
       "may overtake the read"},
      {"cp.async.bulk.wait_group.read 0;", "", "a block exits while"},
      {"cp.async.bulk.commit_group;", "st.shared.b32 [%r13+20480], 0;",
       "may still be in flight"},
      {"cp.async.bulk.wait_group.read 0;",
       "cp.async.bulk.wait_group.read 0; @%first ld.global.b32 %r0, [%a];",
       "global allocation"},
      {"[%r13+20480]", "[%r13+24576]", "live mbarrier"},
      {"inc.sync.aligned.u32 232", "inc.sync.aligned.u32 240",
       "lacks 1024 registers"},
      {"dec.sync.aligned.u32 24", "dec.sync.aligned.u32 136", "the wrong way"},
      {"sm_90a", "sm_90", "but the target is sm_90"}};
  for (auto [part, by, report] : mutations)
    EXPECT_TRUE(mentions(Pipeline().run(replace(pipeline, part, by)), {report}))
        << part << " -> " << by;
}

TEST(HopperTest, TheIssuerMayFenceInPlaceOfTheWriters) {
  std::string ptx = replace(pipeline, "fence.proxy.async.shared::cta;", "");
  ptx = replace(ptx, "bar.warp.sync 0xffffffff;",
                "bar.warp.sync -1; @%p2 fence.proxy.async;");
  EXPECT_EQ(Pipeline().run(ptx), "");
}

TEST(HopperTest, AStoreOverrunsARaggedRowEnd) {
  std::string ptx = makeKernel("sm_90a", R"(
    add.u32 %r0, %smem, %t; st.shared.u8 [%r0], 1;
    fence.proxy.async; bar.sync 0;
    cvta.param.u64 %rd0, map;
    @%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group
        [%rd0, {0, 0}], [%smem];
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
  )",
                               ", .param .align 64 .b8 map[128]");
  Harness harness;
  DeviceAddress rows = harness.addZeros(128);
  harness.addTensorMap({rows, 1, {18, 2}, {64}, {64, 2}, 0});
  ASSERT_EQ(harness.run(ptx, {128, 128}), "");
  std::vector<uint8_t> bytes = harness.download<uint8_t>(rows, 128);
  for (unsigned i = 0; i < 128; ++i)
    EXPECT_EQ(bytes[i], i % 64 < 32) << i;

  Harness tight;
  tight.addTensorMap({tight.addZeros(64 + 18), 1, {18, 2}, {64}, {64, 2}, 0});
  EXPECT_TRUE(mentions(tight.run(ptx, {128, 128}), {"out-of-bounds"}));
}

TEST(HopperTest, ALoadFillsWhatLiesOutsideWithZeros) {
  Harness harness;
  DeviceAddress result = harness.addZeros(sizeof(uint32_t) * 32);
  std::vector<uint32_t> source(8);
  std::iota(source.begin(), source.end(), 1);
  harness.addTensorMap({harness.upload(std::as_bytes(std::span(source))),
                        4,
                        {3, 2},
                        {16},
                        {8, 4},
                        0});
  ASSERT_EQ(harness.run(makeKernel("sm_90", R"(
    cvta.param.u64 %rd0, map;
    mbarrier.init.shared.b64 [%smem+128], 1;
    mbarrier.arrive.expect_tx.shared.b64 %rd1, [%smem+128], 128;
    cp.async.bulk.tensor.2d.shared::cta.global.tile.mbarrier::complete_tx::bytes
        [%smem], [%rd0, {-4, -1}], [%smem+128];
    again: mbarrier.test_wait.shared.b64 %p0, [%smem+128], %rd1; @!%p0 bra again;
    cp.async.bulk.global.shared::cta.bulk_group [%a], [%smem], 128;
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
  )",
                                   ", .param .align 64 .b8 map[128]"),
                        {1, 136}),
            "");
  std::vector<uint32_t> expected(32);
  std::copy_n(&source[0], 3, &expected[12]);
  std::copy_n(&source[4], 3, &expected[20]);
  EXPECT_EQ(harness.download<uint32_t>(result, 32), expected);
}

TEST(HopperTest, ReadsAPeersSharedMemory) {
  std::string ptx = makeKernel("sm_90", R"(
    mov.u32 %r0, %cluster_ctarank; add.u32 %r1, %block, 10;
    st.shared.u32 [%smem], %r1;
    barrier.cluster.arrive; barrier.cluster.wait;
    xor.b32 %r0, %r0, 1; cvt.u64.u32 %rd0, %smem; cvta.shared.u64 %rd0, %rd0;
    mapa.u64 %rd0, %rd0, %r0; ld.u32 %r1, [%rd0];
    mad.wide.u32 %a, %block, 4, %a; st.global.u32 [%a], %r1;
    barrier.cluster.arrive.release; barrier.cluster.wait.acquire;
  )");
  Harness harness;
  DeviceAddress result = harness.addZeros(16);
  ASSERT_EQ(harness.run(ptx, {1, 4, 2}, 4), "");
  EXPECT_EQ(harness.download<int>(result, 4), (std::vector{11, 10, 13, 12}));
  EXPECT_TRUE(
      mentions(harness.run(replace(ptx, "barrier.cluster.arrive.release", "//"),
                           {1, 4, 2}, 4),
               {"exit"}));
  EXPECT_TRUE(mentions(
      harness.run(replace(ptx, "arrive;", "arrive.relaxed;"), {1, 4, 2}, 4),
      {"data race"}));
}

TEST(HopperTest, StoresToAPeerAsynchronously) {
  std::string ptx = makeKernel("sm_90", R"(
    mbarrier.init.shared::cta.b64 [%smem+8], 1;
    mbarrier.arrive.expect_tx.shared::cta.b64 _, [%smem+8], 4;
    fence.mbarrier_init.release.cluster;
    barrier.cluster.arrive.relaxed; barrier.cluster.wait;
    mov.u32 %r0, %cluster_ctarank; xor.b32 %r0, %r0, 1; add.u32 %r1, %block, 10;
    mapa.shared::cluster.u32 %r2, %smem, %r0;
    st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r2], %r1, [%r2+8];
    again: mbarrier.try_wait.parity.shared::cta.b64 %p0, [%smem+8], 0; @!%p0 bra again;
    ld.shared.u32 %r1, [%smem];
    mad.wide.u32 %a, %block, 4, %a; st.global.u32 [%a], %r1;
  )");
  Harness harness;
  DeviceAddress result = harness.addZeros(16);
  ASSERT_EQ(harness.run(ptx, {1, 16, 2}, 4), "");
  EXPECT_EQ(harness.download<int>(result, 4), (std::vector{11, 10, 13, 12}));
  const Mutation mutations[] = {
      {"[%r2+8]", "[%smem+8]", "not in the block that receives"},
      {"again: mbarrier", "ld.shared.u32 %r3, [%smem]; again: mbarrier",
       "data race"},
      {"[%smem+8], 4", "[%smem+8], 8", "deadlock"}};
  for (auto [part, by, report] : mutations)
    EXPECT_TRUE(
        mentions(harness.run(replace(ptx, part, by), {1, 16, 2}, 4), {report}));
}

TEST(HopperTest, RefusesTensorMapsThatTheHardwareCannotUse) {
  const std::pair<TensorMapSpec, std::string_view> cases[] = {
      {{8, 2, {64, 4}, {128}, {64, 4}, 0}, "base address"},
      {{0, 2, {64, 4}, {136}, {64, 4}, 0}, "stride 136"},
      {{0, 2, {0, 4}, {128}, {64, 4}, 0}, "size 0"},
      {{0, 2, {64, 4}, {128}, {64, 257}, 0}, "box side 257"},
      {{0, 2, {64, 4}, {128}, {12, 4}, 0}, "row of 24 bytes"},
      {{0, 2, {64, 4}, {128}, {64, 4}, 64}, "64-byte swizzle"}};
  for (const auto &[spec, problem] : cases) {
    Result<TensorMap> map = createSimulator()->encodeTensorMap(spec);
    ASSERT_FALSE(map);
    EXPECT_TRUE(mentions(map.error().message, {problem}));
  }
}
