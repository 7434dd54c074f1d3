//===- TensorMemory.cpp - Layouts and instructions of tcgen05 -------------===//

#include "tile/Target/TensorMemory.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace llvm;
using namespace tile;

static bool isFp8(Element element) {
  return element == Element::E4M3 || element == Element::E5M2;
}

std::optional<tmem::Kind> tmem::getKind(ProductTypes types) {
  bool inF32 = types.accumulator == Element::F32;
  bool inFloats = inF32 || types.accumulator == Element::F16;
  if (isFp8(types.a) && isFp8(types.b) && inFloats)
    return Kind::F8F6F4;
  if (types.a != types.b)
    return std::nullopt;
  if ((types.a == Element::F16 && inFloats) ||
      (types.a == Element::BF16 && inF32))
    return Kind::F16;
  if (types.a == Element::TF32 && inF32)
    return Kind::TF32;
  if (types.a == Element::S8 && types.accumulator == Element::S32)
    return Kind::I8;
  return std::nullopt;
}

int64_t tmem::chooseRows(int64_t m) {
  return m % kRowsOfD == 0 ? kRowsOfD : kRowsOfF;
}

int64_t tmem::chooseColumns(ProductTypes types, int64_t n) {
  constexpr int64_t widest = 256;
  int64_t step = types.a == Element::S8 ? 2 * kColumnStep : kColumnStep;
  for (int64_t columns = widest; columns > kColumnStep; columns -= step)
    if (n % columns == 0)
      return columns;
  return kColumnStep;
}

uint32_t tmem::getInstructionDescriptor(ProductTypes types, int64_t m,
                                        int64_t n, bool aAcrossK,
                                        bool bAcrossK) {
  // Each kind numbers its own operand types.
  auto encodeOperand = [](Element element) -> int64_t {
    if (element == Element::TF32)
      return 2;
    return element == Element::F16 || element == Element::E4M3 ? 0 : 1;
  };
  int64_t accumulator = types.accumulator == Element::F16 ? 0 : 1;
  if (types.accumulator == Element::S32)
    accumulator = 2;
  return static_cast<uint32_t>(
      accumulator << 4 | encodeOperand(types.a) << 7 |
      encodeOperand(types.b) << 10 | (aAcrossK ? 1 << 15 : 0) |
      (bAcrossK ? 1 << 16 : 0) | n / 8 << 17 | m / 16 << 24);
}

Layout tmem::getLayout(ArrayRef<int64_t> shape, int64_t rows) {
  // Datapath F leaves the upper half of each quarter alone.
  return Layout(shape)
      .extend(Axis::Lane, 0, rows / kQuarters)
      .extend(Axis::Warp, 0, kQuarters)
      .cover(Axis::Offset, 1)
      .cover(Axis::Offset, 0);
}

int64_t tmem::getRows(const Layout &buffer) {
  return buffer.getSize(Axis::Lane) * kQuarters;
}

Expected<Layout> tmem::getRegisterLayout(ArrayRef<int64_t> shape, int64_t rows,
                                         int64_t warps) {
  if (warps % kQuarters != 0)
    return createStringError(
        formatv("{0} warps are not whole groups of 4", warps).str());
  // Groups take rows while there are any, and then share out the columns.
  int64_t groups = warps / kQuarters;
  int64_t down = std::gcd(groups, shape[0] / rows);
  int64_t across = groups / down;
  if (shape[1] % (across * kColumnStep) != 0)
    return createStringError(
        formatv(
            "{0} columns do not split into multiples of 8 among {1} warpgroups",
            shape[1], across)
            .str());

  Layout layout(shape);
  if (rows == kRowsOfF)
    layout.extend(Axis::Register, 1, 2)
        .extend(Axis::Lane, 1, 4)
        .extend(Axis::Lane, 0, 8)
        .extend(Axis::Register, 0, 2);
  else
    layout.extend(Axis::Lane, 0, kWarpSize);
  // Taking turns lets the tile leave in chunks, with rows of 128 bytes.
  constexpr int64_t turn = 32;
  return layout
      .extend(Axis::Register, 1,
              std::gcd(turn, shape[1] / across) / layout.getExtent(1))
      .extend(Axis::Warp, 0, kQuarters * down)
      .extend(Axis::Warp, 1, across)
      .cover(Axis::Register, 1)
      .cover(Axis::Register, 0);
}
