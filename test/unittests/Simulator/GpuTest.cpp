//===- GpuTest.cpp - The simulator against a GPU, bit for bit -------------===//

#include "Harness.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace tile;
using namespace tile::sim;

namespace {
class GpuTest : public testing::Test {
protected:
  void SetUp() override {
    if (!getHopper())
      GTEST_SKIP() << "there is no Hopper GPU";
  }
};

/// `code` computes %h0, %r0 or %rd0 from the same registers numbered 1 to 3.
struct Scalar {
  std::string code;
  Type input, result;
};
} // namespace

/// Runs `ptx` on `contents`, which it updates in place.
static std::vector<uint64_t> run(Harness &&harness, const std::string &ptx,
                                 const Bytes &contents, BlockShape block,
                                 uint32_t blocks = 1) {
  DeviceAddress buffer = harness.addBuffer(contents);
  EXPECT_EQ(harness.run(ptx, block, blocks), "");
  return harness.download<uint64_t>(buffer, contents.size() / 8);
}

static std::string getRegister(Type type, unsigned number) {
  unsigned bytes = type.getBytes();
  return concat(bytes <= 2 ? "%h" : bytes == 4 ? "%r" : "%rd", number);
}

static Scalar makeScalar(std::string_view opcode, std::string_view input,
                         unsigned operands, std::string_view result = "") {
  Scalar scalar{concat(opcode, result.empty() ? "" : ".", result, ".", input),
                parseType(input).value_or(Type{})};
  scalar.result = parseType(result).value_or(scalar.input);
  scalar.code += " " + getRegister(scalar.result, 0);
  for (unsigned i = 1; i <= operands; ++i)
    scalar.code += ", " + getRegister(scalar.input, i);
  return scalar;
}

static std::vector<Scalar> listScalars() {
  std::vector<Scalar> list;
  for (const char *type : {"s16", "u16", "s32", "u32", "s64", "u64"})
    for (const char *opcode : {"mul.hi", "min"})
      list.push_back(makeScalar(opcode, type, 2));
  for (const char *opcode : {"prmt", "shf.l.wrap", "shf.r.clamp"})
    list.push_back(makeScalar(opcode, "b32", 3));
  list.push_back(makeScalar("bfe", "s32", 3));
  list.push_back(makeScalar("dp4a", "u32", 3, "s32"));
  for (std::string mode : {".rn", ".rz", ".rm", ".rp"}) {
    for (const char *type : {"f32", "f64"}) {
      list.push_back(makeScalar("add" + mode, type, 2));
      list.push_back(makeScalar("fma" + mode, type, 3));
      list.push_back(makeScalar("div" + mode, type, 2));
      list.push_back(makeScalar("sqrt" + mode, type, 1));
      list.push_back(makeScalar("cvt" + mode, type, 1, "f16"));
      list.push_back(makeScalar("cvt" + mode, "s64", 1, type));
      list.push_back(makeScalar("cvt" + mode + "i", type, 1, "s32"));
    }
  }
  for (const char *type : {"f16", "bf16", "f32"}) {
    list.push_back(makeScalar("fma.rn", type, 3));
    list.push_back(makeScalar("max", type, 2));
    list.push_back(makeScalar("min.NaN", type, 2));
  }
  list.push_back(makeScalar("cvt.rn", "f32", 1, "bf16"));
  list.push_back(makeScalar("cvt.rn", "s32", 1, "bf16"));
  list.push_back(makeScalar("cvt.rn", "f32", 1, "tf32"));
  list.push_back(makeScalar("cvt.rn.satfinite", "f32", 2, "e4m3x2"));
  list.push_back(makeScalar("cvt.rn.satfinite", "f32", 2, "e5m2x2"));
  return list;
}

/// Four words a thread: any bits, or a float of ordinary size, or an edge.
static Bytes makeInputs(Type type, unsigned threads) {
  constexpr double edges[] = {0.0, -0.0, 1, -1, 0.5, INFINITY, -INFINITY, NAN};
  std::mt19937_64 generator(type.bits);
  std::vector<uint64_t> words(size_t(4) * threads);
  for (uint64_t &word : words) {
    word = generator();
    unsigned choice = generator() % 4;
    if (type.isFloat() && choice)
      word =
          encodeFloat(type.kind, choice == 1 ? edges[word % 8]
                                             : std::ldexp(double(int64_t(word)),
                                                          int(word % 24) - 75));
    else if (choice == 1)
      word %= 40;
  }
  auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

TEST_F(GpuTest, ScalarInstructionsAgree) {
  constexpr unsigned threads = 256, blocks = 8;
  for (const auto &[code, input, result] : listScalars()) {
    std::string body =
        "mad.lo.u32 %r9, %block, 256, %t; mad.wide.u32 %a, %r9, 32, %a;";
    for (unsigned i = 1; i <= 3; ++i)
      body += concat("ld.global.b", input.bits, " ", getRegister(input, i),
                     ", [%a+", 8 * i, "];");
    std::string ptx = makeKernel(
        "sm_90a", concat(body, code, "; st.global.b", result.getBytes() * 8,
                         " [%a], ", getRegister(result, 0), ";"));
    Bytes inputs = makeInputs(input, threads * blocks);
    std::vector<uint64_t> real =
        run(Harness(getHopper()), ptx, inputs, {threads}, blocks);
    std::vector<uint64_t> simulated =
        run(Harness(), ptx, inputs, {threads}, blocks);
    for (size_t i = 0; i < real.size(); i += 4) {
      // The ISA leaves the payload of a NaN open.
      bool areNaNs = result.isFloat() && result.count == 1 &&
                     std::isnan(decodeNumber(result, real[i])) &&
                     std::isnan(decodeNumber(result, simulated[i]));
      if (real[i] == simulated[i] || areNaNs)
        continue;
      ADD_FAILURE() << concat(code, " of ", Hex{real[i + 1]}, ", ",
                              Hex{real[i + 2]}, ", ", Hex{real[i + 3]},
                              " gives ", Hex{real[i]}, ", but the simulator ",
                              Hex{simulated[i]});
      break;
    }
  }
}

/// Gives each thread of a warpgroup its `inputs` in %r0 to %r7, fills shared
/// memory with them too, and compares what `code` leaves in %r8 to %r15.
static void compareProduct(const Bytes &inputs, std::string_view code,
                           std::string_view target = "sm_90a") {
  std::string body = R"(
    mad.wide.u32 %a, %t, 32, %a; mad.lo.u32 %r20, %t, 32, %smem;
    ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%a];
    ld.global.v4.b32 {%r4, %r5, %r6, %r7}, [%a+16];)";
  for (unsigned at = 0; at < 16384; at += 4096)
    body += concat("st.shared.v4.b32 [%r20+", at, "], {%r", at / 4096,
                   ", %r5, %r6, %r7};", "st.shared.v4.b32 [%r20+", at + 16,
                   "], {%r4, %r3, %r2, %r1};");
  for (unsigned i = 8; i < 16; ++i)
    body += concat("mov.b32 %r", i, ", 0;");
  std::string ptx = makeKernel(target, concat(body, code, R"(
    st.global.v4.b32 [%a], {%r8, %r9, %r10, %r11};
    st.global.v4.b32 [%a+16], {%r12, %r13, %r14, %r15};)"));
  std::vector<uint64_t> real =
      run(Harness(getHopper()), ptx, inputs, {128, 16384});
  std::vector<uint64_t> simulated = run(Harness(), ptx, inputs, {128, 16384});
  auto [first, second] = std::ranges::mismatch(real, simulated);
  EXPECT_TRUE(first == real.end())
      << std::hex << *first << " is simulated as " << *second << " in " << code;
}

/// The same on small integers of that type.
static void compareProduct(std::string_view input, std::string_view code,
                           std::string_view target = "sm_90a") {
  Type type = parseType(input).value_or(Type{});
  compareProduct(Matrix::random(128, 256 / type.bits, 1).encode(type), code,
                 target);
}

constexpr std::string_view fourSums = "{%r8, %r9, %r10, %r11}";
constexpr std::string_view eightSums =
    "{%r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15}";
constexpr std::string_view fourInputs = "{%r0, %r1, %r2, %r3}";

TEST_F(GpuTest, MmaAgrees) {
  auto compare = [](std::string_view shape, std::string_view input,
                    std::string_view sum, std::string_view d,
                    std::string_view a, std::string_view b) {
    compareProduct(input,
                   concat("mma.sync.aligned.", shape, ".", sum, ".", input, ".",
                          input, ".", sum, " ", d, ", ", a, ", ", b, ", ", d,
                          ";"),
                   shape.starts_with("m8n8k4") ? "sm_70" : "sm_90a");
  };
  for (const char *shape : {"m8n8k4.row.col", "m8n8k4.col.row"}) {
    compare(shape, "f16", "f32", eightSums, "{%r0, %r1}", "{%r4, %r5}");
    compare(shape, "f16", "f16", fourSums, "{%r0, %r1}", "{%r4, %r5}");
  }
  compare("m8n8k16.row.col", "s8", "s32", "{%r8, %r9}", "{%r0}", "{%r4}");
  compare("m16n8k8.row.col", "f16", "f32", fourSums, "{%r0, %r1}", "{%r4}");
  compare("m16n8k8.row.col", "tf32", "f32", fourSums, fourInputs, "{%r4, %r5}");
  compare("m16n8k16.row.col", "bf16", "f32", fourSums, fourInputs,
          "{%r4, %r5}");
  compare("m16n8k16.row.col", "f16", "f16", "{%r8, %r9}", fourInputs,
          "{%r4, %r5}");
  compare("m16n8k32.row.col", "s8", "s32", fourSums, fourInputs, "{%r4, %r5}");
  compare("m16n8k32.row.col", "e4m3", "f32", fourSums, fourInputs,
          "{%r4, %r5}");
}

/// Random bits have every exponent, so nearly all sums are cut. Narrower masks
/// give terms of like size, and of one sign.
TEST_F(GpuTest, Fp8SumsAreTruncatedAlike) {
  for (const char *types : {"f32.e4m3.e4m3", "f32.e5m2.e5m2", "f32.e4m3.e5m2",
                            "f16.e4m3.e4m3", "f16.e5m2.e4m3"})
    for (unsigned mask : {0xff, 0xfb, 0xbf, 0x3f, 0x8f, 0x83}) {
      std::mt19937 random(mask);
      Bytes inputs(size_t{128} * 32);
      for (std::byte &input : inputs)
        input = std::byte(random() & mask);
      std::string code =
          "bfe.u32 %r20, %smem, 4, 14; cvt.u64.u32 %rd0, %r20;"
          "or.b64 %rd0, %rd0, 0x4000800000; fence.proxy.async; bar.sync 0;"
          "wgmma.fence.sync.aligned;";
      // Later products meet a sum that is larger than their terms.
      for (unsigned offset = 0; offset < 512; offset += 32)
        code += concat("add.u64 %rd1, %rd0, ", offset,
                       "; wgmma.mma_async.sync.aligned.m64n",
                       types[1] == '3' ? 16 : 32, "k32.", types, " ", eightSums,
                       ", ", fourInputs, ", %rd1, 1, 1, 1;");
      compareProduct(inputs, code + "wgmma.commit_group.sync.aligned;"
                                    "wgmma.wait_group.sync.aligned 0;");
    }
}

TEST_F(GpuTest, WgmmaAgrees) {
  for (uint64_t swizzle = 0; swizzle < 4; ++swizzle) {
    auto compare = [&](std::string_view input, std::string_view shapeAndSum,
                       std::string_view a, std::string_view options) {
      // The leading offset is 2048 bytes, and the stride 1024.
      compareProduct(
          input,
          concat(
              "bfe.u32 %r20, %smem, 4, 14; cvt.u64.u32 %rd0, %r20;"
              "or.b64 %rd0, %rd0, ",
              Hex{swizzle << 62 | 0x40'0080'0000},
              "; add.u64 %rd1, %rd0, 256; fence.proxy.async; bar.sync 0;"
              "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16",
              shapeAndSum, ".", input, ".", input, " ", eightSums, ", ", a,
              ", %rd1, 1", options,
              "; wgmma.commit_group.sync.aligned;"
              "wgmma.wait_group.sync.aligned 0;"));
    };
    compare("f16", "k16.f32", "%rd0", ", 1, 1, 0, 0");
    compare("bf16", "k16.f32", "%rd0", ", -1, 1, 1, 1");
    compare("f16", "k16.f32", fourInputs, ", 1, 1, 1");
    compare("tf32", "k8.f32", fourInputs, ", 1, 1");
    compare("e5m2", "k32.f32", "%rd0", ", 1, 1");
    compare("s8", "k32.s32", fourInputs, "");
  }
}
