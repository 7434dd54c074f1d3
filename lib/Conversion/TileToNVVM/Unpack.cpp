//===- Unpack.cpp - Numbers from the nibbles of a word --------------------===//

#include "Lowering.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static constexpr int64_t kNibbleBits = 4;

/// Both nibbles of byte number `byte` as 16-bit floats, without a `cvt`.
/// Each goes into the last bits of a float whose last place is 1, with its sign
/// flipped so that it counts up from the least value, and that float's own
/// value is taken off again.
static Values unpackPair(Emitter &emitter, Value word, const Int &byte,
                         Type element, bool isUnsigned) {
  constexpr int64_t inBothHalves = 0x10001;
  int64_t bias = ((element.isF16() ? 0x6400 : 0x4300) | (isUnsigned ? 0 : 8)) *
                 inBothHalves;
  Value shifted = LLVM::LShrOp::create(emitter, word, emitter.i32(kNibbleBits));
  // The low half takes that byte of the word, and the high half that of the
  // shifted word, whose bytes `prmt` numbers from 4.
  Value halves =
      LLVM::CallIntrinsicOp::create(
          emitter, word.getType(), emitter.getStringAttr("llvm.nvvm.prmt"),
          {word, shifted, emitter.i32(byte * 0x101 + 0x400)})
          .getResult(0);
  Int biased = (emitter.wrap(halves) & 15 * inBothHalves) ^ bias;
  auto pair = VectorType::get({2}, element);
  Value values =
      LLVM::FSubOp::create(emitter, emitter.bitcast(emitter.i32(biased), pair),
                           emitter.bitcast(emitter.i32(bias), pair));
  return emitter.unpack(values, element);
}

static Value unpackOne(Emitter &emitter, Value word, const Int &nibble,
                       Type element, bool isUnsigned) {
  constexpr int64_t topNibble = 28;
  Value value = LLVM::ShlOp::create(
      emitter, word, emitter.i32(topNibble - nibble * kNibbleBits));
  if (isUnsigned)
    value = LLVM::LShrOp::create(emitter, value, emitter.i32(topNibble));
  else
    value = LLVM::AShrOp::create(emitter, value, emitter.i32(topNibble));
  if (isa<FloatType>(element))
    return arith::SIToFPOp::create(emitter, element, value);
  return emitter.wrap(value).get(emitter, element.getIntOrFloatBitWidth());
}

/// Each thread has the whole of each group of bytes that it needs, and picks
/// from it by its own coordinate.
static Values lowerUnpack(UnpackOp op, Operands<UnpackOp> operands,
                          Emitter &emitter) {
  const Layout &source = getLayout(op.getSource());
  const Layout &result = getLayout(op);
  auto dim = static_cast<int>(op.getDim());
  Type element = op.getType().getElementType();
  int64_t groupBytes =
      std::gcd(kWordBytes, source.getRunLength(Axis::Register, dim));
  int64_t group = 2 * groupBytes;

  Values bytes = emitter.unpack(operands.getSource(), op.getSource().getType());
  Values words(bytes.size());
  for (ArrayRef<int64_t> vector : getVectors(source, dim, groupBytes))
    words[vector.front()] = emitter.i32(
        emitter.wrap(emitter.toWords(gather(bytes, vector)).front()));

  bool hasPairs =
      result.getRunLength(Axis::Register, dim) % 2 == 0 &&
      (element.isF16() || (element.isBF16() && getTarget(op).capability >= 80));
  Int first = emitter.getThread(result).getCoordinates(result)[dim] % group;
  Values scalars(result.getSize(Axis::Register));
  for (ArrayRef<int64_t> vector : getVectors(result, dim, hasPairs ? 2 : 1)) {
    Coordinates place = result.getCoordinates(Axis::Register, vector.front());
    Int nibble = first + place[dim] % group;
    place[dim] = place[dim] / group * groupBytes;
    Value word = words[source.locate(place)[Axis::Register]];
    Values values = hasPairs ? unpackPair(emitter, word, nibble / 2, element,
                                          op.getIsUnsigned())
                             : Values{unpackOne(emitter, word, nibble, element,
                                                op.getIsUnsigned())};
    for (auto [reg, value] : llvm::zip_equal(vector, values))
      scalars[reg] = value;
  }
  return emitter.pack(scalars, op.getType());
}

void tile::addUnpackLowerings(Lowerings &lowerings) {
  lowerings.add(lowerUnpack);
}
