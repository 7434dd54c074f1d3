//===- ElementTypeTest.cpp - Conversions, against LLVM's software floats --===//

#include "tile/Runtime/ElementType.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>
#include <gtest/gtest.h>
#include <random>

using namespace tile;
using llvm::APFloat;
using enum ElementType;

static const llvm::fltSemantics &getSemantics(ElementType type) {
  switch (type) {
  case E4M3:
    return APFloat::Float8E4M3FN();
  case E5M2:
    return APFloat::Float8E5M2();
  case F16:
    return APFloat::IEEEhalf();
  case BF16:
    return APFloat::BFloat();
  case F32:
    return APFloat::IEEEsingle();
  default:
    return APFloat::IEEEdouble();
  }
}

static uint64_t getSaturatedBits(APFloat value, bool isNegative) {
  if (!value.isFinite() && APFloat::getSizeInBits(value.getSemantics()) == 8)
    value = APFloat::getLargest(value.getSemantics(), isNegative);
  return value.bitcastToAPInt().getZExtValue();
}

static void checkRounding(ElementType type, double value) {
  APFloat rounded(value);
  bool isLossy = false;
  rounded.convert(getSemantics(type), APFloat::rmNearestTiesToEven, &isLossy);
  ASSERT_EQ(encodeReal(type, value), getSaturatedBits(rounded, value < 0))
      << getName(type) << " " << value;
}

TEST(ElementType, DecodesAndRoundsAroundEveryValue) {
  for (ElementType type : {E4M3, E5M2, F16, BF16, F32}) {
    unsigned width = getBitWidth(type);
    uint64_t step = type == F32 ? 65521 : 1;
    for (uint64_t bits = 0; bits >> width == 0; bits += step) {
      APFloat exact(getSemantics(type), llvm::APInt(width, bits));
      double value = decodeReal(type, bits);
      ASSERT_EQ(std::isnan(value), exact.isNaN());
      if (exact.isNaN())
        continue;
      ASSERT_EQ(value, exact.convertToDouble());
      ASSERT_EQ(encodeReal(type, value), bits);
      double tie = (value + decodeReal(type, bits + 1)) / 2;
      if (!std::isfinite(tie))
        tie = value + ((value - decodeReal(type, bits - 1)) / 2);
      if (std::isfinite(tie))
        for (double near : {tie, std::nextafter(tie, 0.0),
                            std::nextafter(tie, 2 * tie), 4 * tie, tie / 1e30})
          checkRounding(type, near);
    }
  }
}

TEST(ElementType, RoundsIntegersOnce) {
  EXPECT_EQ(decodeReal(BF16, encodeInteger(BF16, 16842753)), 16908288);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  std::mt19937_64 random(1);
  for (ElementType type : {E4M3, F16, BF16, F32, F64}) {
    for (int round = 0; round < 20000; ++round) {
      // A tie in the high bits, which only the lowest bit may break.
      auto value = static_cast<int64_t>((random() << (random() % 64)) +
                                        (random() % 3) - 1);
      APFloat rounded(getSemantics(type));
      rounded.convertFromAPInt(llvm::APInt(64, value), /*IsSigned=*/true,
                               APFloat::rmNearestTiesToEven);
      ASSERT_EQ(encodeInteger(type, value),
                getSaturatedBits(rounded, value < 0))
          << getName(type) << " " << value;
    }
  }
}

TEST(ElementType, KeepsInfinityWhereThereIsOne) {
  EXPECT_EQ(decodeReal(E5M2, encodeReal(E5M2, INFINITY)), INFINITY);
  EXPECT_TRUE(std::isnan(decodeReal(E4M3, encodeReal(E4M3, INFINITY))));
  EXPECT_TRUE(std::isnan(decodeReal(F16, encodeReal(F16, NAN))));
}

TEST(ElementType, TruncatesAndSaturatesToIntegers) {
  EXPECT_EQ(decodeInteger(I8, encodeReal(I8, -3.9)), -3);
  EXPECT_EQ(decodeInteger(I8, encodeReal(I8, 128)), 127);
  EXPECT_EQ(decodeInteger(I8, encodeReal(I8, -1e9)), -128);
  EXPECT_EQ(decodeInteger(I32, encodeReal(I32, NAN)), 0);
  EXPECT_EQ(decodeInteger(I64, encodeReal(I64, 1e19)), INT64_MAX);
  EXPECT_EQ(decodeInteger(I8, convertBits(I32, I8, 200)), -56);
}
