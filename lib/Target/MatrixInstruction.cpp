//===- MatrixInstruction.cpp - Shapes and fragments of products ---------===//

#include "tile/Target/MatrixInstruction.h"

#include "tile/Layout/Tiling.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace tile;

StringRef tile::getElementName(Element element) {
  static constexpr StringLiteral names[] = {
      "f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "s8", "s32"};
  return names[static_cast<size_t>(element)];
}

static bool isFp8(Element element) {
  return element == Element::E4M3 || element == Element::E5M2;
}

/// The two fp8 types mix freely, so the table lists only one.
static std::optional<Element> getInputClass(ProductTypes types) {
  if (isFp8(types.a) && isFp8(types.b))
    return Element::E4M3;
  return types.a == types.b ? std::optional(types.a) : std::nullopt;
}

namespace {
struct MmaShape {
  Element input;
  Element accumulator;
  int64_t m;
  int64_t k;
  /// Consecutive elements of K in one thread's register.
  int64_t run;
  int leastCapability;
};
} // namespace

/// Every `mma.sync` since Turing, widest K first. All have 8 columns.
static constexpr MmaShape kMmaShapes[] = {
    {Element::F16, Element::F32, 16, 16, 2, 80},
    {Element::F16, Element::F16, 16, 16, 2, 80},
    {Element::BF16, Element::F32, 16, 16, 2, 80},
    {Element::TF32, Element::F32, 16, 8, 1, 80},
    {Element::S8, Element::S32, 16, 32, 4, 80},
    {Element::E4M3, Element::F32, 16, 32, 4, 89},
    {Element::F64, Element::F64, 8, 4, 1, 80},
    {Element::F16, Element::F32, 16, 8, 2, 75},
    {Element::F16, Element::F16, 16, 8, 2, 75},
    {Element::BF16, Element::F32, 16, 8, 2, 80},
    {Element::S8, Element::S32, 8, 16, 4, 75},
};

/// The pattern of all those fragments: four lanes share a row, each with `run`
/// consecutive columns, and further blocks of 8 rows come before further
/// columns in the registers.
static Layout getQuadFragment(int64_t rows, int64_t columns, int64_t run) {
  return Layout({rows, columns})
      .extend(Axis::Register, 1, run)
      .extend(Axis::Lane, 1, 4)
      .extend(Axis::Lane, 0, 8)
      .cover(Axis::Register, 0)
      .cover(Axis::Register, 1);
}

static MatrixInstruction getMma(const MmaShape &shape, int64_t n) {
  return {getQuadFragment(shape.m, shape.k, shape.run),
          getQuadFragment(n, shape.k, shape.run).permute({1, 0}),
          getQuadFragment(shape.m, n, 2)};
}

/// Volta's m8n8k4 does four independent products, one for each value of lane
/// bits 2 and 3. Giving those bits to M and N makes one 16 x 16 x 4 product.
static MatrixInstruction getVoltaMma(Element accumulator, bool bAlongK) {
  constexpr Axis reg = Axis::Register;
  constexpr Axis lane = Axis::Lane;
  constexpr Digit repeat{lane, Digit::kReplicated, 1, 2};
  auto make = [](ArrayRef<int64_t> shape, ArrayRef<Digit> digits) {
    return cantFail(Layout::create(shape, digits));
  };
  Layout a = make({16, 4}, {{reg, 1, 1, 4},
                            {lane, 0, 1, 4},
                            {lane, 0, 8, 2},
                            repeat,
                            {lane, 0, 4, 2}});
  Layout b = make({4, 16}, {{reg, bAlongK ? 0 : 1, 1, 4},
                            {lane, bAlongK ? 1 : 0, 1, 4},
                            repeat,
                            {lane, 1, 8, 2},
                            {lane, 1, 4, 2}});
  SmallVector<Digit> c = {{reg, 1, 1, 8}, {lane, 0, 1, 4}};
  if (accumulator == Element::F32)
    c = {{reg, 1, 1, 2},
         {reg, 0, 2, 2},
         {reg, 1, 4, 2},
         {lane, 0, 1, 2},
         {lane, 1, 2, 2}};
  c.append({{lane, 0, 8, 2}, {lane, 1, 8, 2}, {lane, 0, 4, 2}});
  return {a, b, make({16, 16}, c)};
}

MatrixInstruction MatrixInstruction::getFma() {
  Layout element({1, 1});
  return {element, element, element};
}

std::vector<MatrixInstruction> MatrixInstruction::getMmas(const Target &target,
                                                          ProductTypes types,
                                                          bool bAlongK) {
  std::optional<Element> input = getInputClass(types);
  if (target.capability == 70 && input == Element::F16 &&
      is_contained({Element::F16, Element::F32}, types.accumulator))
    return {getVoltaMma(types.accumulator, bAlongK)};
  std::vector<MatrixInstruction> instructions;
  for (const MmaShape &shape : kMmaShapes)
    if (shape.input == input && shape.accumulator == types.accumulator &&
        shape.leastCapability <= target.capability)
      instructions.push_back(getMma(shape, 8));
  return instructions;
}

std::optional<MatrixInstruction> MatrixInstruction::getWgmma(ProductTypes types,
                                                             int64_t n) {
  std::optional<Element> input = getInputClass(types);
  if (n > 256 || n % (input == Element::S8 && n > 32 ? 16 : 8) != 0)
    return std::nullopt;
  // Each warp's part is the widest `mma.sync` of 16 rows. Only here can fp8
  // accumulate in f16.
  Element accumulator =
      input == Element::E4M3 && types.accumulator == Element::F16
          ? Element::F32
          : types.accumulator;
  const auto *shape = find_if(kMmaShapes, [&](const MmaShape &candidate) {
    return candidate.input == input && candidate.accumulator == accumulator &&
           candidate.m == 16;
  });
  if (shape == std::end(kMmaShapes))
    return std::nullopt;
  MatrixInstruction warp = getMma(*shape, n);
  Layout warpgroup = Layout({4, 1}).extend(Axis::Warp, 0, 4);
  return MatrixInstruction{multiply(warp.a, warpgroup, {64, shape->k}),
                           warp.b.replicate(Axis::Warp, 4),
                           multiply(warp.c, warpgroup, {64, n})};
}

Layout MatrixInstruction::getOperandLayout(unsigned operand,
                                           const Layout &accumulator,
                                           int64_t k) const {
  std::optional<Layout> arrangement = divide(accumulator, c);
  assert(arrangement && "the accumulator is not made of fragments");
  // K takes the place of the accumulator's other coordinate.
  int kDim = operand == 0 ? 1 : 0;
  Coordinates shape(accumulator.getShape());
  shape[kDim] = k;
  return multiply(operand == 0 ? a : b,
                  arrangement->withoutDim(kDim)
                      .withDim(kDim, k / getK())
                      .cover(Axis::Register, kDim),
                  shape);
}
