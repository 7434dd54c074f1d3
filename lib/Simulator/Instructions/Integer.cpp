//===- Integer.cpp - Integer arithmetic and logic -------------------------===//

#include "Elementwise.h"

using namespace tile::sim;

using Bits = uint64_t;
__extension__ using Wide = __int128;

static Type takeInteger(Decoder &d, bool mayBePacked = false) {
  Type type = d.takeType();
  d.check(!type.isFloat() && type.bits >= 16 &&
          (type.count == 1 || mayBePacked));
  return type;
}

static Wide widen(Type type, Bits raw) {
  Bits value = type.extend(raw);
  return type.isSigned() ? Wide(int64_t(value)) : Wide(value);
}

static Bits multiplyHigh(Type type, Bits a, Bits b) {
  Wide product;
  __builtin_mul_overflow(widen(type, a), widen(type, b), &product);
  return Bits(product >> type.bits);
}

/// `sum(a, b, c, carry)` gives a result that overflows `type` if it carries.
static Action withCarry(Operands operands, Type type, bool reads, bool writes,
                        std::function<Wide(Bits, Bits, Bits, bool)> sum) {
  return [=, sum = std::move(sum)](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      auto get = [&](unsigned i) {
        return warp[operands.sources[i]][lane] & lowBits(type.bits);
      };
      Wide total = sum(get(0), get(1), get(2), reads && warp.carry >> lane & 1);
      warp[operands.result][lane] = Bits(total);
      if (writes)
        warp.carry = (warp.carry & ~laneBit(lane)) |
                     Mask(total >> type.bits != 0) << lane;
    }
  };
}

static Action decodeAddOrSubtract(Decoder &d) {
  bool subtracts = d.getName().starts_with("sub");
  bool readsCarry = d.getName().ends_with('c'), writesCarry = d.take("cc");
  Type type = takeInteger(d, !subtracts);
  Operands operands(d, {type, type});
  if (readsCarry || writesCarry)
    return withCarry(operands, type, readsCarry, writesCarry,
                     [=](Bits a, Bits b, Bits, bool carry) {
                       return subtracts ? Wide(a) - b - carry
                                        : Wide(a) + b + carry;
                     });
  if (type == s32Type && d.take("sat"))
    return mapLanes(operands, [=](Bits a, Bits b) {
      int64_t x = int32_t(a), y = int32_t(b);
      return std::clamp<int64_t>(subtracts ? x - y : x + y, INT32_MIN,
                                 INT32_MAX);
    });
  if (type.count == 2)
    return mapElements(operands, type,
                       [](Bits a, Bits b, Bits) { return a + b; });
  if (subtracts)
    return mapLanes(operands, [](Bits a, Bits b) { return a - b; });
  return mapLanes(operands, [](Bits a, Bits b) { return a + b; });
}

static Action decodeMultiply(Decoder &d) {
  enum { low, high, wide };
  int part = d.expectOneOf({"lo", "hi", "wide"});
  Type type = takeInteger(d);
  d.check(part != wide || type.bits < 64);
  Operands operands(d, {type, type});
  bool adds = d.getName().starts_with("mad");
  operands.sources[2] =
      adds ? d.source(type) : d.builder.getPreset(Preset::Literal, 0);

  bool readsCarry = d.getName() == "madc", writesCarry = adds && d.take("cc");
  if (readsCarry || writesCarry)
    return withCarry(operands, type, readsCarry, writesCarry,
                     [=](Bits a, Bits b, Bits c, bool carry) {
                       Bits product =
                           part == high ? multiplyHigh(type, a, b) : a * b;
                       return Wide(product & lowBits(type.bits)) + c + carry;
                     });
  if (d.getName().ends_with("24")) {
    Type narrow{type.kind, 24};
    return mapLanes(operands, [=](Bits a, Bits b, Bits c) {
      return (narrow.extend(a) * narrow.extend(b) >> (part == high ? 16 : 0)) +
             c;
    });
  }
  if (part == low)
    return mapLanes(operands, [](Bits a, Bits b, Bits c) { return a * b + c; });
  if (part == wide)
    return mapLanes(operands, [=](Bits a, Bits b, Bits c) {
      return type.extend(a) * type.extend(b) + c;
    });
  return mapLanes(operands, [=](Bits a, Bits b, Bits c) {
    return multiplyHigh(type, a, b) + c;
  });
}

static Action decodeDivide(Decoder &d) {
  bool wantsRemainder = d.getName() == "rem";
  Type type = takeInteger(d);
  return mapLanes({d, {type, type}}, [=](Bits a, Bits b) -> Bits {
    Bits x = type.extend(a), y = type.extend(b);
    // The ISA leaves this open, and does not trap.
    if (y == 0)
      return ~Bits(0);
    if (!type.isSigned())
      return wantsRemainder ? x % y : x / y;
    if (int64_t(y) == -1)
      return wantsRemainder ? 0 : -x;
    return wantsRemainder ? int64_t(x) % int64_t(y) : int64_t(x) / int64_t(y);
  });
}

static Action decodeMinOrMax(Decoder &d) {
  bool wantsMax = d.getName() == "max";
  Type type = takeInteger(d, true);
  bool relu = type.isSigned() && d.take("relu");
  if (relu)
    d.require(90);
  return mapElements(
      {d, {type, type}}, type, [=](Bits a, Bits b, Bits) -> Bits {
        Bits chosen =
            (type.getOrderKey(a) < type.getOrderKey(b)) == wantsMax ? b : a;
        return relu && int64_t(type.extend(chosen)) < 0 ? 0 : chosen;
      });
}

static Action decodeNegateOrAbsolute(Decoder &d) {
  bool always = d.getName() == "neg";
  Type type = takeInteger(d);
  return mapLanes({d, {type}}, [=](Bits a) {
    return always || int64_t(type.extend(a)) < 0 ? -a : a;
  });
}

template <typename Logic>
static Action decodeLogic(Decoder &d) {
  constexpr bool isUnary = std::invocable<Logic, Bits>;
  auto apply = [](Bits a, [[maybe_unused]] Bits b) -> Bits {
    if constexpr (isUnary)
      return Logic()(a);
    else
      return Logic()(a, b);
  };
  if (!d.take("pred")) {
    Type type = takeInteger(d);
    return mapLanes(isUnary ? Operands(d, {type}) : Operands(d, {type, type}),
                    apply);
  }
  Slot result = d.predicateResult();
  Predicate a = d.predicate(), b = isUnary ? a : d.predicate();
  return [=](Warp &warp, Mask lanes) {
    warp.writePredicate(result, lanes, apply(warp.read(a), warp.read(b)));
  };
}

static Action decodeLookUpTable(Decoder &d) {
  d.expect("b32");
  Operands operands(d, {u32Type, u32Type, u32Type});
  int64_t table = d.integer(0, 255);
  return mapLanes(operands, [=](Bits a, Bits b, Bits c) {
    Bits result = 0;
    for (unsigned row : Lanes(table))
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
}

static Action decodeShift(Decoder &d) {
  Type type = takeInteger(d);
  Operands operands(d, {type, u32Type});
  if (d.getName() == "shl")
    return mapLanes(operands, [](Bits a, Bits b) {
      return uint32_t(b) < 64 ? a << uint32_t(b) : 0;
    });
  if (type.isSigned())
    return mapLanes(operands, [=](Bits a, Bits b) {
      return int64_t(type.extend(a)) >> std::min(uint32_t(b), 63u);
    });
  return mapLanes(operands, [mask = lowBits(type.bits)](Bits a, Bits b) {
    return uint32_t(b) < 64 ? (a & mask) >> uint32_t(b) : 0;
  });
}

static unsigned limitCount(Bits count, bool clamps) {
  return clamps ? std::min(uint32_t(count), 32u) : count & 31;
}

static Action decodeFunnelShift(Decoder &d) {
  bool left = d.expectOneOf({"r", "l"}),
       clamps = d.expectOneOf({"wrap", "clamp"});
  d.expect("b32");
  return mapLanes(
      {d, {u32Type, u32Type, u32Type}}, [=](Bits a, Bits b, Bits c) {
        unsigned count = limitCount(c, clamps);
        return (b << 32 | uint32_t(a)) >> (left ? 32 - count : count);
      });
}

static Action decodeExtract(Decoder &d) {
  Type type = takeInteger(d);
  return mapLanes({d, {type, u32Type, u32Type}}, [=](Bits a, Bits b, Bits c) {
    unsigned start = b & 0xff, length = c & 0xff;
    Bits value = type.extend(a);
    if (type.isSigned())
      value = int64_t(value) >> std::min(start, 63u);
    else
      value = start < 64 ? value >> start : 0;
    return length
               ? Type{type.kind, uint8_t(std::min(length, 64u))}.extend(value)
               : 0;
  });
}

static Action decodeInsert(Decoder &d) {
  Type type = takeInteger(d);
  return mapLanes({d, {type, type, u32Type, u32Type}},
                  [](Bits a, Bits b, Bits c, Bits e) {
                    unsigned start = c & 0xff;
                    if (start >= 64)
                      return b;
                    Bits field = lowBits(e & 0xff) << start;
                    return (b & ~field) | (a << start & field);
                  });
}

static Action decodeMask(Decoder &d) {
  bool clamps = d.expectOneOf({"wrap", "clamp"});
  d.expect("b32");
  return mapLanes({d, {u32Type, u32Type}}, [=](Bits a, Bits b) {
    return lowBits(limitCount(b, clamps)) << limitCount(a, clamps);
  });
}

static Action decodeExtend(Decoder &d) {
  bool clamps = d.expectOneOf({"wrap", "clamp"});
  Type type = takeInteger(d);
  return mapLanes({d, {type, u32Type}}, [=](Bits a, Bits b) {
    uint8_t width = limitCount(b, clamps);
    return width ? Type{type.kind, width}.extend(a) : 0;
  });
}

static Action decodePermute(Decoder &d) {
  // Each mode is a choice among four ordinary selectors.
  static constexpr uint16_t selectors[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  int mode = d.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  d.expect("b32");
  return mapLanes(
      {d, {u32Type, u32Type, u32Type}}, [=](Bits a, Bits b, Bits c) {
        Bits bytes = b << 32 | uint32_t(a), result = 0;
        Bits selector = mode < 0 ? c : selectors[mode][c & 3];
        for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
          auto byte = static_cast<int8_t>(bytes >> 8 * (selector & 7));
          result |= Bits(uint8_t(selector & 8 ? byte >> 7 : byte)) << 8 * i;
        }
        return result;
      });
}

static Action decodeBitCount(Decoder &d) {
  Type type = takeInteger(d);
  Operands operands(d, {type});
  Bits mask = lowBits(type.bits);
  if (d.getName() == "popc")
    return mapLanes(operands, [=](Bits a) { return std::popcount(a & mask); });
  if (d.getName() == "clz")
    return mapLanes(
        operands, [=](Bits a) { return type.bits - std::bit_width(a & mask); });
  if (d.getName() == "cnot")
    return mapLanes(operands, [=](Bits a) { return (a & mask) == 0; });
  bool wantsShift = d.take("shiftamt");
  return mapLanes(operands, [=](Bits a) -> Bits {
    bool isNegative = type.isSigned() && int64_t(type.extend(a)) < 0;
    Bits width = std::bit_width((isNegative ? ~a : a) & mask);
    return wantsShift && width ? type.bits - width : width - 1;
  });
}

static Action decodeReverse(Decoder &d) {
  Type type = takeInteger(d);
  return mapLanes({d, {type}}, [=](Bits a) {
    Bits result = 0;
    for (unsigned i = 0; i < type.bits; ++i)
      result = result << 1 | (a >> i & 1);
    return result;
  });
}

static Action decodeAbsoluteDifference(Decoder &d) {
  Type type = takeInteger(d);
  return mapLanes({d, {type, type, type}}, [=](Bits a, Bits b, Bits c) {
    return c + (type.getOrderKey(a) < type.getOrderKey(b) ? b - a : a - b);
  });
}

static Action decodeDotProduct(Decoder &d) {
  unsigned terms = d.getName() == "dp4a" ? 4 : 2;
  unsigned skipped = terms == 2 && d.expectOneOf({"lo", "hi"}) ? 16 : 0;
  Type left{takeInteger(d).kind, uint8_t(32 / terms)};
  Type right{takeInteger(d).kind, 8};
  return mapLanes({d, {u32Type, u32Type, u32Type}},
                  [=](Bits a, Bits b, Bits c) {
                    for (unsigned i = 0; i < terms; ++i)
                      c += left.extend(a >> i * left.bits) *
                           right.extend(b >> (skipped + 8 * i));
                    return c;
                  });
}

void tile::sim::addIntegerInstructions(InstructionTable &table) {
  for (const char *name : {"add", "addc", "sub", "subc"})
    table[name] = decodeAddOrSubtract;
  for (const char *name : {"mul", "mad", "madc", "mul24", "mad24"})
    table[name] = decodeMultiply;
  for (const char *name : {"popc", "clz", "cnot", "bfind"})
    table[name] = decodeBitCount;
  table["div"] = table["rem"] = decodeDivide;
  table["min"] = table["max"] = decodeMinOrMax;
  table["neg"] = table["abs"] = decodeNegateOrAbsolute;
  table["shl"] = table["shr"] = decodeShift;
  table["dp4a"] = table["dp2a"] = decodeDotProduct;
  table["and"] = decodeLogic<std::bit_and<Bits>>;
  table["or"] = decodeLogic<std::bit_or<Bits>>;
  table["xor"] = decodeLogic<std::bit_xor<Bits>>;
  table["not"] = decodeLogic<std::bit_not<Bits>>;
  table["lop3"] = decodeLookUpTable;
  table["shf"] = decodeFunnelShift;
  table["bfe"] = decodeExtract;
  table["bfi"] = decodeInsert;
  table["bmsk"] = decodeMask;
  table["szext"] = decodeExtend;
  table["prmt"] = decodePermute;
  table["brev"] = decodeReverse;
  table["sad"] = decodeAbsoluteDifference;
}
