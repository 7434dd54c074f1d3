//===- TargetTest.cpp - The compiler's fragments against CuTe's -----------===//

#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "tile/Target/MatrixDescriptor.h"
#include "tile/Target/MatrixInstruction.h"
#include "tile/Target/TensorMemory.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <fstream>
#include <gtest/gtest.h>
#include <map>
#include <set>

using namespace llvm;
using namespace tile;

namespace {
struct Row {
  int64_t get(const std::string &column) const {
    return std::stoll(cells.at(column));
  }
  StringRef getText(const std::string &column) const {
    return cells.at(column);
  }

  std::map<std::string, std::string> cells;
};

class Golden : public testing::Test {
protected:
  void SetUp() override {
    if (!std::ifstream(TILE_TEST_DATA "/golden/README.md"))
      GTEST_SKIP() << "TILE_TEST_DATA is not set";
  }

  static std::vector<Row> read(const std::string &name) {
    std::ifstream file(TILE_TEST_DATA "/golden/" + name + ".csv");
    std::string header;
    std::getline(file, header);
    std::vector<Row> rows;
    for (std::string line; std::getline(file, line);) {
      Row &row = rows.emplace_back();
      for (auto [column, cell] :
           zip(to_vector(split(header, ',')), to_vector(split(line, ','))))
        row.cells[column.trim().str()] = cell.trim();
    }
    EXPECT_FALSE(rows.empty());
    return rows;
  }
};
} // namespace

static const Target &getTarget(StringRef name) {
  return cantFail(Target::lookup(name));
}

static Coordinates getElement(const Layout &layout, int64_t thread,
                              int64_t index) {
  Position position;
  position[Axis::Warp] = thread / kWarpSize;
  position[Axis::Lane] = thread % kWarpSize;
  position[Axis::Register] = index;
  return layout.getCoordinates(position);
}

static Coordinates getElement(const MatrixInstruction &instruction,
                              const Row &row, int64_t thread) {
  StringRef operand = row.getText("operand");
  return getElement(operand == "A"   ? instruction.a
                    : operand == "B" ? instruction.b
                                     : instruction.c,
                    thread, row.get("value"));
}

static Coordinates getExpected(const Row &row) {
  return {row.get("row"), row.get("col")};
}

TEST_F(Golden, MmaFragments) {
  using enum Element;
  const std::pair<StringRef, ProductTypes> typesOfTable[] = {
      {"f16", {F16, F16, F32}},   {"f16", {F16, F16, F16}},
      {"f16", {BF16, BF16, F32}}, {"tf32", {TF32, TF32, F32}},
      {"s8", {S8, S8, S32}},      {"s8", {E4M3, E5M2, F32}}};
  std::multimap<std::string, MatrixInstruction> instructions;
  for (auto [table, types] : typesOfTable)
    for (const MatrixInstruction &mma :
         MatrixInstruction::getMmas(getTarget("sm_89"), types, true))
      instructions.emplace(
          ("m" + Twine(mma.getM()) + "n8k" + Twine(mma.getK()) + "." + table)
              .str(),
          mma);
  for (const Row &row : read("mma-fragments")) {
    StringRef name = row.getText("instruction");
    auto same = make_range(instructions.equal_range(name.str()));
    ASSERT_EQ(same.empty(), name.starts_with("m8n8k4")) << name.str();
    for (const MatrixInstruction &mma : make_second_range(same))
      ASSERT_EQ(getElement(mma, row, row.get("lane")), getExpected(row))
          << name.str();
  }
}

// Quad pair q computes the 8 x 8 block (q % 2, q / 2) of a 16 x 16 product.
TEST_F(Golden, VoltaFragments) {
  std::vector<Row> lanes = read("mma-quad-pairs");
  int checked = 0;
  for (const Row &row : read("mma-fragments")) {
    StringRef name = row.getText("instruction");
    if (!name.consume_front("m8n8k4.row."))
      continue;
    Element sum = name.ends_with("f32") ? Element::F32 : Element::F16;
    MatrixInstruction mma = MatrixInstruction::getMmas(
        getTarget("sm_70"), {Element::F16, Element::F16, sum},
        name.starts_with("col"))[0];
    for (const Row &lane : lanes) {
      if (lane.get("table_lane") != row.get("lane"))
        continue;
      Coordinates expected = getExpected(row);
      if (row.getText("operand") != "B")
        expected[0] += lane.get("quad_pair") % 2 * 8;
      if (row.getText("operand") != "A")
        expected[1] += lane.get("quad_pair") / 2 * 8;
      ASSERT_EQ(getElement(mma, row, lane.get("lane")), expected) << name.str();
      ++checked;
    }
  }
  EXPECT_EQ(checked, 4 * kWarpSize * (4 + 4 + 8));
}

TEST_F(Golden, WgmmaFragments) {
  std::optional<MatrixInstruction> wgmma = MatrixInstruction::getWgmma(
      {Element::F16, Element::F16, Element::F32}, 16);
  if (!wgmma)
    FAIL();
  for (const Row &row : read("wgmma-fragments"))
    ASSERT_EQ(getElement(*wgmma, row, row.get("thread")), getExpected(row));
}

/// The layout of a row's tile, if `Panels` has it: they lay their atoms across
/// the contiguous coordinate first.
static std::optional<Layout> getPanels(const Row &row) {
  int inner = row.getText("major") == "K" ? 1 : 0;
  if (row.getText("atom_order") != (inner == 1 ? "mn" : "k"))
    return std::nullopt;
  return Panels{inner, 1 - inner,
                std::max(row.get("swizzle_bytes"), kVectorBytes)}
      .getLayout({row.get("tile_mn"), row.get("tile_k")},
                 row.get("element_bits") / 8);
}

TEST_F(Golden, SharedDescriptors) {
  std::set<std::pair<std::string, int64_t>> compared;
  for (const Row &row : read("smem-descriptors")) {
    // Operands are always swizzled.
    std::optional<Layout> layout = getPanels(row);
    if (!layout || row.get("swizzle_bytes") == 0)
      continue;
    EXPECT_EQ(getMatrixDescriptor(*layout, row.get("element_bits") / 8, 1,
                                  {0, row.get("k_start")}) |
                  (row.getText("arch") == "sm_100" ? kTcgen05DescriptorBit : 0),
              std::stoull(row.cells.at("descriptor"), nullptr, 16))
        << "layout " << row.get("layout") << ", k " << row.get("k_start");
    compared.emplace(row.getText("arch"), row.get("layout"));
  }
  // Two targets, three swizzles, and three element sizes of which one has both
  // majors.
  EXPECT_EQ(compared.size(), 2U * 3 * 4);
}

/// The tables have no MN-major tf32, so this is the PTX ISA's formula.
TEST(MatrixDescriptor, WideAtomsFollowTheCanonicalLayout) {
  Layout layout = Panels{0, 1, 128, true}.getLayout({64, 16}, 4);
  for (int64_t first : {0, 8}) {
    uint64_t bits = getMatrixDescriptor(layout, 4, 1, {0, first});
    ASSERT_EQ(bits >> 61, 1U);
    auto field = [&](int shift) {
      return static_cast<int64_t>(bits >> shift & 0x3FFF) * 16;
    };
    for (int64_t r : seq<int64_t>(64))
      for (int64_t k : seq<int64_t>(8)) {
        int64_t at = field(0) + r * 4 % 128 + r * 4 / 128 * field(16) +
                     k % 4 * 128 + k / 4 * field(32);
        ASSERT_EQ(layout.getByteOffset({r, first + k}, 4), at ^ (at >> 7 & 3)
                                                                    << 5);
      }
  }
}

TEST_F(Golden, Panels) {
  std::map<int64_t, std::pair<Layout, int64_t>> layouts;
  for (const Row &row : read("smem-descriptors"))
    if (std::optional<Layout> layout = getPanels(row))
      layouts.try_emplace(row.get("layout"), *layout,
                          row.get("element_bits") / 8);
  ASSERT_GE(layouts.size(), 8U);
  for (const Row &row : read("smem-offsets")) {
    auto found = layouts.find(row.get("layout"));
    if (found == layouts.end())
      continue;
    const auto &[layout, bytes] = found->second;
    ASSERT_EQ(layout.getByteOffset({row.get("mn"), row.get("k")}, bytes),
              row.get("byte_offset"))
        << "layout " << found->first;
  }
}

static void expectCell(const Layout &buffer, ArrayRef<int64_t> element,
                       const Row &row) {
  Position cell = buffer.locate(element);
  EXPECT_EQ(cell[Axis::Warp] * kWarpSize + cell[Axis::Lane],
            row.get("tmem_lane"));
  EXPECT_EQ(cell[Axis::Offset], row.get("tmem_column"));
}

TEST_F(Golden, TmemAccumulators) {
  std::set<std::string> names;
  for (const Row &row : read("tmem-accumulator")) {
    bool isPair = row.get("cta_group") == 2;
    Coordinates shape = {row.get("m") / row.get("cta_group"), row.get("n")};
    Layout layout = shape[0] == 64 && (isPair || row.get("ws") == 1)
                        ? tmem::getTwoByTwoLayout(shape, shape[1])
                        : tmem::getLayout(shape, tmem::chooseRows(shape[0]));
    if (isPair)
      layout = tmem::getPairLayout(layout);
    Coordinates element = {row.get("row"), row.get("col")};
    EXPECT_EQ(tmem::getDatapathName(layout), row.getText("layout"));
    EXPECT_EQ(layout.locate(element)[Axis::Block], row.get("cta"));
    expectCell(layout, element, row);
    names.insert(row.cells.at("layout"));
  }
  EXPECT_EQ(names, (std::set<std::string>{"A", "B", "D", "E", "F"}));
}

TEST_F(Golden, TmemLoads) {
  Layout d = tmem::getLayout({128, 256}, 128);
  Layout f = tmem::getLayout({64, 256}, 64);
  auto pack = [](const Layout &sum, int64_t bytes) {
    return tmem::getOperandLayout(sum.getShape(), sum, bytes);
  };
  std::multimap<std::string, Layout> buffers = {
      {"32x32b", d},
      {"32x32b", tmem::getTwoByTwoLayout({64, 256}, 256)},
      {"32x32b", pack(d, 2)},
      {"32x32b", pack(d, 1)},
      {"16x256b", f},
      {"16x256b", pack(f, 4)},
      {"16x128b", pack(f, 2)},
      {"16x128b", pack(f, 1)}};
  for (const Row &row : read("tmem-load"))
    for (const auto &[shape, buffer] :
         make_range(buffers.equal_range(row.cells.at("shape")))) {
      Layout registers =
          cantFail(tmem::getRegisterLayout(buffer.getShape(), buffer, 4));
      int64_t perCell = buffer.getSize(Axis::Register);
      for (int64_t place : seq(perCell)) {
        Coordinates element = getElement(registers, row.get("thread"),
                                         row.get("register") * perCell + place);
        expectCell(buffer, element, row);
        EXPECT_EQ(buffer.locate(element)[Axis::Register], place);
      }
    }
}

TEST_F(Golden, InstructionDescriptors) {
  std::map<std::string, Element> elements = {
      {"f16", Element::F16}, {"bf16", Element::BF16}, {"tf32", Element::TF32},
      {"f32", Element::F32}, {"e4m3", Element::E4M3}, {"e5m2", Element::E5M2},
      {"s8", Element::S8},   {"s32", Element::S32}};
  for (const Row &row : read("instruction-descriptors")) {
    // Programs have no unsigned, negated or saturating products.
    if (row.cells.at("a_type") == "u8" || row.cells.at("negate_a") != "0" ||
        row.cells.at("negate_b") != "0" || row.cells.at("saturate") != "0")
      continue;
    ProductTypes types{elements.at(row.cells.at("a_type")),
                       elements.at(row.cells.at("b_type")),
                       elements.at(row.cells.at("d_type"))};
    EXPECT_TRUE(tmem::getKind(types));
    EXPECT_EQ(tmem::getInstructionDescriptor(types, row.get("m"), row.get("n"),
                                             row.cells.at("a_major") != "K",
                                             row.cells.at("b_major") != "K"),
              std::stoll(row.cells.at("descriptor"), nullptr, 16));
  }
}

TEST(MatrixInstruction, WgmmaHasTheColumnsThatItsTypeAllows) {
  using enum Element;
  for (int64_t n : seq<int64_t>(1, 300)) {
    bool exists = n <= 256 && n % 8 == 0;
    EXPECT_EQ(MatrixInstruction::getWgmma({F16, F16, F32}, n).has_value(),
              exists);
    EXPECT_EQ(MatrixInstruction::getWgmma({S8, S8, S32}, n).has_value(),
              exists && (n <= 32 || n % 16 == 0));
  }
  EXPECT_FALSE(MatrixInstruction::getWgmma({F64, F64, F64}, 8));
  EXPECT_FALSE(MatrixInstruction::getWgmma({F16, BF16, F32}, 8));
}

TEST(MatrixInstruction, OperandsFollowTheAccumulator) {
  MatrixInstruction mma = MatrixInstruction::getMmas(
      getTarget("sm_80"), {Element::F16, Element::F16, Element::F32}, true)[0];
  Layout warps = Layout({2, 6})
                     .extend(Axis::Register, 1, 2)
                     .extend(Axis::Warp, 0, 2)
                     .extend(Axis::Warp, 1, 3);
  Layout c = multiply(mma.c, warps, {32, 48});
  Layout a = mma.getOperandLayout(0, c, 32);
  Layout b = mma.getOperandLayout(1, c, 32);
  EXPECT_EQ(a.getSize(Axis::Register), 2 * 8);
  EXPECT_EQ(b.getSize(Axis::Register), 2 * 2 * 4);
  for (int64_t warp : seq<int64_t>(6)) {
    Coordinates corner = c.getCoordinates(Axis::Warp, warp);
    EXPECT_EQ(a.getCoordinates(Axis::Warp, warp), (Coordinates{corner[0], 0}));
    EXPECT_EQ(b.getCoordinates(Axis::Warp, warp), (Coordinates{0, corner[1]}));
  }
}

TEST(Target, RunsOnNewerChipsUnlessItIsSpecific) {
  EXPECT_TRUE(getTarget("sm_70").runsOn(90));
  EXPECT_FALSE(getTarget("sm_89").runsOn(86));
  EXPECT_TRUE(getTarget("sm_90").runsOn(90));
  EXPECT_FALSE(getTarget("sm_90").runsOn(100));
  EXPECT_EQ(&getTarget("sm_90a"), &getTarget("sm_90"));
}
