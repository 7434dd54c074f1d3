//===- InstructionTest.cpp - The results of single instructions -----------===//

#include "Harness.h"

#include <cmath>
#include <random>

using namespace tile;
using namespace tile::sim;

namespace {
/// `code` leaves `expected` in %h0, %r0 or %rd0, whichever it names first.
struct Case {
  std::string_view code;
  uint64_t expected;
};
} // namespace

/// Checks the result of lane 5 of a warp.
static void check(std::initializer_list<Case> cases,
                  std::string_view globals = "") {
  for (auto [code, expected] : cases) {
    size_t first =
        std::min({code.find("%h0"), code.find("%r0"), code.find("%rd0")});
    std::string_view store = code[first + 1] == 'h'   ? "b16 [%a], %h0;"
                             : code[first + 2] == '0' ? "b32 [%a], %r0;"
                                                      : "b64 [%a], %rd0;";
    std::string ptx = makeKernel(
        "sm_100a",
        concat(code, "; setp.eq.u32 %p15, %t, 5; @%p15 st.global.", store));
    Harness harness;
    DeviceAddress result = harness.addZeros(8);
    EXPECT_EQ(
        harness.run(replace(ptx, ".visible", concat(globals, " .visible")),
                    {32, 256}),
        "");
    EXPECT_EQ(concat(Hex{harness.download<uint64_t>(result, 1)[0]}),
              concat(Hex{expected}))
        << code;
  }
}

TEST(InstructionTest, Integers) {
  check({{"add.sat.s32 %r0, 0x7ffffff0, 100", 0x7fffffff},
         {"add.s16x2 %r0, 0x0001ffff, 0x00010001", 0x00020000},
         {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 6", 12},
         {"sub.cc.u64 %rd1, 1, 2; subc.u64 %rd0, 9, 4", 4},
         {"mul.hi.s32 %r0, -2, 0x40000000", 0xffffffff},
         {"mul.hi.u64 %rd0, -1, -1", 0xfffffffffffffffe},
         {"mul.wide.s16 %r0, -3, 0x7fff", 0xfffe8003},
         {"mad.wide.u32 %rd0, -1, 2, 3", 0x200000001},
         {"div.s32 %r0, -7, 2", 0xfffffffd},
         {"div.s64 %rd0, 0x8000000000000000, -1", 0x8000000000000000},
         {"rem.s16 %h0, -7, 4", 0xfffd},
         {"rem.u32 %r0, -7, 10", 9},
         {"min.u32 %r0, -1, 3", 3},
         {"max.s16x2 %r0, 0xffff0005, 0x00018000", 0x00010005},
         {"min.relu.s32 %r0, -4, 3", 0},
         {"abs.s16 %h0, 0xfffe", 2},
         {"sad.s32 %r0, -3, 4, 10", 17},
         {"dp4a.s32.u32 %r0, 0x01ff0203, 0x01ff0101, 1000", 751},
         {"dp2a.hi.s32.s32 %r0, 0xffff0002, 0x03040000, 0", 5}});
}

TEST(InstructionTest, Bits) {
  check({{"shl.b32 %r0, 1, 32", 0},
         {"shr.s32 %r0, 0x80000000, 99", 0xffffffff},
         {"shr.u16 %h0, -1, 4", 0x0fff},
         {"shf.l.wrap.b32 %r0, 0xa0000000, 0x0000000b, 36", 0xba},
         {"shf.r.clamp.b32 %r0, 1, 2, 40", 2},
         {"bfe.s32 %r0, 0x00000a00, 8, 4", 0xfffffffa},
         {"bfe.s32 %r0, 0x80000000, 28, 8", 0xfffffff8},
         {"bfe.u64 %rd0, -1, 60, 8", 15},
         {"bfi.b32 %r0, 0xab, 0xffffffff, 4, 4", 0xffffffbf},
         {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x7482", 0x7744ff22},
         {"prmt.b32.b4e %r0, 0x33221100, 0x77665544, 1", 0x66770011},
         {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96", 0x96},
         {"clz.b64 %r0, 1", 63},
         {"popc.b32 %r0, -1", 32},
         {"brev.b32 %r0, 6", 0x60000000},
         {"bfind.s32 %r0, -5", 2},
         {"bfind.shiftamt.u32 %r0, 0", 0xffffffff},
         {"bmsk.clamp.b32 %r0, 4, 40", 0xfffffff0},
         {"szext.wrap.s32 %r0, 0xa, 4", 0xfffffffa},
         {"mov.b32 {_, %h0}, 0x12345678", 0x1234},
         {"mov.b128 %q0, {1, 2}; mov.b128 %q1, %q0; mov.b128 {_, %rd0}, %q1",
          2}});
}

TEST(InstructionTest, Floats) {
  check({{"add.rz.f32 %r0, 0f3f800000, 0fa0000000", 0x3f7fffff},
         {"add.rp.f32 %r0, 0f3f800000, 0f00000001", 0x3f800001},
         {"add.rm.f32 %r0, 0f3f800000, 0fbf800000", 0x80000000},
         {"add.rp.f64 %rd0, 1.0, 1e-300", 0x3ff0000000000001},
         {"add.ftz.f32 %r0, 0f00000001, 0f00000001", 0},
         {"add.sat.f32 %r0, 0.75, 0.75", 0x3f800000},
         {"mul.rz.f32 %r0, 0f7f000000, 4.0", 0x7f7fffff},
         {"sub.f32 %r0, 0f7f800000, 0f7f800000", 0x7fffffff},
         {"fma.rn.f32 %r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x28800000},
         {"add.rn.f16x2 %r0, 0x68007bff, 0x3c004c00", 0x68007c00},
         // The product is a tie, which only the tiny addend breaks.
         {"fma.rn.bf16 %h0, 0x3fc0, 0x3f83, 0x0080", 0x3fc5},
         {"fma.rn.relu.f16 %h0, 0xbc00, 0x3c00, 0", 0},
         {"add.rn.f32x2 %rd0, 0x3f80000040000000, 0x3f80000040000000",
          0x4000000040800000},
         {"sub.rn.f32.f16 %r0, 0x3c00, 4.0", 0xc0400000},
         {"fma.rn.f32.bf16 %r0, 0x4000, 0x4040, 1.0", 0x40e00000},
         {"div.rn.f32 %r0, 1.0, 3.0", 0x3eaaaaab},
         {"div.rz.f32 %r0, 1.0, 3.0", 0x3eaaaaaa},
         {"sqrt.rn.f64 %rd0, 2.0", 0x3ff6a09e667f3bcd},
         {"ex2.approx.ftz.f32 %r0, -130.0", 0},
         {"lg2.approx.f32 %r0, 8.0", 0x40400000},
         {"rsqrt.approx.f32 %r0, 4.0", 0x3f000000},
         {"max.f32 %r0, 0f7fc00000, 1.0", 0x3f800000},
         {"max.NaN.f16 %h0, 0x3c00, 0x7e00", 0x7fff},
         {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
         {"max.f32 %r0, 1.0, 2.0, 4.0", 0x40800000},
         {"copysign.f32 %r0, -1.0, 2.0", 0xc0000000},
         {"neg.bf16x2 %r0, 0x80000001", 0x00008001}});
}

TEST(InstructionTest, Comparisons) {
  check({{"setp.lt.s16 %p0, 0x8000, 1; selp.b32 %r0, 1, 2, %p0", 1},
         {"setp.lt.u16 %p0, 0x8000, 1; selp.b32 %r0, 1, 2, %p0", 2},
         {"setp.ne.f32 %p0, 0f7fc00000, 1.0; selp.b32 %r0, 1, 2, %p0", 2},
         {"setp.geu.f32 %p0, 0f7fc00000, 1.0; selp.b32 %r0, 1, 2, %p0", 1},
         {"setp.gt.f16x2 %p0|%p1, 0x3c000000, 0; selp.b32 %r0, 1, 2, %p1", 1},
         {"setp.eq.and.u32 %p0|%p1, 1, 2, !%first; selp.b32 %r0, 1, 2, %p1", 1},
         {"testp.subnormal.f32 %p0, 0f00000001; selp.b32 %r0, 1, 2, %p0", 1},
         {"set.lt.u32.f32 %r0, 1.0, 2.0", 0xffffffff}});
}

TEST(InstructionTest, Conversions) {
  check({{"cvt.s32.s8 %r0, 0x180", 0xffffff80},
         {"cvt.sat.u8.s32 %h0, 300", 255},
         {"cvt.rni.s32.f32 %r0, 2.5", 2},
         {"cvt.rmi.f32.f32 %r0, -0.5", 0xbf800000},
         {"cvt.rzi.s32.f32 %r0, -3e10", 0x80000000},
         {"cvt.rzi.u64.f64 %rd0, 1e30", ~uint64_t(0)},
         {"cvt.rzi.s32.f32 %r0, 0f7fc00000", 0},
         {"cvt.rn.bf16.s32 %h0, 16842753", 0x4b81},
         {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f000001},
         {"cvt.rz.f64.s64 %rd0, 0x7fffffffffffffff", 0x43dfffffffffffff},
         {"cvt.rn.f16.f32 %h0, 65520.0", 0x7c00},
         {"cvt.rz.f16.f32 %h0, 1e9", 0x7bff},
         {"cvt.rn.f16.f64 %h0, 0d3e60000000000001", 1},
         {"cvt.rn.relu.bf16x2.f32 %r0, 1.0, -1.0", 0x3f800000},
         {"cvt.rna.tf32.f32 %r0, 0f3f801000", 0x3f802000},
         {"cvt.rn.tf32.f32 %r0, 0f3f801000", 0x3f800000},
         {"cvt.rn.satfinite.e4m3x2.f32 %h0, 0f7f800000, -1.0", 0x7eb8},
         {"cvt.rn.satfinite.e5m2x2.f16x2 %h0, 0x7c007e00", 0x7b7f},
         {"cvt.rn.f16x2.e4m3x2 %r0, 0x7e01", 0x5f001800}});
}

TEST(InstructionTest, Collectives) {
  check(
      {{"shfl.sync.bfly.b32 %r0, %t, 3, 31, -1", 6},
       {"shfl.sync.up.b32 %r0, %t, 2, 0x1c00, -1", 5},
       {"shfl.sync.down.b32 %r0|%p0, %t, 2, 0x1c1f, -1", 7},
       {"shfl.sync.idx.b32 %r0, %t, 10, 0x181f, -1", 2},
       {"vote.sync.ballot.b32 %r0, !%first, -1", 0xfffffffe},
       {"vote.sync.any.pred %p0, %first, -1; selp.b32 %r0, 1, 2, %p0", 1},
       {"redux.sync.add.u32 %r0, %t, -1", 496},
       {"shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1", 0xf0},
       {"bar.red.popc.u32 %r0, 0, !%first", 31},
       // The lanes meet at the shuffle, although one path lies behind it.
       {"mov.b32 %r1, 0; @%first bra far; back: "
        "shfl.sync.idx.b32 %r0, %r1, 0, 31, -1; bra end; "
        "far: mov.b32 %r1, 9; bra back; end:",
        9},
       {"and.b32 %r0, %t, 1; list: .branchtargets even, odd; brx.idx %r0, list;"
        "odd: add.u32 %r0, %r0, 10; even: add.u32 %r0, %r0, 100",
        111}});
}

TEST(InstructionTest, Memory) {
  check(
      {{"ld.const.s8 %r0, [table+2]", 0xfffffffd},
       {"mov.u64 %rd1, words+4; ld.global.nc.L2::128B.b32 %r0, [%rd1]", 0},
       {".local .align 8 .b8 depot[16]; mov.u64 %rd1, depot;"
        "cvta.local.u64 %rd2, %rd1; st.v2.b32 [%rd2+8], {1, %t};"
        "ld.local.b64 %rd0, [%rd1+8]",
        0x500000001},
       {"atom.global.add.u32 %r0, [words], 2", 17},
       {"red.global.max.s32 [words], %t; bar.sync 0; ld.b32 %r0, [words]", 31},
       {"atom.global.cas.b32 %r1, [words], %t, 99; bar.sync 0;"
        "ld.b32 %r0, [words]",
        99},
       {"red.global.add.noftz.f16x2 [words+4], 0x3c004000; bar.sync 0;"
        "ld.b32 %r0, [words+4]",
        0x50005400},
       {"{ .reg .b32 %t; mov.b32 %t, 3; mov.b32 %r0, %t; } add.u32 %r0, %r0, "
        "%t",
        8},
       {"mad.lo.u32 %r1, %t, 4, %smem; mad.lo.u32 %r2, %t, 0x20002, 0x10000;"
        "st.shared.b32 [%r1], %r2; bar.warp.sync -1; mad.lo.u32 %r1, %t, 16, "
        "%smem;"
        "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r0}, [%r1]",
        (3 * 8 + 1) << 16 | (2 * 8 + 1)}},
      ".const .b8 table[3] = {1, 2, 253}; .global .u32 words[2] = {7};");
}

TEST(InstructionTest, RoundsToF32AsTheHostDoes) {
  std::mt19937_64 generator(1); // NOLINT(bugprone-random-generator-seed)
  for (unsigned i = 0; i < 100'000; ++i) {
    // Ties need trailing zeros.
    uint64_t bits = generator() << i % 40;
    double value = std::ldexp(double(int64_t(bits) >> 11), int(i % 330) - 230);
    ASSERT_EQ(encodeFloat(Kind::F32, value), floatBits(float(value))) << value;
    ASSERT_EQ(encodeInteger(Kind::F32, false, bits, Rounding::NearestEven),
              floatBits(float(bits)));
  }
}

TEST(InstructionTest, RoundsBetweenEveryTwoNeighboursOfTheNarrowTypes) {
  for (Type type :
       {f16Type, bf16Type, Type{Kind::E4M3, 8}, Type{Kind::E5M2, 8}}) {
    for (uint64_t low = 0; std::isfinite(decodeNumber(type, low + 1)); ++low) {
      double middle =
          (decodeNumber(type, low) + decodeNumber(type, low + 1)) / 2;
      ASSERT_EQ(encodeFloat(type.kind, middle), low + low % 2);
      ASSERT_EQ(encodeFloat(type.kind, std::nextafter(middle, 0)), low);
      ASSERT_EQ(encodeFloat(type.kind, middle, Rounding::Up), low + 1);
      ASSERT_EQ(encodeFloat(type.kind, middle, Rounding::Zero), low);
    }
  }
}
