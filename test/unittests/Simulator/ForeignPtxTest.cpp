//===- ForeignPtxTest.cpp - GEMMs from another compiler -------------------===//

#include "Harness.h"

using namespace tile;
using namespace tile::sim;

namespace {

class ForeignPtxTest : public testing::Test {
protected:
  void SetUp() override {
    if (index.empty())
      GTEST_SKIP() << "TILE_TEST_DATA is not set";
  }

  static std::string read(const CsvRow &row) {
    return readTestData("foreign-ptx/" + row.at("file")).value_or("");
  }

  std::vector<CsvRow> index = readTable("foreign-ptx/index.csv");
};

struct Gemm {
  explicit Gemm(const CsvRow &row, bool allowOmittedFences = true);
  std::string run(std::string_view ptx) { return harness.run(ptx, block); }
  bool isRight();

  Harness harness;
  BlockShape block;
  Type type;
  Matrix a, b;
  bool isChained;
  DeviceAddress c;
};

} // namespace

Gemm::Gemm(const CsvRow &row, bool allowOmittedFences)
    : harness({.allowOmittedFences = allowOmittedFences}),
      block{row.getNumber("threads"), row.getNumber("shared_bytes")},
      type(parseType(row.at("dtype")).value_or(Type{Kind::Signed, 8})),
      a(Matrix::random(row.getNumber("m"), row.getNumber("k"), 1)),
      b(Matrix::random(row.getNumber("k"), row.getNumber("n"), 2)),
      isChained(row.getNumber("chained")) {
  harness.addBuffer(
      (row.at("layout")[0] == 't' ? a.transpose() : a).encode(type));
  harness.addBuffer(
      (row.at("layout")[1] == 't' ? b.transpose() : b).encode(type));
  c = harness.addZeros(sizeof(float) * a.rows * b.columns);
  harness.addPointer(0);
  harness.addPointer(0);
}

bool Gemm::isRight() {
  Matrix product = a * b;
  if (isChained)
    product = product * b;
  Bytes expected = product.encode(type.isFloat() ? f32Type : s32Type);
  return harness.download<std::byte>(c, expected.size()) == expected;
}

TEST_F(ForeignPtxTest, GivesExactProducts) {
  for (const CsvRow &row : index) {
    SCOPED_TRACE(row.at("file"));
    Gemm gemm(row);
    EXPECT_EQ(gemm.run(read(row)), "");
    EXPECT_TRUE(gemm.isRight());
    for (const std::string &warning : gemm.harness.warnings)
      EXPECT_TRUE(mentions(warning, {"missing", "fence"}));
  }
}

TEST_F(ForeignPtxTest, OmittedFencesAreErrorsUnlessAllowed) {
  for (const CsvRow &row : index) {
    SCOPED_TRACE(row.at("file"));
    std::string ptx = read(row);
    Gemm lenient(row), strict(row, false);
    lenient.run(ptx);
    bool usesAsyncProxy = ptx.find("mma.sync") == ptx.npos;
    EXPECT_EQ(lenient.harness.warnings.empty(), !usesAsyncProxy);
    EXPECT_EQ(strict.run(ptx),
              usesAsyncProxy ? lenient.harness.warnings.at(0) : "");
  }
}

TEST_F(ForeignPtxTest, EachKindOfSynchronisationIsMissedWhenRemoved) {
  const std::pair<std::string_view, std::string_view> mutations[] = {
      {"bar.sync", "// "},
      {"cp.async.wait_group", "// "},
      {"cp.async.commit_group", "// "},
      {"wgmma.wait_group", "// "},
      {"wgmma.commit_group", "// "},
      {"wgmma.fence", "// "},
      {"tcgen05.wait::ld", "// "},
      {"tcgen05.wait::st", "// "},
      {"tcgen05.commit", "mov.b32 %r1, %r1; // "},
      {"tcgen05.dealloc", "mov.b32 %r1, %r1; // "},
      {"mbarrier.try_wait", "mov.pred complete, 1; // "},
      {"fence.proxy.async", "// "}};
  for (const CsvRow &row : index) {
    std::string ptx = read(row);
    for (auto [part, by] : mutations) {
      if (ptx.find(part) == ptx.npos)
        continue;
      SCOPED_TRACE(concat(row.at("file"), " without ", part));
      EXPECT_TRUE(mentions(Gemm(row).run(replace(ptx, part, by, true)),
                           {"in kernel 'gemm'", "test.ptx:"}));
    }
  }
}

TEST_F(ForeignPtxTest, TruncatedTextGetsALocatedError) {
  for (const CsvRow &row : index) {
    std::string ptx = read(row);
    for (size_t length = 0; length < ptx.rfind("ret;"); length += 997)
      EXPECT_TRUE(mentions(Gemm(row).run(ptx.substr(0, length)), {"test.ptx"}));
  }
}
