//===- ArrayTest.cpp - Host arrays, and their files -----------------------===//

#include "../Expect.h"
#include "tile/Runtime/Npy.h"

using namespace tile;
using namespace std::string_literals;
using enum ElementType;
using Values = std::vector<double>;

static Values getValues(const Array &array) {
  Values values;
  array.forEachPosition(
      [&](int64_t at) { values.push_back(array.getReal(at)); });
  return values;
}

TEST(Array, VisitsAStridedViewInRowMajorOrder) {
  Array array = take(Array::createStrided(I16, {2, 3}, {1, 4}, 5, 2));
  std::vector<int64_t> positions;
  array.forEachPosition([&](int64_t at) { positions.push_back(at); });
  EXPECT_EQ(positions, (std::vector<int64_t>{0, 4, 8, 1, 5, 9}));
  EXPECT_EQ(array.getStorage().size(), 2U * (5 + 10 + 2));
  EXPECT_EQ(array.getData() - array.getStorage().data(), 10);
}

TEST(Array, RefusesWhatCannotExist) {
  EXPECT_TRUE(failsWith(Array::create(F32, {1LL << 40, 1LL << 40}), "large"));
  EXPECT_TRUE(failsWith(Array::create(F32, {-1}), "negative"));
  EXPECT_TRUE(failsWith(Array::createStrided(F32, {2}, {-1}), "negative"));
  EXPECT_TRUE(failsWith(Array::create(F64, {1LL << 55}), "does not fit"));
  EXPECT_EQ(take(Array::create(F32, {3, 0})).getNumElements(), 0);
}

TEST(Array, ClonesASparseViewByItsPages) {
  Array array = take(Array::createStrided(I8, {4}, {600'000'000}));
  array.fillRandom(1);
  EXPECT_EQ(array.getOccupiedRanges().size(), 4U);
  Array copy = take(array.clone());
  EXPECT_NE(copy.getData(), array.getData());
  EXPECT_EQ(getValues(copy), getValues(array));
}

TEST(Array, DrawsTheSameValuesForAnyStridesAndLength) {
  Array large = take(Array::create(F16, {300, 300}));
  Array small = take(Array::createStrided(F16, {2, 300}, {1, 7}));
  large.fillRandom(3);
  small.fillRandom(3);
  Values values = getValues(large);
  EXPECT_EQ(getValues(small), Values(values.begin(), values.begin() + 600));
  small.fillRandom(4);
  EXPECT_NE(getValues(small), Values(values.begin(), values.begin() + 600));

  double sum = 0;
  double squares = 0;
  for (double value : values) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / 90000, 0, 0.01);
  EXPECT_NEAR(squares / 90000, 1.0 / 3, 0.01);
}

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
