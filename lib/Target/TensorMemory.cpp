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
  int64_t step = types.a == Element::S8 ? 2 * kColumnStep : kColumnStep;
  for (int64_t columns = kMostColumns; columns > kColumnStep; columns -= step)
    if (n % columns == 0)
      return columns;
  return kColumnStep;
}

int64_t tmem::chooseStationaryColumns(int64_t n) {
  constexpr int64_t narrowest = 64;
  return n % narrowest == 0 ? std::gcd(n, kMostColumns) : 0;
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

Layout tmem::getTwoByTwoLayout(ArrayRef<int64_t> shape, int64_t span) {
  return Layout(shape)
      .extend(Axis::Lane, 0, kWarpSize)
      .extend(Axis::Warp, 0, 2)
      .extend(Axis::Offset, 1, span / 2)
      .extend(Axis::Warp, 1, 2)
      .cover(Axis::Offset, 1)
      .cover(Axis::Offset, 0);
}

Layout tmem::getPairLayout(const Layout &block) {
  ArrayRef<int64_t> shape = block.getShape();
  return block.withShape({kPair * shape[0], shape[1]}).cover(Axis::Block, 0);
}

/// How many quarters hold different rows.
static int64_t countRowQuarters(const Layout &buffer) {
  return buffer.getDigits(Axis::Warp).front().size;
}

Layout tmem::getOperandLayout(ArrayRef<int64_t> shape,
                              const Layout &accumulator, int64_t elementBytes) {
  int64_t quarters = countRowQuarters(accumulator);
  return Layout(shape)
      .extend(Axis::Register, 1, kCellBytes / elementBytes)
      .extend(Axis::Lane, 0, accumulator.getSize(Axis::Lane))
      .extend(Axis::Warp, 0, quarters)
      .replicate(Axis::Warp, kQuarters / quarters)
      .cover(Axis::Offset, 1)
      .cover(Axis::Offset, 0);
}

int64_t tmem::getRows(const Layout &buffer) {
  return buffer.getSize(Axis::Lane) * countRowQuarters(buffer);
}

/// The columns after which a 2x2 accumulator goes on in its upper lanes.
static std::optional<int64_t> getHalfSpan(const Layout &buffer) {
  Digit upper = buffer.getDigits(Axis::Warp).back();
  return upper.dim == 1 ? std::optional(upper.stride) : std::nullopt;
}

int64_t tmem::getColumnStep(const Layout &buffer) {
  std::optional<int64_t> half = getHalfSpan(buffer);
  return half ? 2 * *half : kColumnStep * buffer.getSize(Axis::Register);
}

bool tmem::isTwoByTwo(const Layout &buffer) {
  return countRowQuarters(buffer) < kQuarters;
}

StringRef tmem::getDatapathName(const Layout &buffer) {
  bool isPair = buffer.getSize(Axis::Block) == kPair;
  if (isTwoByTwo(buffer))
    return isPair ? "B" : "E";
  if (getRows(buffer) == kRowsOfF)
    return "F";
  return isPair ? "A" : "D";
}

tmem::TransferShape tmem::getTransferShape(const Layout &buffer) {
  if (buffer.getSize(Axis::Lane) == kWarpSize)
    return TransferShape::L32B32;
  // Both give a thread two neighbouring 16-bit elements, so that a narrowed
  // accumulator becomes an A without leaving its thread.
  return buffer.getSize(Axis::Register) == 1 ? TransferShape::L16B256
                                             : TransferShape::L16B128;
}

Expected<Layout> tmem::getRegisterLayout(ArrayRef<int64_t> shape,
                                         const Layout &buffer, int64_t warps) {
  if (warps % kQuarters != 0)
    return createStringError(
        formatv("{0} warps are not whole groups of 4", warps).str());
  Layout layout(shape);
  if (getTransferShape(buffer) == TransferShape::L32B32)
    layout.extend(Axis::Lane, 0, kWarpSize);
  else
    layout
        .extend(Axis::Register, 1,
                std::max<int64_t>(2, buffer.getSize(Axis::Register)))
        .extend(Axis::Lane, 1, 4)
        .extend(Axis::Lane, 0, 8)
        .extend(Axis::Register, 0, 2);

  // Groups take rows while there are any, and then share out the columns.
  std::optional<int64_t> half = getHalfSpan(buffer);
  int64_t columns = half.value_or(shape[1]);
  int64_t groups = warps / kQuarters;
  int64_t down = std::gcd(groups, shape[0] / getRows(buffer));
  int64_t across = groups / down;
  int64_t unit = std::max(kColumnStep, layout.getExtent(1));
  if (columns % (across * unit) != 0)
    return createStringError(
        formatv("{0} columns do not split into multiples of {1} among {2} "
                "warpgroups",
                columns, unit, across)
            .str());

  // Taking turns lets the tile leave in chunks, with rows of 128 bytes.
  constexpr int64_t turn = 32;
  int64_t quarters = countRowQuarters(buffer);
  layout
      .extend(Axis::Register, 1,
              std::gcd(turn, columns / across) / layout.getExtent(1))
      .extend(Axis::Warp, 0, quarters)
      .replicate(Axis::Warp, kQuarters / quarters)
      .extend(Axis::Warp, 0, down)
      .extend(Axis::Warp, 1, across);
  layout.extend(Axis::Register, 1, columns / layout.getExtent(1));
  if (half)
    layout = layout.mapDigits(shape, [&](Digit &digit) {
      if (digit.isReplicated())
        digit = {Axis::Warp, 1, *half, 2};
    });
  return layout.cover(Axis::Register, 1).cover(Axis::Register, 0);
}

Expected<Layout> tmem::getRegisterLayout(ArrayRef<int64_t> shape, int64_t rows,
                                         int64_t warps) {
  return getRegisterLayout(shape, getLayout(shape, rows), warps);
}
