//===- GoldenTest.cpp - The simulator's layouts against CuTe's ------------===//

#include "Harness.h"
#include "Simulator/Layouts.h"

using namespace tile;
using namespace tile::sim;

namespace {
class GoldenTest : public testing::Test {
protected:
  void SetUp() override {
    if (!readTestData("golden/README.md"))
      GTEST_SKIP() << "TILE_TEST_DATA is not set";
  }

  static std::vector<CsvRow> read(std::string_view name) {
    std::vector<CsvRow> rows = readTable(concat("golden/", name, ".csv"));
    EXPECT_FALSE(rows.empty());
    return rows;
  }
};
} // namespace

static Position getPosition(const CsvRow &row) {
  return {row.getNumber("row"), row.getNumber("col")};
}

static TensorCell getCell(const CsvRow &row) {
  return {row.getNumber("tmem_lane"), row.getNumber("tmem_column")};
}

TEST_F(GoldenTest, MmaFragments) {
  std::multimap<unsigned, unsigned> lanesOfTableLane;
  for (const CsvRow &row : read("mma-quad-pairs")) {
    EXPECT_EQ(getQuadPair(row.getNumber("lane")), row.getNumber("quad_pair"));
    lanesOfTableLane.emplace(row.getNumber("table_lane"),
                             row.getNumber("lane"));
  }
  for (const CsvRow &row : read("mma-fragments")) {
    const std::string &name = row.at("instruction"),
                      &operand = row.at("operand");
    unsigned lane = row.getNumber("lane"), i = row.getNumber("value");
    SCOPED_TRACE(concat(name, " ", operand, " ", lane, " ", i));
    if (!name.starts_with("m8n8k4")) {
      unsigned bits =
          parseType(name.substr(name.find('.') + 1)).value_or(Type{}).bits;
      ASSERT_EQ(getPosition(row), operand == "A" ? locateInA(bits, 16, lane, i)
                                  : operand == "B"
                                      ? locateInB(bits, lane, i)
                                      : locateInAccumulator(lane, i));
      continue;
    }
    ASSERT_EQ(lanesOfTableLane.count(lane), 4u);
    for (auto [at, end] = lanesOfTableLane.equal_range(lane); at != end; ++at)
      ASSERT_EQ(
          getPosition(row),
          operand == "A"   ? locateInQuadPairA(name[7] == 'r', at->second, i)
          : operand == "B" ? locateInQuadPairB(name[11] == 'r', at->second, i)
                           : locateInQuadPairAccumulator(name.ends_with("f32"),
                                                         at->second, i));
  }
}

TEST_F(GoldenTest, WgmmaFragments) {
  for (const CsvRow &row : read("wgmma-fragments")) {
    unsigned thread = row.getNumber("thread"), i = row.getNumber("value");
    Position position = row.at("operand") == "A"
                            ? locateInA(16, 16, thread % 32, i)
                            : locateInAccumulator(thread % 32, i);
    position.row += thread / 32 * 16;
    ASSERT_EQ(position, getPosition(row));
  }
}

TEST_F(GoldenTest, SharedDescriptors) {
  std::multimap<unsigned, CsvRow> offsets;
  for (const CsvRow &row : read("smem-offsets"))
    offsets.emplace(row.getNumber("layout"), row);
  size_t compared = 0;
  for (const CsvRow &row : read("smem-descriptors")) {
    SCOPED_TRACE(row.at("descriptor"));
    uint64_t bits = std::stoull(row.at("descriptor"), nullptr, 16);
    Result<MatrixDescriptor> descriptor =
        row.at("arch") == "sm_90" ? MatrixDescriptor::decodeWgmma(bits)
                                  : MatrixDescriptor::decodeTcgen05(bits);
    ASSERT_TRUE(descriptor);
    EXPECT_EQ(descriptor->swizzleBytes, row.getNumber("swizzle_bytes"));
    unsigned bytes = row.getNumber("element_bits") / 8;
    for (auto [at, end] = offsets.equal_range(row.getNumber("layout"));
         at != end; ++at) {
      const CsvRow &point = at->second;
      unsigned k = point.getNumber("k") - row.getNumber("k_start");
      if (k >= 32 / bytes)
        continue;
      ASSERT_EQ(descriptor->locate(row.at("major") == "K", bytes,
                                   point.getNumber("mn"), k),
                point.getNumber("byte_offset"));
      ++compared;
    }
  }
  EXPECT_GE(compared, offsets.size());
}

TEST_F(GoldenTest, TensorAccumulators) {
  for (const CsvRow &row : read("tmem-accumulator")) {
    SCOPED_TRACE(row.at("layout"));
    AccumulatorLayout layout(row.getNumber("m"), row.getNumber("n"),
                             row.getNumber("cta_group"), row.getNumber("ws"));
    auto [m, n] = getPosition(row);
    ASSERT_EQ(m / layout.rows, row.getNumber("cta"));
    ASSERT_EQ(layout.locate(m % layout.rows, n), getCell(row));
  }
}

TEST_F(GoldenTest, TensorLoads) {
  const std::map<std::string, TransferShape> shapes = {
      {"32x32b", TransferShape::Lanes32Bits32},
      {"16x64b", TransferShape::Lanes16Bits64},
      {"16x128b", TransferShape::Lanes16Bits128},
      {"16x256b", TransferShape::Lanes16Bits256}};
  for (const CsvRow &row : read("tmem-load"))
    ASSERT_EQ(locateInTransfer(shapes.at(row.at("shape")),
                               row.getNumber("thread"),
                               row.getNumber("register")),
              getCell(row));
}

TEST_F(GoldenTest, InstructionDescriptors) {
  const std::map<std::string, MmaKind> kinds = {{"f16", MmaKind::F16},
                                                {"tf32", MmaKind::TF32},
                                                {"f8f6f4", MmaKind::F8F6F4},
                                                {"i8", MmaKind::I8}};
  for (const CsvRow &row : read("instruction-descriptors")) {
    SCOPED_TRACE(row.at("descriptor"));
    Result<InstructionDescriptor> fields = InstructionDescriptor::decode(
        kinds.at(row.at("kind")), row.getNumber("descriptor"));
    ASSERT_TRUE(fields) << fields.error().message;
    EXPECT_EQ(fields->a, parseType(row.at("a_type")));
    EXPECT_EQ(fields->b, parseType(row.at("b_type")));
    EXPECT_EQ(fields->d, parseType(row.at("d_type")));
    EXPECT_EQ(fields->m, row.getNumber("m"));
    EXPECT_EQ(fields->n, row.getNumber("n"));
    EXPECT_EQ(fields->isAKMajor, row.at("a_major") == "K");
    EXPECT_EQ(fields->isBKMajor, row.at("b_major") == "K");
    EXPECT_EQ(fields->negatesA, row.at("negate_a") == "1");
    EXPECT_EQ(fields->negatesB, row.at("negate_b") == "1");
    EXPECT_EQ(fields->saturates, row.at("saturate") == "1");
  }
}
