//===- Layouts.cpp - Where tensor cores find their operands ---------------===//

#include "Layouts.h"
#include "Text.h"

#include <algorithm>

using namespace tile;
using namespace tile::sim;

/// The K index of element `i` in the `step`-th register along K.
static unsigned getK(unsigned perRegister, unsigned lane, unsigned step,
                     unsigned i) {
  return (4 * step + lane % 4) * perRegister + i % perRegister;
}

Position sim::locateInA(unsigned elementBits, unsigned m, unsigned lane,
                        unsigned i) {
  unsigned perRegister = std::max(32 / elementBits, 1u);
  unsigned index = i / perRegister, halves = m / 8;
  return {lane / 4 + 8 * (index % halves),
          getK(perRegister, lane, index / halves, i)};
}

Position sim::locateInB(unsigned elementBits, unsigned lane, unsigned i) {
  unsigned perRegister = std::max(32 / elementBits, 1u);
  return {getK(perRegister, lane, i / perRegister, i), lane / 4};
}

Position sim::locateInAccumulator(unsigned lane, unsigned i) {
  return {lane / 4 + 8 * (i / 2 % 2), 8 * (i / 4) + 2 * (lane % 4) + i % 2};
}

Position sim::locateInQuadPairA(bool isRowMajor, unsigned lane, unsigned i) {
  unsigned half = 4 * (lane / 16);
  return isRowMajor ? Position{lane % 4 + half, i}
                    : Position{i + half, lane % 4};
}

Position sim::locateInQuadPairB(bool isRowMajor, unsigned lane, unsigned i) {
  auto [n, k] = locateInQuadPairA(!isRowMajor, lane, i);
  return {k, n};
}

Position sim::locateInQuadPairAccumulator(bool isF32, unsigned lane,
                                          unsigned i) {
  if (!isF32)
    return locateInQuadPairA(true, lane, i);
  return {(lane & 1) + (i & 2) + 4 * (lane / 16),
          (i & 4) + (lane & 2) + (i & 1)};
}

static unsigned getField(uint64_t bits, unsigned first, unsigned count) {
  return bits >> first & lowBits(count);
}

static Result<MatrixDescriptor> decodeCommonFields(uint64_t bits,
                                                   uint64_t ownFields) {
  constexpr uint64_t commonFields = 0x000e'3fff'3fff'3fff;
  if (uint64_t stray = bits & ~commonFields & ~ownFields)
    return Error{concat("the reserved bits ", Hex{stray}, " are set")};
  return MatrixDescriptor{getField(bits, 0, 14) * 16,
                          getField(bits, 16, 14) * 16,
                          getField(bits, 32, 14) * 16, getField(bits, 49, 3)};
}

Result<MatrixDescriptor> MatrixDescriptor::decodeWgmma(uint64_t bits) {
  Result<MatrixDescriptor> descriptor =
      decodeCommonFields(bits, uint64_t(3) << 62);
  if (unsigned mode = getField(bits, 62, 2); descriptor && mode)
    descriptor->swizzleBytes = 256 >> mode;
  return descriptor;
}

Result<MatrixDescriptor> MatrixDescriptor::decodeTcgen05(uint64_t bits) {
  if (getField(bits, 46, 3) != 1)
    return Error{"bits 46 to 48 must hold 1"};
  unsigned mode = getField(bits, 61, 3);
  if (mode % 2 && mode != 1)
    return Error{concat("there is no swizzle mode ", mode)};
  Result<MatrixDescriptor> descriptor =
      decodeCommonFields(bits, uint64_t(7) << 61 | uint64_t(1) << 46);
  if (descriptor && mode) {
    descriptor->hasWideAtoms = mode == 1;
    descriptor->swizzleBytes = mode == 1 ? 128 : 256 >> mode / 2;
  }
  return descriptor;
}

uint32_t MatrixDescriptor::locate(bool isKMajor, unsigned elementBytes,
                                  unsigned mn, unsigned k) const {
  // The matrix is made of lines, which are contiguous along its major axis.
  unsigned byte = (isKMajor ? k : mn) * elementBytes, line = isKMajor ? mn : k;
  unsigned width = std::max(swizzleBytes, 16u),
           linesShift = hasWideAtoms ? 2 : 3;
  uint32_t nextLines = strideOffset, nextBytes = leadingOffset;
  if (!isKMajor && !swizzleBytes)
    std::swap(nextLines, nextBytes);
  uint32_t address = start + (line & lowBits(linesShift)) * width +
                     (line >> linesShift) * nextLines + (byte & (width - 1)) +
                     (byte >> std::countr_zero(width)) * nextBytes;
  if (hasWideAtoms)
    return swizzleWideAtoms(address, baseOffset);
  return swizzle(address, swizzleBytes, baseOffset);
}

static std::optional<Type> decodeInputType(MmaKind kind, unsigned code) {
  if (kind == MmaKind::TF32)
    return code == 2 ? std::optional(tf32Type) : std::nullopt;
  if (code > 1)
    return std::nullopt;
  if (kind == MmaKind::F16)
    return code ? bf16Type : f16Type;
  if (kind == MmaKind::I8)
    return Type{code ? Kind::Signed : Kind::Unsigned, 8};
  return Type{code ? Kind::E5M2 : Kind::E4M3, 8};
}

Result<InstructionDescriptor> InstructionDescriptor::decode(MmaKind kind,
                                                            uint32_t bits) {
  if (uint32_t stray = bits & (1 << 29 | 1 << 23 | 1 << 6))
    return Error{concat("the reserved bits ", Hex{stray}, " are set")};
  if (bits & 7)
    return Error{"it asks for sparsity, but the instruction is dense"};
  if (bits >> 30)
    return Error{"the simulator does not reuse B with a shift"};
  std::optional<Type> a = decodeInputType(kind, getField(bits, 7, 3));
  std::optional<Type> b = decodeInputType(kind, getField(bits, 10, 3));
  if (!a || !b)
    return Error{concat("the type of ", a ? "B" : "A",
                        " is not one that the simulator has for this kind")};
  unsigned d = getField(bits, 4, 2);
  if (kind == MmaKind::I8 ? d != 2 : d > 1)
    return Error{"the type of D is not one of this kind"};
  return InstructionDescriptor{*a,
                               *b,
                               d == 0   ? f16Type
                               : d == 1 ? f32Type
                                        : s32Type,
                               getField(bits, 24, 5) * 16,
                               getField(bits, 17, 6) * 8,
                               !getField(bits, 15, 1),
                               !getField(bits, 16, 1),
                               getField(bits, 13, 1) != 0,
                               getField(bits, 14, 1) != 0,
                               getField(bits, 3, 1) != 0};
}

Status InstructionDescriptor::verify(unsigned ctaGroup,
                                     bool isWeightStationary) const {
  bool isInteger = !d.isFloat();
  if (a.bits == 16 && a != b)
    return Error{"A and B must both be f16 or both be bf16"};
  if (d == f16Type && (a == bf16Type || a == tf32Type))
    return Error{"bf16 and tf32 accumulate in f32 only"};
  if (isInteger ? negatesA || negatesB : saturates)
    return Error{isInteger ? "integers cannot be negated"
                           : "only integers can saturate"};
  if (isWeightStationary) {
    if ((m != 32 && m != 64 && m != 128) || (n != 64 && n != 128 && n != 256))
      return Error{concat(".ws takes M = 32, 64 or 128 and N = 64, 128 or 256, "
                          "not M = ",
                          m, " and N = ", n)};
    return {};
  }
  if (m != 64 * ctaGroup && m != 128 * ctaGroup)
    return Error{concat("M is ", m, ", but must be ", 64 * ctaGroup, " or ",
                        128 * ctaGroup)};
  bool needsWideStep =
      (isInteger && (n > 32 || ctaGroup == 2)) || (b.bits == 8 && !isBKMajor);
  unsigned step = (needsWideStep ? 16 : 8) * ctaGroup;
  if (!n || n > 256 || n % step)
    return Error{
        concat("N is ", n, ", but must be a multiple of ", step, " up to 256")};
  return {};
}

AccumulatorLayout::AccumulatorLayout(unsigned m, unsigned n, unsigned ctaGroup,
                                     bool isWeightStationary)
    : rows(m / ctaGroup), usesHalfTheLanes(m == 64 && !isWeightStationary),
      parts(usesHalfTheLanes ? 1 : 128 / rows), columns(n / parts) {}

TensorCell AccumulatorLayout::locate(unsigned row, unsigned column) const {
  if (usesHalfTheLanes)
    return {row / 16 * 32 + row % 16, column};
  return {row + rows * (column / columns), column % columns};
}

TensorCell sim::locateInTransfer(TransferShape shape, unsigned lane,
                                 unsigned index) {
  switch (shape) {
  case TransferShape::Lanes32Bits32:
    return {lane, index};
  case TransferShape::Lanes16Bits64:
    return {lane / 4 + 8 * (lane % 2), 2 * index + lane / 2 % 2};
  case TransferShape::Lanes16Bits128:
    return {lane / 4 + 8 * (index % 2), 4 * (index / 2) + lane % 4};
  case TransferShape::Lanes16Bits256: {
    auto [row, column] = locateInAccumulator(lane, index);
    return {row, column};
  }
  default:
    return {lane % 16, index};
  }
}
