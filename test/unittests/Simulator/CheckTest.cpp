//===- CheckTest.cpp - Races, bounds, barriers and bad input --------------===//

#include "Harness.h"

using namespace tile;
using namespace tile::sim;

/// Runs `body` in blocks of 64 threads, with 1024 bytes of shared memory and of
/// global memory. %r0 and %rd0 point at the thread's own word of each, and %r1
/// at the shared word of a thread in the other warp.
static std::string run(std::string_view body, uint32_t blocks = 1,
                       SimulatorOptions options = {}) {
  Harness harness(std::move(options));
  harness.addZeros(1024);
  return harness.run(makeKernel("sm_80", concat(R"(
    mad.lo.u32 %r0, %t, 4, %smem; xor.b32 %r1, %r0, 128;
    mad.lo.u32 %r2, %block, 64, %t; mad.wide.u32 %rd0, %r2, 4, %a;
  )",
                                                body)),
                     {64, 1024}, blocks);
}

/// `body` is correct, and none of its mutations is.
static void checkMutations(const std::string &body,
                           std::initializer_list<Mutation> mutations,
                           uint32_t blocks = 1) {
  EXPECT_EQ(run(body, blocks), "");
  for (auto [part, by, report] : mutations)
    EXPECT_TRUE(mentions(run(replace(body, part, by), blocks), {report}))
        << part << " -> " << by;
}

TEST(CheckTest, BarriersOrderSharedMemory) {
  checkMutations(
      R"(
    st.shared.b32 [%r0], %t; bar.sync 0;
    ld.shared.b32 %r3, [%r1]; barrier.sync 1, 64;
    st.shared.b8 [%r0+1], %t;)",
      {{"bar.sync 0;", "", "data race"},
       {"bar.sync 0;", "bar.warp.sync -1;", "data race"},
       {"barrier.sync 1, 64;", "", "data race"},
       {"barrier.sync 1, 64;", "barrier.sync 1, 32;", "data race"},
       {"barrier.sync 1, 64;", "barrier.sync 1, 96;", "64 of 96 threads"},
       {"barrier.sync 1, 64;", "barrier.sync %warp, 64;", "deadlock"},
       {"bar.sync 0;", "@%first bar.sync 0;", "divergent barrier"},
       {"bar.sync 0;", "@%first ret; bar.sync 0;", "exited without it"},
       {"st.shared.b32", "st.shared.b16", "uninitialised"},
       {"[%r1]", "[%r1+2]", "misaligned"},
       {"[%r1]", "[%r1+772]", "4 bytes at byte 1024, but the block has 1024"},
       {"[%r0], %t", "[%r0+-4], %t", "out-of-bounds"}});
}

TEST(CheckTest, SharingAWarpOrdersNothing) {
  checkMutations(
      R"(
    st.shared.b32 [%r0], %t; bar.warp.sync -1;
    xor.b32 %r3, %r0, 64; ld.shared.b32 %r3, [%r3];)",
      {{"bar.warp.sync -1;", "", "data race"},
       {"bar.warp.sync -1;", "shfl.sync.bfly.b32 %r3, %t, 16, 31, -1;",
        "data race"},
       {"bar.warp.sync -1;",
        "and.b32 %r3, %t, 16; shl.b32 %r3, 0xffff, %r3; bar.warp.sync %r3;",
        "data race"}});
}

TEST(CheckTest, AWriteMustFollowEveryReader) {
  checkMutations(R"(
    @%first st.shared.b32 [%smem], 1; bar.sync 0;
    ld.shared.b32 %r3, [%smem];
    setp.eq.u32 %p0, %warp, 0;
    @%p0 bar.arrive 1, 64; @!%p0 bar.sync 1, 64;
    setp.eq.u32 %p1, %t, 63; @%p1 st.shared.b32 [%smem], 2;)",
                 {{"%t, 63", "%t, 31", "data race"},
                  {"setp.eq.u32 %p1",
                   "@%first ld.shared.b8 %r3, [%smem+3]; setp.eq.u32 %p1",
                   "read by thread 0"}});
}

TEST(CheckTest, CopiesAreInFlightUntilWaitedFor) {
  checkMutations(
      R"(
    cp.async.ca.shared.global [%r0], [%rd0], 4; cp.async.commit_group;
    cp.async.ca.shared.global [%r0+256], [%rd0], 4, 2; cp.async.commit_group;
    cp.async.wait_group 1; ld.shared.b32 %r3, [%r0];
    bar.sync 0; ld.shared.b32 %r3, [%r1];
    cp.async.wait_all; st.global.b32 [%rd0], 0;)",
      {{"wait_group 1", "wait_group 2", "may still be in flight"},
       {"4; cp.async.commit_group;", "4;", "may still be in flight"},
       {"bar.sync 0;", "", "data race"},
       {"cp.async.wait_group 1; ld.shared.b32 %r3, [%r0];\n    bar.sync 0;",
        "bar.sync 0; cp.async.wait_group 0;", "may still be in flight"},
       {"[%r1]", "[%r1+256]", "may still be in flight"},
       {"[%r0+256]", "[%r0]", "may still be in flight"},
       {"cp.async.wait_all;", "", "global allocation"},
       {"4, 2;", "4, 5;", "reads 5 bytes"},
       {"[%rd0], 4;", "[%rd0], 2;", "the size must be"}});
}

TEST(CheckTest, AnMbarrierCanWaitForCopies) {
  checkMutations(R"(
    @%first mbarrier.init.shared.b64 [%smem+512], 64; bar.sync 0;
    cp.async.ca.shared.global [%r0], [%rd0], 4;
    cp.async.mbarrier.arrive.noinc.shared.b64 [%smem+512];
    again: mbarrier.test_wait.parity.shared.b64 %p0, [%smem+512], 0; @!%p0 bra again;
    ld.shared.b32 %r3, [%r1];)",
                 {{"bar.sync 0;", "", "before its initialisation is visible"},
                  {".noinc", "", "deadlock"},
                  {"cp.async.mbarrier.arrive.noinc.shared.b64",
                   "mbarrier.arrive.shared.b64 _,", "may still be in flight"}});
}

TEST(CheckTest, AWaitMustNotFallTwoPhasesBehind) {
  // On this schedule the waits do keep up, even without the barrier.
  checkMutations(R"(
    @%first mbarrier.init.shared.b64 [%smem], 1;
    @%first mbarrier.arrive.shared.b64 _, [%smem];
    bar.sync 0;
    again: mbarrier.test_wait.parity.shared.b64 %p0, [%smem], 0; @!%p0 bra again;
    bar.sync 1;
    @%first mbarrier.arrive.shared.b64 _, [%smem];)",
                 {{"bar.sync 1;", "", "two phases behind"}});
}

TEST(CheckTest, AFailedPeekAtAnMbarrierIsNoDeadlock) {
  EXPECT_EQ(run(R"(
    @!%first ret;
    mbarrier.init.shared.b64 [%smem], 1;
    mbarrier.test_wait.parity.shared.b64 %p0, [%smem], 0; @%p0 trap;)"),
            "");
}

TEST(CheckTest, BlocksShareGlobalMemoryOnlyToReadOrAtomically) {
  checkMutations(
      R"(
    ld.global.b32 %r3, [%a+1020]; st.global.b32 [%rd0], %t;
    red.global.add.u32 [%a+1016], 1;)",
      {{"st.global.b32 [%rd0], %t;", "@%first st.global.b32 [%a], 1;",
        "data race between blocks on byte 0"},
       {"[%a+1020]", "[%a+1016]", "data race"},
       {"ld.global.b32 %r3, [%a+1020];",
        "@%first ld.global.b8 %r3, [%rd0+257];", "data race between blocks"},
       {"[%a+1020]", "[%a+1024]", "byte 1024 of the global allocation of 1024"},
       {"[%a+1020]", "[%a+-4]", "byte -4"},
       {"[%a+1020]", "[0]", "in no allocation"}},
      3);
}

TEST(CheckTest, ReleaseAndAcquireOrderBlocks) {
  checkMutations(R"(
    st.global.b32 [%rd0], %t; bar.sync 0;
    @!%first ret;
    setp.eq.u32 %p0, %block, 0;
    @!%p0 membar.gl; @!%p0 red.global.add.u32 [%a+1020], 1; @!%p0 ret;
    spin: ld.acquire.gpu.global.u32 %r3, [%a+1020];
    setp.ne.u32 %p1, %r3, 2; @%p1 bra spin;
    ld.global.b32 %r3, [%a+700];)",
                 {{"@!%p0 membar.gl;", "", "data race"},
                  {"ld.acquire", "ld.relaxed", "data race"},
                  {"bar.sync 0;", "", "data race"}},
                 3);
}

TEST(CheckTest, AReadOnlyLoadMayNotSeeTheLaunchsWrites) {
  checkMutations("st.global.b32 [%rd0], %t; ld.global.nc.b32 %r3, [%rd0+256];",
                 {{"[%rd0+256]", "[%rd0]", "ld.global.nc"}});
}

TEST(CheckTest, AReportNamesBothAccessesAndTheirSource) {
  Harness harness;
  EXPECT_EQ(
      harness.run(R"(.version 7.0
    .target sm_75
    .entry race() {
      .reg .b32 r; .shared .b32 word;
      .loc 1 7 3
      st.shared.b32 [word], 1;
    }
    .file 1 "matmul.mlir"
    .section .debug_info { .b8 1 })",
                  {2}),
      "in kernel 'race': data race on byte 0 of the shared memory of block "
      "(0, 0, 0)\n"
      "  write by thread 0 of block (0, 0, 0): 'st.shared.b32' at "
      "test.ptx:6 (matmul.mlir:7:3)\n"
      "  write by thread 1 of block (0, 0, 0): 'st.shared.b32' at "
      "test.ptx:6 (matmul.mlir:7:3)\n"
      "  no barrier, or release and acquire, orders the two accesses");
  EXPECT_TRUE(mentions(run(R"(
    .loc 1 9 1
    .loc 1 2 5, function_name $L__name, inlined_at 1 9 1
    trap; } .file 1 "dir" "k.mlir" .entry other() {)"),
                       {"(dir/k.mlir:2:5, from dir/k.mlir:9:1)"}));
}

TEST(CheckTest, RacesCanBeIgnored) {
  EXPECT_EQ(run("st.shared.b32 [%smem], 0;", 1, {.checkRaces = false}), "");
}

TEST(CheckTest, AnEndlessLoopMeetsTheStepLimit) {
  std::string_view loop =
      "loop: add.u32 %t, %t, 1; setp.lt.u32 %p0, %t, 10000; @%p0 bra loop;";
  EXPECT_TRUE(mentions(run(loop, 1, {.stepLimit = 10'000}), {"step limit"}));
  EXPECT_EQ(run(loop, 1, {.stepLimit = 100'000}), "");
}

TEST(CheckTest, BadTextGetsALocatedError) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"frobnicate.b32 %r0;", "unknown instruction 'frobnicate.b32'"},
      {"add.wat.s32 %r0, %r0, 1;", "modifier '.wat'"},
      {"elect.sync _|%p0, -1;", "'elect.sync' needs sm_90 or later"},
      {"add.rn.bf16 %h0, %h0, %h0;", "needs sm_90"},
      {"cvt.rn.satfinite.e4m3x2.f32 %h0, %f0, %f0;", "needs sm_89"},
      {"add.s32 %r0, %r0;", "too few operands"},
      {"add.s32 %r0, %r0, 1, 2;", "too many operands"},
      {"add.s32 %r0, %r256, 1;", "'%r256' is not declared"},
      {"add.s64 %rd0, %r0, 1;", "a register of 64 bits"},
      {"add.s32 %p0, %r0, 1;", "a data register"},
      {"@%r0 ret;", "not a declared predicate"},
      {"{ inner: } bra inner;", "'inner' is not defined"},
      {"mov.b32 %r0, 0xg;", "not a valid number"},
      {"ld.shared.v4.b32 {%r0, %r1}, [%r0];", "4 registers"},
      {"mma.sync.aligned.m16n8k12.row.col.f32.f16.f16.f32;", "no such shape"},
      {"mov.b32 %r0, 1", "expected ';'"},
      {"\x01", "unexpected byte"}};
  for (auto [body, error] : cases)
    EXPECT_TRUE(mentions(run(body), {"test.ptx:", ": error: ", error}));
  EXPECT_TRUE(mentions(run(std::string(100'000, '{')), {"nested too deeply"}));
}

TEST(CheckTest, RefusesLaunchesThatTheHardwareWould) {
  Harness harness;
  std::string ptx = makeKernel("sm_75", "", "", ".maxntid 64");
  EXPECT_TRUE(mentions(harness.run(ptx, {64}), {"takes 1 parameters, not 0"}));
  harness.addPointer(0);
  EXPECT_TRUE(mentions(harness.run(ptx, {65}), {"1 to 64 threads"}));
  EXPECT_TRUE(mentions(harness.run(ptx, {64, 65537}), {"sm_75 has 65536"}));
  EXPECT_TRUE(mentions(harness.run(ptx, {64, 0, 2}, 2), {"no clusters"}));
  EXPECT_TRUE(mentions(harness.run(ptx, {64}, 0), {"the grid (0, 1, 1)"}));
}

TEST(CheckTest, AHugeAllocationCostsOnlyWhatIsTouched) {
  Harness harness;
  Result<DeviceAddress> address = harness.device->allocate(size_t(40) << 30);
  ASSERT_TRUE(address);
  harness.addPointer(*address);
  ASSERT_EQ(harness.run(makeKernel("sm_70", R"(
    mad.wide.u32 %a, %t, 1000000000, %a; st.global.b32 [%a], %t;)"),
                        {32}),
            "");
  EXPECT_EQ(harness.download<int>(*address + 31'000'000'000, 1)[0], 31);
}

TEST(CheckTest, CountsTrafficAndBankConflicts) {
  Harness harness;
  harness.addZeros(16);
  ASSERT_EQ(harness.run(makeKernel("sm_80", R"(
    ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%a];
    mad.lo.u32 %r4, %t, 16, %smem;
    st.shared.v4.b32 [%r4], {%r0, %r1, %r2, %r3};
    bar.sync 0;
    ld.shared.b32 %r0, [%smem];
    ld.shared.b32 %r0, [%r4];)"),
                        {32, 512}, 2),
            "");
  const SimulatorCounters &counters = harness.simulator->getCounters();
  EXPECT_EQ(counters.globalLoads.bytes, 1024u);
  EXPECT_EQ(counters.sharedStores.accessesByWidth[4], 64u);
  EXPECT_EQ(counters.sharedLoads.accessesByWidth[2], 128u);
  EXPECT_EQ(counters.bankConflicts, 2 * 3u);
  EXPECT_EQ(counters.barriers, 2u);
  EXPECT_TRUE(mentions(counters.format(), {"bank conflicts", " 6\n"}));
}
