//===- TensorMemoryTest.cpp - The compiler's tcgen05 against CuTe's -------===//

#include "tile/Target/TensorMemory.h"

#include "Harness.h"

using namespace tile;
using sim::CsvRow;

namespace {
class TensorMemoryTest : public testing::Test {
protected:
  void SetUp() override {
    if (!sim::readTestData("golden/README.md"))
      GTEST_SKIP() << "TILE_TEST_DATA is not set";
  }
  void TearDown() override { EXPECT_TRUE(IsSkipped() || checked > 0); }

  /// Compares an element's place with the one that a table gives.
  void expectCell(const Layout &buffer, llvm::ArrayRef<int64_t> element,
                  const CsvRow &row) {
    Position cell = buffer.locate(element);
    EXPECT_EQ(cell[Axis::Warp] * kWarpSize + cell[Axis::Lane],
              row.getNumber("tmem_lane"));
    EXPECT_EQ(cell[Axis::Offset], row.getNumber("tmem_column"));
    ++checked;
  }

  int checked = 0;
};
} // namespace

TEST_F(TensorMemoryTest, Accumulators) {
  for (const CsvRow &row : sim::readTable("golden/tmem-accumulator.csv")) {
    if (row.at("layout") != "D" && row.at("layout") != "F")
      continue;
    int64_t m = row.getNumber("m");
    expectCell(tmem::getLayout({m, row.getNumber("n")}, tmem::chooseRows(m)),
               {row.getNumber("row"), row.getNumber("col")}, row);
  }
}

TEST_F(TensorMemoryTest, Loads) {
  for (const CsvRow &row : sim::readTable("golden/tmem-load.csv")) {
    if (row.at("shape") != "32x32b" && row.at("shape") != "16x256b")
      continue;
    int64_t rows =
        row.at("shape") == "32x32b" ? tmem::kRowsOfD : tmem::kRowsOfF;
    Layout registers =
        llvm::cantFail(tmem::getRegisterLayout({rows, 64}, rows, 4));
    Position position;
    position[Axis::Lane] = row.getNumber("thread");
    position[Axis::Register] = row.getNumber("register");
    expectCell(tmem::getLayout({rows, 64}, rows),
               registers.getCoordinates(position), row);
  }
}

TEST_F(TensorMemoryTest, InstructionDescriptors) {
  std::map<std::string, Element> elements = {
      {"f16", Element::F16}, {"bf16", Element::BF16}, {"tf32", Element::TF32},
      {"f32", Element::F32}, {"e4m3", Element::E4M3}, {"e5m2", Element::E5M2},
      {"s8", Element::S8},   {"s32", Element::S32}};
  for (const CsvRow &row :
       sim::readTable("golden/instruction-descriptors.csv")) {
    // Programs have no unsigned, negated or saturating products.
    if (row.at("a_type") == "u8" || row.at("negate_a") != "0" ||
        row.at("negate_b") != "0" || row.at("saturate") != "0")
      continue;
    ProductTypes types{elements.at(row.at("a_type")),
                       elements.at(row.at("b_type")),
                       elements.at(row.at("d_type"))};
    EXPECT_TRUE(tmem::getKind(types));
    EXPECT_EQ(tmem::getInstructionDescriptor(
                  types, row.getNumber("m"), row.getNumber("n"),
                  row.at("a_major") != "K", row.at("b_major") != "K"),
              row.getNumber("descriptor"));
    ++checked;
  }
}
