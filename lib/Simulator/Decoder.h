//===- Decoder.h - From one statement to its action -------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_DECODER_H
#define TILE_SIMULATOR_DECODER_H

#include "Lexer.h"
#include "Program.h"
#include "Text.h"

#include <unordered_map>

namespace tile::sim {

/// An operand as written, with its names looked up.
struct Operand {
  enum Form : uint8_t {
    Register,
    /// A special register or a variable's address.
    Preset,
    Immediate,
    Sink,
    Label,
    /// `{a, b}`, or in a call `(a, b)`.
    Vector,
    /// `a|b`
    Pair,
    /// `[a + offset]`, or `[a, {x, y}]`.
    Memory
  };
  Form form = Sink;
  Token token;
  Slot slot = sinkSlot;
  /// Of a register; 1 for a predicate.
  unsigned bits = 64;
  bool negated = false;
  /// The space of a variable.
  Space space = Space::Generic;
  /// An immediate, or the offset of an address.
  Literal literal;
  std::vector<Operand> parts;
};

/// The registers through which an instruction passes values.
struct DataFlow {
  std::vector<Slot> reads, writes;
  /// The base of the global address that it may write to.
  Slot storesThrough = sinkSlot;
  bool loadsPointer = false;
  bool isWgmma = false;
};

/// What the parser and the decoders share while they build a kernel.
struct KernelBuilder {
  Slot getPreset(Preset::Source source, uint64_t value);
  /// Derives the facts that need the whole kernel.
  void finish();

  PtxKernel &kernel;
  const PtxTarget &target;
  /// The index in `kernel.labels` for a label as seen from the current scope.
  std::function<uint32_t(const Token &)> referToLabel;
  std::unordered_map<std::string_view, std::vector<uint32_t>> branchTargets;
  std::unordered_map<Slot, std::string_view> registerNames;
  std::vector<DataFlow> flows;
  std::map<std::pair<Preset::Source, uint64_t>, Slot> presetSlots;
};

/// Hands an instruction's modifiers and operands to the function that knows it.
/// Modifiers may be taken in any order, operands only from left to right. After
/// an error every method returns something harmless.
class Decoder {
public:
  Decoder(Lexer &lexer, KernelBuilder &builder, Token opcode,
          std::vector<Operand> operands);

  /// Appends the instruction to the kernel, or reports why it cannot.
  void decode(Predicate guard, unsigned location);

  std::string_view getName() const { return name; }
  bool take(std::string_view modifier);
  /// The position in `choices` of the modifier that was present, or -1.
  int takeOneOf(std::initializer_list<std::string_view> choices);
  int expectOneOf(std::initializer_list<std::string_view> choices);
  void expect(std::string_view modifier) { expectOneOf({modifier}); }
  /// The rest of the first modifier that starts with `prefix`.
  std::optional<std::string_view> takeWithPrefix(std::string_view prefix);
  std::optional<Type> peekType() const;
  Type takeType();
  Space takeSpace();
  std::optional<Rounding> takeRounding();
  /// Drops the cache hints, which change no result. Returns whether a policy
  /// operand follows the others.
  bool takeCacheHints();

  size_t countOperands() const { return operands.size() - next; }
  bool nextIs(Operand::Form form) const;
  bool nextIsPredicate() const;
  const Operand &peekOperand() const;
  Slot result();
  Slot source(Type type = u32Type);
  Slot predicateResult();
  Predicate predicate();
  /// For `a|p`: makes its two parts the next operands. Returns false if the
  /// next operand is no pair.
  bool splitPair();
  /// A vector, or a lone operand. A `count` of zero accepts any length.
  std::vector<Slot> results(size_t count = 0);
  std::vector<Slot> sources(size_t count = 0, Type type = u32Type);
  /// `space` is that of the access.
  Address address(Space space, std::vector<Slot> *coordinates = nullptr);
  int64_t integer(int64_t least, int64_t most);
  /// An operand that names a function.
  std::string_view takeName() { return takeOperand().token.text; }
  uint32_t label();
  std::vector<uint32_t> labelList();

  /// The target must be at least sm_`number`.
  void require(unsigned number);
  void requireTarget(bool satisfied, std::string_view needed);
  /// Rejects a combination of types or modifiers unless `valid`.
  void check(bool valid, std::string_view problem =
                             "these types or modifiers are not supported");
  Action fail(std::string_view problem);
  bool hasFailed() const { return lexer.getError().has_value(); }

  /// Takes `.sync.aligned`.
  void expectFullWarp();
  /// Takes the operand that names the lanes that meet here.
  Slot members();

  KernelBuilder &builder;
  Instruction instruction;
  InstructionInfo info;
  DataFlow flow;

private:
  const Operand &takeOperand();
  Slot toResult(const Operand &operand);
  Slot toSource(const Operand &operand, Type type);
  std::span<const Operand> takeVector(size_t count);
  void failAt(const Operand &operand, std::string_view expected);

  Lexer &lexer;
  Token opcode;
  std::string_view name;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  size_t next = 0;
};

/// Maps the first word of an opcode to its decoder. Where an integer and a
/// floating-point instruction share the word, the latter is under "word.f".
using InstructionTable =
    std::unordered_map<std::string_view, Action (*)(Decoder &)>;

void addIntegerInstructions(InstructionTable &table);
void addFloatInstructions(InstructionTable &table);
void addMoveInstructions(InstructionTable &table);
void addControlInstructions(InstructionTable &table);
void addCallInstructions(InstructionTable &table);
void addWarpInstructions(InstructionTable &table);
void addBarrierInstructions(InstructionTable &table);
void addMemoryInstructions(InstructionTable &table);
void addCopyInstructions(InstructionTable &table);
void addMbarrierInstructions(InstructionTable &table);
void addMmaInstructions(InstructionTable &table);
void addWgmmaInstructions(InstructionTable &table);
void addTcgen05Instructions(InstructionTable &table);

} // namespace tile::sim

#endif // TILE_SIMULATOR_DECODER_H
