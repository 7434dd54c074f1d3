//===- Decoder.cpp - From one statement to its action ---------------------===//

#include "Decoder.h"
#include "Machine.h"

#include <algorithm>

using namespace tile::sim;

static const InstructionTable &getInstructionTable() {
  static const InstructionTable instructions = [] {
    InstructionTable table;
    for (auto add :
         {addIntegerInstructions, addFloatInstructions, addMoveInstructions,
          addControlInstructions, addCallInstructions, addWarpInstructions,
          addBarrierInstructions, addMemoryInstructions, addCopyInstructions,
          addMbarrierInstructions, addMmaInstructions, addWgmmaInstructions,
          addTcgen05Instructions})
      add(table);
    return table;
  }();
  return instructions;
}

Slot KernelBuilder::getPreset(Preset::Source source, uint64_t value) {
  auto [entry, isNew] =
      presetSlots.try_emplace({source, value}, kernel.slotCount);
  if (isNew)
    kernel.presets.push_back({source, value, kernel.slotCount++});
  return entry->second;
}

/// Follows the parameters through the registers to the addresses of stores.
static uint64_t findStoredParameters(const PtxKernel &kernel,
                                     const std::vector<DataFlow> &flows) {
  constexpr uint64_t anyAddress = uint64_t(1) << 63;
  std::vector<uint64_t> origins(kernel.slotCount);
  for (const Preset &preset : kernel.presets)
    if (preset.source == Preset::Parameter)
      origins[preset.slot] = uint64_t(1)
                             << std::min<uint64_t>(preset.value, 63);
  uint64_t stored = 0;
  for (bool changed = true; changed;) {
    changed = false;
    for (const DataFlow &flow : flows) {
      uint64_t origin = flow.loadsPointer ? anyAddress : 0;
      for (Slot slot : flow.reads)
        origin |= origins[slot];
      for (Slot slot : flow.writes) {
        if (slot == sinkSlot || !(origin & ~origins[slot]))
          continue;
        origins[slot] |= origin;
        changed = true;
      }
      stored |= origins[flow.storesThrough];
    }
  }
  return stored;
}

void KernelBuilder::finish() {
  kernel.storedParameters = findStoredParameters(kernel, flows);
  if (kernel.watchedNames.empty())
    return;
  for (size_t i = 0; i < flows.size(); ++i) {
    if (flows[i].isWgmma)
      continue;
    for (const std::vector<Slot> *slots : {&flows[i].reads, &flows[i].writes})
      for (Slot slot : *slots)
        if (kernel.watchedNames.contains(slot))
          kernel.code[i].watched.push_back(slot);
  }
}

Decoder::Decoder(Lexer &lexer, KernelBuilder &builder, Token opcode,
                 std::vector<Operand> operands)
    : builder(builder), lexer(lexer), opcode(opcode),
      operands(std::move(operands)) {
  std::string_view rest = opcode.text;
  name = rest.substr(0, rest.find('.'));
  rest.remove_prefix(name.size());
  while (!rest.empty()) {
    modifiers.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers.back().size() + 1);
  }
}

void Decoder::decode(Predicate guard, unsigned location) {
  const InstructionTable &table = getInstructionTable();
  auto entry = table.end();
  if (std::optional<Type> type = peekType(); type && type->isFloat())
    entry = table.find(std::string(name) + ".f");
  if (entry == table.end())
    entry = table.find(name);
  if (entry == table.end())
    return lexer.fail(opcode,
                      concat("unknown instruction '", opcode.text, "'"));

  instruction.run = entry->second(*this);
  if (!modifiers.empty())
    fail(concat("unknown or misplaced modifier '.", modifiers.front(), "'"));
  if (countOperands())
    fail("too many operands");
  instruction.guard = guard;
  info.opcode = opcode.text;
  info.line = opcode.line;
  info.location = location;
  builder.kernel.code.push_back(std::move(instruction));
  builder.kernel.info.push_back(std::move(info));
  builder.flows.push_back(std::move(flow));
}

Action Decoder::fail(std::string_view problem) {
  lexer.fail(opcode, concat("'", opcode.text, "': ", problem));
  return {};
}

void Decoder::check(bool valid, std::string_view problem) {
  if (!valid)
    fail(problem);
}

void Decoder::requireTarget(bool satisfied, std::string_view needed) {
  if (!satisfied)
    lexer.fail(opcode, concat("'", opcode.text, "' needs ", needed,
                              ", but the target is ", builder.target.name));
}

void Decoder::require(unsigned number) {
  if (builder.target.number < number)
    requireTarget(false, concat("sm_", number, " or later"));
}

bool Decoder::take(std::string_view modifier) {
  return takeOneOf({modifier}) == 0;
}

int Decoder::takeOneOf(std::initializer_list<std::string_view> choices) {
  for (auto at = modifiers.begin(); at != modifiers.end(); ++at) {
    const auto *choice = std::find(choices.begin(), choices.end(), *at);
    if (choice != choices.end()) {
      modifiers.erase(at);
      return static_cast<int>(choice - choices.begin());
    }
  }
  return -1;
}

int Decoder::expectOneOf(std::initializer_list<std::string_view> choices) {
  int choice = takeOneOf(choices);
  if (choice >= 0)
    return choice;
  std::string list;
  for (std::string_view spelling : choices)
    list += concat(list.empty() ? "." : ", .", spelling);
  fail(concat("expected ", choices.size() > 1 ? "one of " : "", list));
  return 0;
}

std::optional<std::string_view>
Decoder::takeWithPrefix(std::string_view prefix) {
  for (std::string_view modifier : modifiers)
    if (modifier.starts_with(prefix) && take(modifier))
      return modifier.substr(prefix.size());
  return std::nullopt;
}

std::optional<Type> Decoder::peekType() const {
  for (std::string_view modifier : modifiers)
    if (std::optional<Type> type = parseType(modifier))
      return type;
  return std::nullopt;
}

Type Decoder::takeType() {
  for (std::string_view modifier : modifiers) {
    std::optional<Type> type = parseType(modifier);
    if (!type)
      continue;
    take(modifier);
    if (type->bits == 128 && name != "mov" && name != "ld" && name != "st")
      break;
    if (type->kind == Kind::BF16 || type->kind == Kind::TF32)
      require(80);
    else if (type->kind == Kind::E4M3 || type->kind == Kind::E5M2)
      require(89);
    else if (type->count == 2 && !type->isHalf())
      require(type->isFloat() ? 100 : 90);
    return *type;
  }
  fail("its type is missing or unknown");
  return u32Type;
}

Space Decoder::takeSpace() {
  static constexpr Space spaces[] = {
      Space::Generic, Space::Global, Space::Const,
      Space::Shared,  Space::Shared, Space::SharedCluster,
      Space::Local,   Space::Param,  Space::Param};
  Space space = spaces[1 + takeOneOf({"global", "const", "shared",
                                      "shared::cta", "shared::cluster", "local",
                                      "param", "param::entry"})];
  if (space == Space::SharedCluster)
    require(90);
  // The parser keeps a call's parameters in local memory.
  for (const Operand &operand : operands)
    if (space == Space::Param && operand.form == Operand::Memory &&
        operand.parts.front().space == Space::Local)
      return Space::Local;
  return space;
}

std::optional<Rounding> Decoder::takeRounding() {
  int choice = takeOneOf({"rn", "rz", "rm", "rp"});
  return choice < 0 ? std::nullopt : std::optional(Rounding(choice));
}

bool Decoder::takeCacheHints() {
  takeOneOf({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
             "L1::evict_last", "L1::no_allocate"});
  if (int size = takeOneOf({"L2::64B", "L2::128B", "L2::256B"}); size >= 0)
    require(size == 2 ? 80 : 75);
  if (!take("L2::cache_hint"))
    return false;
  require(80);
  return true;
}

void Decoder::expectFullWarp() {
  expect("sync");
  expect("aligned");
  instruction.convergence = Convergence::FullWarp;
}

Slot Decoder::members() {
  instruction.convergence = Convergence::Members;
  return instruction.members = source();
}

const Operand &Decoder::peekOperand() const {
  static const Operand missing;
  return countOperands() ? operands[next] : missing;
}

bool Decoder::nextIs(Operand::Form form) const {
  return countOperands() && operands[next].form == form;
}

bool Decoder::nextIsPredicate() const {
  return nextIs(Operand::Register) && operands[next].bits == 1;
}

const Operand &Decoder::takeOperand() {
  const Operand &operand = peekOperand();
  if (countOperands())
    ++next;
  else
    fail("too few operands");
  return operand;
}

void Decoder::failAt(const Operand &operand, std::string_view expected) {
  lexer.fail(operand.token,
             operand.form == Operand::Label
                 ? concat("'", operand.token.text, "' is not declared")
                 : concat("'", opcode.text, "': expected ", expected));
}

Slot Decoder::toResult(const Operand &operand) {
  if (operand.form != Operand::Sink &&
      (operand.form != Operand::Register || operand.bits == 1))
    failAt(operand, "a data register");
  flow.writes.push_back(operand.slot);
  return operand.slot;
}

Slot Decoder::toSource(const Operand &operand, Type type) {
  Slot slot = operand.slot;
  if (operand.form == Operand::Immediate) {
    auto [form, bits] = operand.literal;
    if (form == Literal::Double && type == f32Type)
      bits = encodeFloat(Kind::F32, asDouble(bits));
    else if (form == Literal::Single && type == f64Type)
      bits = encodeFloat(Kind::F64, asFloat(bits));
    else if (form == Literal::Integer && bits && type.isFloat() &&
             type.bits >= 32 && type.count == 1)
      failAt(operand, "a floating-point number");
    slot = builder.getPreset(Preset::Literal, bits);
  } else if ((operand.form != Operand::Register || operand.bits == 1) &&
             operand.form != Operand::Preset) {
    failAt(operand, "a data register or a number");
  } else if (operand.form == Operand::Register && operand.bits < type.bits) {
    failAt(operand, concat("a register of ", type.bits, " bits"));
  }
  flow.reads.push_back(slot);
  return slot;
}

Slot Decoder::result() { return toResult(takeOperand()); }
Slot Decoder::source(Type type) { return toSource(takeOperand(), type); }

Slot Decoder::predicateResult() {
  bool valid = nextIsPredicate() || nextIs(Operand::Sink);
  const Operand &operand = takeOperand();
  if (!valid || operand.negated)
    failAt(operand, "a predicate register");
  return operand.slot;
}

Predicate Decoder::predicate() {
  bool isRegister = nextIsPredicate();
  const Operand &operand = takeOperand();
  if (operand.form == Operand::Immediate)
    return {builder.getPreset(Preset::Literal, 0), operand.literal.bits != 0};
  if (!isRegister)
    failAt(operand, "a predicate");
  return {operand.slot, operand.negated};
}

bool Decoder::splitPair() {
  if (!nextIs(Operand::Pair))
    return false;
  std::vector<Operand> parts = std::move(operands[next].parts);
  operands[next] = parts[1];
  operands.insert(operands.begin() + static_cast<ptrdiff_t>(next), parts[0]);
  return true;
}

std::span<const Operand> Decoder::takeVector(size_t count) {
  const Operand &operand = takeOperand();
  std::span<const Operand> parts(&operand, 1);
  if (operand.form == Operand::Vector)
    parts = operand.parts;
  if (count && parts.size() != count)
    failAt(operand, concat(count, " registers, but found ", parts.size()));
  return parts;
}

std::vector<Slot> Decoder::results(size_t count) {
  std::vector<Slot> slots;
  for (const Operand &part : takeVector(count))
    slots.push_back(toResult(part));
  slots.resize(std::max(count, slots.size()));
  return slots;
}

std::vector<Slot> Decoder::sources(size_t count, Type type) {
  std::vector<Slot> slots;
  for (const Operand &part : takeVector(count))
    slots.push_back(toSource(part, type));
  slots.resize(std::max(count, slots.size()));
  return slots;
}

Address Decoder::address(Space space, std::vector<Slot> *coordinates) {
  const Operand &operand = takeOperand();
  if (operand.form != Operand::Memory ||
      operand.parts.size() != (coordinates ? 2 : 1)) {
    failAt(operand, coordinates ? "[map, {coordinates}]" : "an address");
    return {};
  }
  const Operand &base = operand.parts[0];
  Address address{toSource(base, u32Type), operand.literal.bits,
                  lowBits(base.bits)};
  if (space == Space::Generic)
    address.offset += getGenericWindow(base.space);
  if (coordinates)
    for (const Operand &part : operand.parts[1].parts)
      coordinates->push_back(toSource(part, s32Type));
  return address;
}

int64_t Decoder::integer(int64_t least, int64_t most) {
  const Operand &operand = takeOperand();
  auto value = static_cast<int64_t>(operand.literal.bits);
  if (operand.form == Operand::Immediate && value >= least && value <= most)
    return value;
  failAt(operand, concat("a number from ", least, " to ", most));
  return least;
}

uint32_t Decoder::label() {
  const Operand &operand = takeOperand();
  if (operand.form != Operand::Label)
    failAt(operand, "a label");
  return builder.referToLabel(operand.token);
}

std::vector<uint32_t> Decoder::labelList() {
  const Operand &operand = takeOperand();
  auto list = builder.branchTargets.find(operand.token.text);
  if (list != builder.branchTargets.end())
    return list->second;
  failAt(operand, "the name of a .branchtargets list");
  return {};
}
