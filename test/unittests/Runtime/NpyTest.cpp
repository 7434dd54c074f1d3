//===- NpyTest.cpp - NumPy's array files ----------------------------------===//

#include "tile/Runtime/Npy.h"

#include "../Expect.h"
#include "Values.h"

#include <cmath>

using namespace tile;
using namespace std::string_literals;
using enum ElementType;

static std::string makeNpy(char version, const std::string &header,
                           const std::string &data) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

TEST(Npy, ReadsEveryVersionAndOrder) {
  for (char version : {1, 2, 3}) {
    Array array = take(parseNpy(makeNpy(
        version, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n",
        "\0\1\0\4\0\2\0\5\1\0\xff\xfa"s)));
    EXPECT_TRUE(array.isRowMajor());
    EXPECT_EQ(array.getShape(), (std::vector<int64_t>{2, 3}));
    EXPECT_EQ(getValues(array), (Values{1, 2, 256, 4, 5, -6}));
  }
}

TEST(Npy, ReadsUnsignedIntegersEitherWay) {
  std::string file = makeNpy(1, R"({"shape":(1L,),"descr":"|u1"})", "\xc8");
  EXPECT_EQ(getValues(take(parseNpy(file))), Values{200});
  EXPECT_EQ(take(parseNpy(file, UnsignedIntegers::KeepBits)).getType(), I8);
}

TEST(Npy, WritesWhatItReads) {
  for (ElementType type : {I1, I8, I16, I32, I64, E4M3, F16, BF16, F32, F64}) {
    for (const std::vector<int64_t> &shape :
         {std::vector<int64_t>{}, {5}, {0, 2}, {2, 3, 4}}) {
      Array array = take(Array::create(type, shape));
      array.fillRandom(1);
      std::string file = take(formatNpy(array));
      Array read = take(parseNpy(file));
      EXPECT_EQ(read.getType(), type == E4M3 || type == BF16 ? F32 : type);
      EXPECT_EQ(read.getShape(), shape);
      EXPECT_EQ(getValues(read), getValues(array));
      EXPECT_EQ((file.size() - read.getStorage().size()) % 64, 0U);
    }
  }
}

TEST(Npy, RefusesDamagedFiles) {
  auto parse = [](const std::string &header) {
    return parseNpy(makeNpy(1, header, "12345678"));
  };
  EXPECT_TRUE(failsWith(parseNpy("text"), "not a .npy file"));
  EXPECT_TRUE(failsWith(parseNpy(makeNpy(4, "", "")), "version is 4"));
  EXPECT_TRUE(failsWith(parse("{'descr':'<c8','shape':(1,)}"), "'<c8' is not"));
  EXPECT_TRUE(failsWith(parse("{'descr':[('a','<f4')]}"), "records"));
  EXPECT_TRUE(failsWith(parse("{'descr':'<f4','shape':(-1,)}"), "malformed"));
  EXPECT_TRUE(failsWith(
      parse("{'descr':'<f4','shape':(4294967296,4294967296)}"), "cut short"));

  std::string file = take(formatNpy(take(Array::create(F32, {2, 2}))));
  for (size_t length = 0; length < file.size(); ++length)
    EXPECT_FALSE(parseNpy(file.substr(0, length))) << length;
}

/// A file of one axis, whose elements have the bytes of `values`.
template <typename T>
static std::string save(const std::string &description,
                        const std::vector<T> &values) {
  return makeNpy(1,
                 "{'descr': '" + description + "', 'shape': (" +
                     std::to_string(values.size()) + ",)}",
                 {reinterpret_cast<const char *>(values.data()),
                  values.size() * sizeof(T)});
}

static Values read(const std::string &file, ElementType type,
                   bool keepsBits = false) {
  return getValues(take(parseNpyAs(file, type, keepsBits)));
}

TEST(Npy, RefusesToChangeAnInteger) {
  EXPECT_TRUE(
      failsWith(parseNpyAs(save<int64_t>("<i8", {1, (1LL << 32) + 5}), I32),
                "its element [1] is 4294967301, which i32 cannot hold"));
  struct Range {
    ElementType type;
    int64_t least, most;
  };
  for (auto [type, least, most] : {Range{I1, 0, 1},
                                   {I4, -8, 7},
                                   {I8, -128, 127},
                                   {I16, INT16_MIN, INT16_MAX},
                                   {I32, INT32_MIN, INT32_MAX}}) {
    const Values ends = {double(least), double(most)};
    EXPECT_EQ(read(save<int64_t>("<i8", {least, most}), type), ends);
    EXPECT_EQ(read(save("<f8", ends), type), ends);
    EXPECT_EQ(read(save<int64_t>("<u8", {most}), type), Values{ends[1]});
    for (int64_t outside : {least - 1, most + 1}) {
      EXPECT_FALSE(parseNpyAs(save<int64_t>("<i8", {outside}), type));
      EXPECT_FALSE(parseNpyAs(save<int64_t>("<u8", {outside}), type));
      EXPECT_FALSE(parseNpyAs(save<double>("<f8", {double(outside)}), type));
    }
  }
  EXPECT_EQ(read(save<double>("<f8", {2.75, -128.5, -0x1p63}), I64),
            (Values{2, -128, -0x1p63}));
  for (double value : Values{0x1p63, NAN, -INFINITY})
    EXPECT_FALSE(parseNpyAs(save<double>("<f8", {value}), I64)) << value;
}

TEST(Npy, RoundsButRefusesToOverflow) {
  struct Limit {
    ElementType type;
    /// The second is the least whole number that rounds to more than the first.
    double largest, beyond;
  };
  for (auto [type, largest, beyond] :
       {Limit{E4M3, 448, 465}, {E5M2, 57344, 61440}, {F16, 65504, 65520}}) {
    EXPECT_EQ(read(save<double>("<f8", {beyond - 1, 1 - beyond, 1e-30}), type),
              (Values{largest, -largest, 0}));
    EXPECT_EQ(read(save<int32_t>("<i4", {int32_t(beyond) - 1}), type),
              Values{largest});
    for (double value : {beyond, -beyond, 1e300})
      EXPECT_FALSE(parseNpyAs(save<double>("<f8", {value}), type)) << value;
    EXPECT_FALSE(parseNpyAs(save<int32_t>("<i4", {int32_t(beyond)}), type));
  }
  EXPECT_FALSE(parseNpyAs(save<float>("<f4", {3.4e38F}), BF16));
  EXPECT_FALSE(parseNpyAs(save<double>("<f8", {1e39}), F32));

  const std::string infinite = save<float>("<f4", {-INFINITY});
  EXPECT_EQ(read(infinite, E5M2), Values{-INFINITY});
  EXPECT_TRUE(failsWith(parseNpyAs(infinite, E4M3), "is -inf, which e4m3"));
  EXPECT_TRUE(std::isnan(read(save<float>("<f4", {NAN}), E4M3)[0]));
}

TEST(Npy, ReadsUint64AsUnsigned) {
  // The second lies just above the middle between two values of f32.
  const std::string file =
      save<uint64_t>("<u8", {UINT64_MAX, (1ULL << 63) + (1ULL << 39) + 1});
  EXPECT_EQ(read(file, F32), (Values{0x1p64, 0x1p63 + 0x1p40}));
  EXPECT_EQ(read(file, F64), (Values{0x1p64, 0x1p63 + 0x1p39}));
  EXPECT_FALSE(parseNpyAs(file, F16));
  EXPECT_TRUE(failsWith(parseNpyAs(file, I64), "is 18446744073709551615,"));
  EXPECT_TRUE(failsWith(parseNpy(file), "which i64 cannot hold"));
}

TEST(Npy, TakesBitsOnRequest) {
  const std::string bytes = save<uint8_t>("|u1", {200});
  EXPECT_FALSE(parseNpyAs(bytes, I8));
  EXPECT_EQ(read(bytes, I8, true), Values{-56});
  EXPECT_EQ(read(bytes, E4M3, true), Values{-4});
  EXPECT_EQ(read(save<uint16_t>("<u2", {0x3f80}), BF16, true), Values{1});
  EXPECT_TRUE(failsWith(parseNpyAs(bytes, I16, true), "not the bits of i16"));
  EXPECT_TRUE(failsWith(parseNpyAs(bytes, I4, true), "i4 cannot hold"));
}

// The codes and bytes are those of ml_dtypes 0.7.0.
TEST(Npy, ReadsWhatMlDtypesSaves) {
  const Values values = {1, 2, -3};
  const std::string bf16 = save<uint16_t>("<V2", {0x3f80, 0x4000, 0xc040});
  const std::string e4m3 = save<uint8_t>("<V1", {0x38, 0x40, 0xc4});
  const std::string e5m2 = save<uint8_t>("<f1", {0x3c, 0x40, 0xc2});
  for (ElementType type : {BF16, E5M2, F16, F32}) {
    EXPECT_EQ(read(bf16, type), values);
    EXPECT_EQ(read(e5m2, type), values);
    EXPECT_TRUE(failsWith(parseNpyAs(e4m3, type), "'<V1' does not say"));
  }
  EXPECT_EQ(read(e4m3, E4M3), values);
  EXPECT_EQ(read(save<uint8_t>("<V1", {1, 2, 13}), I4), values);
  EXPECT_EQ(read(save<uint8_t>("|V1", {0x3c, 0x40, 0xc2}), E5M2), values);
}
