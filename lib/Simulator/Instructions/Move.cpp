//===- Move.cpp - Moves, comparisons, selection and conversion ------------===//

#include "Elementwise.h"

#include <cmath>

using namespace tile::sim;

using Bits = uint64_t;

/// The rows of a value, low bits first.
static std::vector<Slot> getRows(Decoder &d, Type type, bool isResult) {
  bool isWide = d.peekOperand().bits == 128;
  d.check(isWide == (type.bits == 128), "b128 goes with 128-bit registers");
  Slot slot = isResult ? d.result() : d.source(type);
  return isWide ? std::vector{slot, slot + 1} : std::vector{slot};
}

static Action decodeMove(Decoder &d) {
  Type type = d.takeType();
  if (type == predType) {
    Slot result = d.predicateResult();
    return [=, source = d.predicate()](Warp &warp, Mask lanes) {
      warp.writePredicate(result, lanes, warp.read(source));
    };
  }
  std::vector<Slot> results =
      d.nextIs(Operand::Vector) ? d.results() : getRows(d, type, true);
  std::vector<Slot> sources = d.nextIs(Operand::Vector)
                                  ? d.sources(0, {Kind::Bits, 8})
                                  : getRows(d, type, false);
  if (results.size() == 1 && sources.size() == 1)
    return [to = results[0], from = sources[0]](Warp &warp, Mask lanes) {
      const Row &row = warp[from];
      warp.assign(to, lanes, [&](unsigned lane) { return row[lane]; });
    };

  unsigned bits = type.getBytes() * 8;
  for (size_t parts : {results.size(), sources.size()})
    d.check(std::has_single_bit(parts) && parts <= 4 && bits / parts >= 8 &&
                bits / parts <= 64,
            "the vector does not fit the type");
  unsigned resultBits = bits / results.size(),
           sourceBits = bits / sources.size();
  return [=](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      Bits words[2] = {};
      for (unsigned i = 0, at = 0; i < sources.size(); ++i, at += sourceBits)
        words[at / 64] |= (warp[sources[i]][lane] & lowBits(sourceBits))
                          << at % 64;
      for (unsigned i = 0, at = 0; i < results.size(); ++i, at += resultBits)
        warp[results[i]][lane] = words[at / 64] >> at % 64;
    }
  };
}

static Action decodeSelect(Decoder &d) {
  Type type = d.takeType();
  Operands operands(d, {type, type});
  return [=, condition = d.predicate()](Warp &warp, Mask lanes) {
    Mask chosen = warp.read(condition);
    const Row *rows[] = {&warp[operands.sources[1]],
                         &warp[operands.sources[0]]};
    warp.assign(operands.result, lanes, [&](unsigned lane) {
      return (*rows[chosen >> lane & 1])[lane];
    });
  };
}

namespace {
/// What `setp` and `set` share.
class Comparison {
public:
  /// Takes the operands that follow the results.
  Comparison(Decoder &d, Type type)
      : type(type), flushes(type.isFloat() && d.take("ftz")),
        combiner(d.takeOneOf({"and", "or", "xor"})) {
    static constexpr uint8_t ordered[] = {
        equal, less | greater, less, less | equal, greater, greater | equal};
    int test = d.takeOneOf({"eq", "ne", "lt", "le", "gt", "ge"});
    if (test >= 0) {
      accepted = ordered[test];
    } else if (!type.isFloat()) {
      accepted = ordered[2 + d.expectOneOf({"lo", "ls", "hi", "hs"})];
      this->type.kind = Kind::Unsigned;
    } else if (d.take("num")) {
      accepted = less | equal | greater;
    } else {
      test = d.expectOneOf({"equ", "neu", "ltu", "leu", "gtu", "geu", "nan"});
      accepted = unordered | (test < 6 ? ordered[test] : 0);
    }
    d.check(type.bits >= 16);
    if (type.kind == Kind::BF16)
      d.require(90);
    left = d.source(type);
    right = d.source(type);
    if (combiner >= 0)
      other = d.predicate();
  }

  /// Compares one element of each lane.
  Mask compare(Warp &warp, unsigned element) const {
    const Row &a = warp[left], &b = warp[right];
    Mask result = 0;
    auto note = [&](unsigned lane, auto x, auto y) {
      unsigned relation = 3 - 3 * (x < y) - 2 * (x == y) - (x > y);
      result |= Mask(accepted >> relation & 1) << lane;
    };
    if (type.isFloat())
      for (unsigned lane = 0; lane < warpSize; ++lane)
        note(lane, decode(a[lane], element), decode(b[lane], element));
    else
      for (unsigned lane = 0; lane < warpSize; ++lane)
        note(lane, type.getOrderKey(a[lane]), type.getOrderKey(b[lane]));
    return result;
  }

  Mask combine(Warp &warp, Mask result) const {
    Mask c = warp.read(other);
    return combiner < 0    ? result
           : combiner == 0 ? result & c
           : combiner == 1 ? result | c
                           : result ^ c;
  }

private:
  enum : uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

  double decode(Bits raw, unsigned element) const {
    raw >>= element * type.bits;
    return decodeNumber(type, flushes ? flushSubnormal(type, raw) : raw);
  }

  Type type;
  bool flushes;
  int combiner;
  uint8_t accepted;
  Slot left, right;
  Predicate other;
};
} // namespace

static Action decodeSetPredicate(Decoder &d) {
  Type type = d.takeType();
  bool isPair = d.splitPair();
  Slot first = d.predicateResult();
  Slot second = isPair ? d.predicateResult() : sinkSlot;
  return [=, comparison = Comparison(d, type)](Warp &warp, Mask lanes) {
    Mask low = comparison.compare(warp, 0);
    Mask high = type.count == 2 ? comparison.compare(warp, 1) : ~low;
    high = comparison.combine(warp, high);
    warp.writePredicate(first, lanes, comparison.combine(warp, low));
    warp.writePredicate(second, lanes, high);
  };
}

static Action decodeSet(Decoder &d) {
  Type to = d.takeType(), from = d.takeType();
  Slot result = d.result();
  unsigned bits = to.getBytes() * 8 / from.count;
  Bits truth = to.isFloat() ? encodeFloat(to.kind, 1) : lowBits(bits);
  return [=, comparison = Comparison(d, from)](Warp &warp, Mask lanes) {
    Mask outcomes[2] = {};
    for (unsigned i = 0; i < from.count; ++i)
      outcomes[i] = comparison.combine(warp, comparison.compare(warp, i));
    for (unsigned lane : Lanes(lanes))
      warp[result][lane] = (outcomes[0] >> lane & 1 ? truth : 0) |
                           (outcomes[1] >> lane & 1 ? truth << bits % 64 : 0);
  };
}

namespace {
struct Conversion {
  Bits operator()(Bits raw) const;
  Bits clampInteger(bool negative, Bits magnitude) const;

  Type to, from;
  Rounding rounding;
  bool isIntegral, flushes, saturates, staysFinite, relu;
};
} // namespace

Bits Conversion::clampInteger(bool negative, Bits magnitude) const {
  Bits most = lowBits(to.bits - to.isSigned());
  if (!negative)
    return std::min(magnitude, most);
  return to.isSigned() ? -std::min(magnitude, most + 1) : 0;
}

Bits Conversion::operator()(Bits raw) const {
  if (!from.isFloat()) {
    Bits value = from.extend(raw);
    bool negative = from.isSigned() && int64_t(value) < 0;
    Bits magnitude = negative ? -value : value;
    if (!to.isFloat())
      return clampInteger(negative, magnitude);
    if (saturates)
      return encodeFloat(to.kind, !negative && magnitude);
    return encodeInteger(to.kind, negative, magnitude, rounding);
  }
  double value = decodeNumber(
      from, flushes && from == f32Type ? flushSubnormal(from, raw) : raw);
  if (isIntegral)
    value = roundToIntegral(value, rounding);
  if (!to.isFloat()) {
    if (std::isnan(value))
      return from.bits == 64 || to.bits == 64
                 ? to.extend(Bits(1) << (to.bits - 1))
                 : 0;
    double magnitude = std::abs(value);
    return clampInteger(value < 0,
                        magnitude < 0x1p64 ? Bits(magnitude) : ~Bits(0));
  }
  if (saturates)
    value = value > 0 ? std::min(value, 1.0) : 0;
  if (relu && value <= 0)
    value = 0;
  Bits result = encodeFloat(to.kind, value, rounding, staysFinite);
  return flushes && to == f32Type ? flushSubnormal(to, result) : result;
}

static void checkConversion(Decoder &d, Type to, Type from, bool rounds,
                            const Conversion &conversion) {
  d.check(to.kind > Kind::Bits && from.kind > Kind::Bits &&
          (to.count == from.count || (to.count == 2 && from == f32Type)) &&
          to.getBytes() * to.count <= 8);
  if (to.isFloat() && (!from.isFloat() || to.bits < from.bits))
    d.check(rounds && !conversion.isIntegral, "it needs a rounding modifier");
  if (!to.isFloat() && from.isFloat())
    d.check(conversion.isIntegral, "it needs an integer rounding modifier");
  if (to.isFloat() && to.bits == 8)
    d.check(conversion.staysFinite && to.count == 2,
            "fp8 results come in pairs and need .satfinite");
  if (conversion.relu || (to.count == 2 && from.count == 1))
    d.require(80);
  if ((to.kind == Kind::BF16 && from != f32Type) ||
      (from.kind == Kind::BF16 && to != f32Type) ||
      (to == tf32Type && conversion.rounding != Rounding::NearestAway))
    d.require(90);
}

static Action decodeConvert(Decoder &d) {
  Type to = d.takeType(), from = d.takeType();
  int mode =
      d.takeOneOf({"rn", "rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi"});
  Conversion convert{
      to.getElement(),     from.getElement(), Rounding(std::max(mode, 0) % 5),
      mode >= 5,           d.take("ftz"),     d.take("sat"),
      d.take("satfinite"), d.take("relu")};
  checkConversion(d, to, from, mode >= 0, convert);

  if (to.count == 2) {
    bool isPacked = from.count == 2;
    return mapLanes(isPacked ? Operands(d, {from}) : Operands(d, {from, from}),
                    [=](Bits a, Bits b) {
                      Bits low = isPacked ? a : b;
                      Bits high = isPacked ? a >> from.bits : a;
                      return convert(low) | convert(high) << to.bits;
                    });
  }
  if (!to.isFloat() && !from.isFloat() && !convert.saturates)
    return mapLanes({d, {from}},
                    [=](Bits a) { return to.extend(from.extend(a)); });
  return mapLanes({d, {from}}, convert);
}

void tile::sim::addMoveInstructions(InstructionTable &table) {
  table["mov"] = decodeMove;
  table["selp"] = decodeSelect;
  table["setp"] = decodeSetPredicate;
  table["set"] = decodeSet;
  table["cvt"] = decodeConvert;
}
