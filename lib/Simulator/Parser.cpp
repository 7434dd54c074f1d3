//===- Parser.cpp - The directives, scopes and operands of PTX ------------===//

#include "Decoder.h"
#include "Machine.h"

#include <algorithm>
#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

struct Variable {
  Token name;
  Space space = Space::Generic;
  std::string_view typeName;
  Type type;
  uint32_t alignment = 1;
  uint64_t bytes = 0;
  /// Declared with `[]`.
  bool isUnsized = false;
  /// In its space. Shared variables get theirs from each kernel that uses them.
  std::optional<uint64_t> address;
};

struct RegisterSet {
  unsigned bits = 0;
  /// Of `name<count>`; absent for a single register.
  std::optional<uint32_t> count;
};

struct LabelUse {
  Token name;
  uint32_t index;
};

struct Scope {
  std::unordered_map<std::string_view, RegisterSet> declared;
  /// Only the registers that are used get a row.
  std::unordered_map<std::string_view, Operand> registers;
  std::unordered_map<std::string_view, Variable> variables;
  std::unordered_map<std::string_view, uint32_t> labels;
  std::vector<LabelUse> labelUses;
};

class Parser {
public:
  Parser(std::string_view text, GlobalMemory &memory, PtxModule &module)
      : lexer(text), memory(memory), module(module), scopes(1) {}

  Status parseModule();

private:
  void parseTarget();
  void parseFile();
  void parseLocation();
  void skipPast(std::string_view end);
  Variable parseVariable(Space space);
  void declare(const Variable &variable);
  void parseGlobalVariable(Space space);
  void parseFunction();
  void parseEntry();
  void parseParameters(PtxKernel &kernel);
  void parseAttributes(PtxKernel &kernel);
  std::array<uint32_t, 3> parseExtents();
  void parseBody();
  void closeScope();
  void parseRegisters();
  void parseLabel(const Token &name);
  void parseStatement();
  Operand parseOperand();
  Operand parseVector();
  Operand parseScalar();
  Operand lookUp(const Token &name);
  const Operand *findRegister(Scope &scope, const Token &name);
  Slot getAddressSlot(Variable &variable);

  Lexer lexer;
  GlobalMemory &memory;
  PtxModule &module;
  std::vector<Scope> scopes;
  KernelBuilder *builder = nullptr;
  unsigned location = 0;
  std::map<std::array<unsigned, 3>, unsigned> latestLocations;
};

} // namespace

constexpr size_t maxScopeDepth = 256;

/// Places a variable behind the `used` bytes of a space.
static uint32_t place(uint32_t &used, const Variable &variable) {
  uint64_t start = (uint64_t(used) + variable.alignment - 1) &
                   ~uint64_t(variable.alignment - 1);
  used = std::min<uint64_t>(start + variable.bytes, INT32_MAX);
  return start;
}

Status Parser::parseModule() {
  lexer.expect(".version");
  lexer.expect(Token::Number, "a version");
  parseTarget();
  while (!lexer.atEnd()) {
    if (lexer.takeIf(".visible") || lexer.takeIf(".extern") ||
        lexer.takeIf(".weak") || lexer.takeIf(".common"))
      continue;
    if (lexer.takeIf(".address_size"))
      lexer.expect("64");
    else if (lexer.takeIf(".file"))
      parseFile();
    else if (lexer.takeIf(".section"))
      skipPast("}");
    else if (lexer.takeIf(".pragma"))
      skipPast(";");
    else if (lexer.takeIf(".entry"))
      parseEntry();
    else if (lexer.takeIf(".global"))
      parseGlobalVariable(Space::Global);
    else if (lexer.takeIf(".const"))
      parseGlobalVariable(Space::Const);
    else if (lexer.takeIf(".shared")) {
      declare(parseVariable(Space::Shared));
      lexer.expect(";");
    } else if (lexer.peek().text == ".func")
      parseFunction();
    else
      lexer.failExpecting("a kernel, a variable or a directive");
  }
  if (lexer.getError())
    return Error{concat(module.name, ":", *lexer.getError())};
  return {};
}

void Parser::parseTarget() {
  lexer.expect(".target");
  Token token = lexer.expect(Token::Word, "a target");
  PtxTarget &target = module.target;
  target.name = token.text;
  std::string_view suffix = "?";
  if (token.text.starts_with("sm_")) {
    const char *end = token.text.data() + token.text.size();
    suffix = {std::from_chars(token.text.data() + 3, end, target.number).ptr,
              end};
  }
  if (!target.number || (!suffix.empty() && suffix != "a" && suffix != "f"))
    lexer.fail(token, concat("unknown target '", token.text, "'"));
  target.suffix = suffix.empty() ? '\0' : suffix[0];
  while (lexer.takeIf(","))
    lexer.expect(Token::Word, "a target option");
}

void Parser::parseFile() {
  std::string &path = module.files[lexer.takeCount()];
  path.clear();
  // A directory may come before the name.
  do {
    std::string_view part = lexer.expect(Token::String, "a file name").text;
    if (part.size() < 2)
      return;
    part = part.substr(1, part.size() - 2);
    path = path.empty() || part.starts_with('/') ? std::string(part)
                                                 : concat(path, "/", part);
  } while (lexer.peek().kind == Token::String);
  while (lexer.takeIf(","))
    lexer.takeLiteral();
}

void Parser::parseLocation() {
  auto parsePosition = [&] {
    return std::array{lexer.takeCount(), lexer.takeCount(), lexer.takeCount()};
  };
  std::array<unsigned, 3> position = parsePosition();
  unsigned caller = 0;
  while (lexer.takeIf(",")) {
    if (lexer.takeIf("function_name")) {
      lexer.expect(Token::Word, "a label");
      if (lexer.takeIf("+"))
        lexer.takeCount();
      continue;
    }
    lexer.expect("inlined_at");
    std::array<unsigned, 3> site = parsePosition();
    auto [entry, isNew] =
        latestLocations.try_emplace(site, module.locations.size());
    if (isNew)
      module.locations.push_back({site[0], site[1], site[2]});
    caller = entry->second;
  }
  location = latestLocations[position] = module.locations.size();
  module.locations.push_back({position[0], position[1], position[2], caller});
}

void Parser::skipPast(std::string_view end) {
  while (!lexer.atEnd() && lexer.peek().text != end)
    lexer.take();
  lexer.expect(end);
}

Variable Parser::parseVariable(Space space) {
  Variable variable;
  variable.space = space;
  unsigned elements = 1;
  bool describesPointee = false;
  while (lexer.peek().text.starts_with('.')) {
    Token word = lexer.take();
    std::string_view name = word.text.substr(1);
    if (name.ends_with("align")) {
      describesPointee |= name.starts_with("ptr");
      uint32_t alignment = lexer.takeCount(1 << 16);
      if (!std::has_single_bit(alignment))
        lexer.fail(word, "an alignment must be a power of two");
      else if (!describesPointee)
        variable.alignment = alignment;
    } else if (name == "v2" || name == "v4") {
      elements = name[1] - '0';
    } else if (std::optional<Type> type = parseType(name);
               type && type->getBytes()) {
      variable.type = *type;
      variable.typeName = name;
    } else if (name.starts_with("ptr") || describesPointee) {
      describesPointee = true;
    } else {
      lexer.fail(word, concat("unknown type '", word.text, "'"));
    }
  }
  if (variable.typeName.empty())
    lexer.failExpecting("a type");
  variable.name = lexer.expect(Token::Word, "a name");
  variable.bytes = uint64_t(variable.type.getBytes()) * elements;
  variable.alignment = std::max<uint32_t>(variable.alignment, variable.bytes);
  while (lexer.takeIf("[")) {
    if (lexer.peek().text == "]")
      variable.isUnsized = true;
    else
      variable.bytes *= lexer.takeCount();
    if (variable.bytes > INT32_MAX)
      lexer.fail(variable.name, "this variable is too large");
    lexer.expect("]");
  }
  return variable;
}

void Parser::declare(const Variable &variable) {
  if (!scopes.back().variables.emplace(variable.name.text, variable).second)
    lexer.fail(variable.name,
               concat("'", variable.name.text, "' is declared twice"));
}

void Parser::parseGlobalVariable(Space space) {
  Variable variable = parseVariable(space);
  std::vector<std::byte> contents;
  if (lexer.takeIf("=")) {
    do {
      while (lexer.takeIf("{"))
        ;
      auto [form, bits] = lexer.takeLiteral();
      if (form == Literal::Double && variable.type.isFloat())
        bits = encodeFloat(variable.type.kind, asDouble(bits));
      for (unsigned i = 0; i < variable.type.getBytes(); ++i, bits >>= 8)
        contents.push_back(std::byte(bits));
      while (lexer.takeIf("}"))
        ;
    } while (lexer.takeIf(","));
  }
  lexer.expect(";");
  if (variable.isUnsized)
    variable.bytes = contents.size();
  if (contents.size() > variable.bytes)
    lexer.fail(variable.name, "the initialiser is longer than the variable");
  if (lexer.getError())
    return;
  Result<DeviceAddress> address = memory.allocate(variable.bytes, false);
  if (!address)
    return lexer.fail(variable.name, address.error().message);
  module.variables.push_back(*address);
  std::copy(contents.begin(), contents.end(), memory.find(*address)->data);
  variable.address = *address;
  declare(variable);
}

/// Only a declaration, such as that of `vprintf`, is accepted.
void Parser::parseFunction() {
  Token start = lexer.take();
  while (!lexer.atEnd() && !lexer.takeIf(";"))
    if (lexer.take().text == "{")
      lexer.fail(start, "'.func' is not supported: inline all calls");
}

void Parser::parseEntry() {
  Token name = lexer.expect(Token::Word, "the kernel's name");
  for (const std::unique_ptr<PtxKernel> &other : module.kernels)
    if (other->entry.name == name.text)
      lexer.fail(name, concat("'", name.text, "' is defined twice"));
  PtxKernel &kernel =
      *module.kernels.emplace_back(std::make_unique<PtxKernel>());
  kernel.entry.name = name.text;
  KernelBuilder kernelBuilder{kernel, module.target};
  kernelBuilder.referToLabel = [&](const Token &label) {
    uint32_t index = kernel.labels.size();
    kernel.labels.push_back(0);
    scopes.back().labelUses.push_back({label, index});
    return index;
  };
  builder = &kernelBuilder;
  location = 0;
  for (auto &[spelling, variable] : scopes.front().variables)
    if (variable.space == Space::Shared)
      variable.address.reset();

  scopes.emplace_back();
  parseParameters(kernel);
  parseAttributes(kernel);
  parseBody();
  scopes.resize(1);
  if (kernel.localBytes > 512 * 1024)
    lexer.fail(name, "the kernel needs more than 512 KiB of local memory");
  if (kernel.code.size() >= maxInstructions)
    lexer.fail(name, concat("the kernel has more than ", maxInstructions - 1,
                            " instructions"));
  if (!lexer.getError())
    kernelBuilder.finish();
  builder = nullptr;
}

void Parser::parseParameters(PtxKernel &kernel) {
  if (!lexer.takeIf("(") || lexer.takeIf(")"))
    return;
  do {
    lexer.expect(".param");
    Variable variable = parseVariable(Space::Param);
    variable.address = kernel.entry.parameters.size();
    kernel.parameterOffsets.push_back(place(kernel.parameterBytes, variable));
    if (kernel.parameterBytes > 32764)
      lexer.fail(variable.name, "the parameters exceed 32764 bytes");
    kernel.entry.parameters.push_back({std::string(variable.name.text),
                                       std::string(variable.typeName),
                                       variable.bytes});
    declare(variable);
  } while (lexer.takeIf(","));
  lexer.expect(")");
}

std::array<uint32_t, 3> Parser::parseExtents() {
  std::array<uint32_t, 3> extents = {1, 1, 1};
  unsigned axis = 0;
  do
    extents[axis++] = lexer.takeCount(1024);
  while (axis < 3 && lexer.takeIf(","));
  return extents;
}

void Parser::parseAttributes(PtxKernel &kernel) {
  while (lexer.peek().text.starts_with('.')) {
    Token word = lexer.take();
    if (word.text == ".reqntid") {
      kernel.requiredThreads = parseExtents();
    } else if (word.text == ".maxntid") {
      auto [x, y, z] = parseExtents();
      kernel.maxThreads = x * y * z;
    } else if (word.text == ".reqnctapercluster") {
      kernel.requiredCluster = parseExtents();
    } else if (word.text == ".minnctapersm") {
      kernel.minBlocks = lexer.takeCount(1024);
    } else if (word.text == ".maxnreg") {
      kernel.maxRegisters = lexer.takeCount(1024);
    } else if (word.text == ".maxclusterrank") {
      lexer.takeCount();
    } else if (word.text == ".pragma") {
      skipPast(";");
    } else if (word.text != ".explicitcluster") {
      lexer.fail(word, concat("unknown directive '", word.text, "'"));
    }
    if (word.text.find("cluster") != word.text.npos &&
        module.target.number < 90)
      lexer.fail(word, concat("'", word.text,
                              "' needs sm_90 or later, but the target is ",
                              module.target.name));
  }
}

void Parser::parseBody() {
  lexer.expect("{");
  Token last;
  while (scopes.size() > 1 && !lexer.getError()) {
    last = lexer.peek();
    if (lexer.takeIf("{")) {
      if (scopes.size() == maxScopeDepth)
        lexer.fail(last, "blocks are nested too deeply");
      scopes.emplace_back();
    } else if (lexer.takeIf("}")) {
      closeScope();
    } else if (last.text == ".reg" || last.text.starts_with(".reg.")) {
      parseRegisters();
    } else if (lexer.takeIf(".local") || lexer.takeIf(".param")) {
      // The parameters of a call are as private to a thread as local memory.
      declare(parseVariable(Space::Local));
      lexer.expect(";");
    } else if (lexer.takeIf(".shared")) {
      declare(parseVariable(Space::Shared));
      lexer.expect(";");
    } else if (lexer.takeIf(".loc")) {
      parseLocation();
    } else if (lexer.takeIf(".pragma")) {
      skipPast(";");
    } else if (!lexer.takeIf(";")) {
      parseStatement();
    }
  }
  // Running off the end returns.
  last.text = "ret";
  Decoder(lexer, *builder, last, {}).decode({}, location);
}

void Parser::closeScope() {
  Scope scope = std::move(scopes.back());
  scopes.pop_back();
  for (const LabelUse &use : scope.labelUses) {
    auto label = scope.labels.find(use.name.text);
    if (label != scope.labels.end())
      builder->kernel.labels[use.index] = label->second;
    else if (scopes.size() > 1)
      scopes.back().labelUses.push_back(use);
    else
      lexer.fail(use.name,
                 concat("the label '", use.name.text, "' is not defined"));
  }
}

void Parser::parseRegisters() {
  Token word = lexer.take();
  word.text.remove_prefix(4);
  if (word.text.empty())
    word = lexer.expect(Token::Word, "a type");
  std::optional<Type> type = word.text.starts_with('.')
                                 ? parseType(word.text.substr(1))
                                 : std::nullopt;
  if (!type)
    return lexer.fail(word, concat("unknown register type '", word.text, "'"));
  do {
    Token name = lexer.expect(Token::Word, "a register's name");
    RegisterSet set{unsigned(type->bits * type->count)};
    if (lexer.takeIf("<")) {
      set.count = lexer.takeCount();
      lexer.expect(">");
    }
    if (!scopes.back().declared.emplace(name.text, set).second)
      lexer.fail(name, concat("'", name.text, "' is declared twice"));
  } while (lexer.takeIf(","));
  lexer.expect(";");
}

void Parser::parseLabel(const Token &name) {
  if (lexer.takeIf(".branchtargets")) {
    std::vector<uint32_t> &targets = builder->branchTargets[name.text];
    targets.clear();
    do
      targets.push_back(
          builder->referToLabel(lexer.expect(Token::Word, "a label")));
    while (lexer.takeIf(","));
    return lexer.expect(";");
  }
  if (!scopes.back()
           .labels.emplace(name.text, builder->kernel.code.size())
           .second)
    lexer.fail(name, concat("the label '", name.text, "' is defined twice"));
}

void Parser::parseStatement() {
  Predicate guard;
  if (lexer.takeIf("@")) {
    Operand operand = parseScalar();
    if (operand.form != Operand::Register || operand.bits != 1)
      lexer.fail(operand.token, concat("'", operand.token.text,
                                       "' is not a declared predicate"));
    guard = {operand.slot, operand.negated};
  }
  Token opcode = lexer.expect(Token::Word, "an instruction or '}'");
  if (opcode.text.starts_with('.'))
    return lexer.fail(opcode, concat("unknown directive '", opcode.text, "'"));
  if (guard.slot == sinkSlot && lexer.takeIf(":"))
    return parseLabel(opcode);
  std::vector<Operand> operands;
  if (lexer.peek().text != ";") {
    do
      operands.push_back(parseOperand());
    while (lexer.takeIf(","));
  }
  lexer.expect(";");
  if (!lexer.getError())
    Decoder(lexer, *builder, opcode, std::move(operands))
        .decode(guard, location);
}

Operand Parser::parseVector() {
  Operand vector{Operand::Vector, lexer.peek()};
  bool isList = lexer.takeIf("(");
  if (!isList)
    lexer.expect("{");
  do
    vector.parts.push_back(parseScalar());
  while (lexer.takeIf(","));
  lexer.expect(isList ? ")" : "}");
  return vector;
}

Operand Parser::parseOperand() {
  if (lexer.peek().text == "{" || lexer.peek().text == "(")
    return parseVector();
  Operand operand{Operand::Memory, lexer.peek()};
  if (lexer.takeIf("[")) {
    operand.parts.push_back(parseScalar());
    while (lexer.takeIf("+") || lexer.peek().text == "-")
      operand.literal.bits += lexer.takeLiteral().bits;
    if (lexer.takeIf(","))
      operand.parts.push_back(parseVector());
    lexer.expect("]");
    return operand;
  }
  Operand first = parseScalar();
  if (first.space != Space::Generic && lexer.takeIf("+"))
    first.literal = lexer.takeLiteral();
  if (first.literal.bits && first.form == Operand::Preset) {
    // The offset of `variable + 8` goes into a preset of its own.
    Preset preset =
        *std::ranges::find(builder->kernel.presets, first.slot, &Preset::slot);
    if (preset.source == Preset::Parameter)
      lexer.fail(first.token, "a parameter's address takes no offset here");
    else
      first.slot =
          builder->getPreset(preset.source, preset.value + first.literal.bits);
  }
  if (!lexer.takeIf("|"))
    return first;
  operand.form = Operand::Pair;
  operand.parts = {first, parseScalar()};
  return operand;
}

Operand Parser::parseScalar() {
  Token token = lexer.peek();
  if (token.kind == Token::Number || token.text == "-") {
    Operand operand{Operand::Immediate, token};
    operand.literal = lexer.takeLiteral();
    return operand;
  }
  bool negated = lexer.takeIf("!");
  Operand operand = lookUp(lexer.expect(Token::Word, "an operand"));
  if (negated && operand.form == Operand::Register && operand.bits != 1)
    lexer.fail(token, "only a predicate can be negated");
  operand.negated = negated;
  return operand;
}

const Operand *Parser::findRegister(Scope &scope, const Token &name) {
  if (auto used = scope.registers.find(name.text);
      used != scope.registers.end())
    return &used->second;
  auto set = scope.declared.find(name.text);
  if (set == scope.declared.end() || set->second.count) {
    size_t digits = name.text.find_last_not_of("0123456789") + 1;
    uint32_t index = UINT32_MAX;
    std::from_chars(name.text.data() + digits,
                    name.text.data() + name.text.size(), index);
    set = scope.declared.find(name.text.substr(0, digits));
    if (set == scope.declared.end() || index >= set->second.count.value_or(0))
      return nullptr;
  }
  Operand operand{Operand::Register, name, builder->kernel.slotCount,
                  set->second.bits};
  builder->kernel.slotCount += operand.bits == 128 ? 2 : 1;
  builder->registerNames[operand.slot] = name.text;
  return &(scope.registers[name.text] = operand);
}

Slot Parser::getAddressSlot(Variable &variable) {
  PtxKernel &kernel = builder->kernel;
  if (variable.space == Space::Shared && variable.isUnsized) {
    kernel.dynamicSharedAlignment =
        std::max(kernel.dynamicSharedAlignment, variable.alignment);
    return builder->getPreset(Preset::DynamicShared, 0);
  }
  bool isShared = variable.space == Space::Shared;
  if (!variable.address)
    variable.address = place(
        isShared ? kernel.staticSharedBytes : kernel.localBytes, variable);
  return builder->getPreset(isShared ? Preset::StaticShared
                            : variable.space == Space::Param ? Preset::Parameter
                                                             : Preset::Literal,
                            *variable.address);
}

Operand Parser::lookUp(const Token &name) {
  if (name.text == "_" || lexer.getError())
    return {Operand::Sink, name};
  for (size_t depth = scopes.size(); depth--;) {
    Scope &scope = scopes[depth];
    if (const Operand *found = findRegister(scope, name))
      return {Operand::Register, name, found->slot, found->bits};
    auto variable = scope.variables.find(name.text);
    if (variable == scope.variables.end())
      continue;
    Operand operand{Operand::Preset, name, getAddressSlot(variable->second)};
    operand.space = variable->second.space;
    return operand;
  }
  if (std::optional<unsigned> special = findSpecialRegister(name.text)) {
    if (name.text.find("cluster") != name.text.npos &&
        module.target.number < 90)
      lexer.fail(name, concat("'", name.text,
                              "' needs sm_90 or later, but the target is ",
                              module.target.name));
    return {Operand::Preset, name,
            builder->getPreset(Preset::Special, *special)};
  }
  return {Operand::Label, name};
}

Status sim::parsePtx(std::string_view text, GlobalMemory &memory,
                     PtxModule &module) {
  return Parser(text, memory, module).parseModule();
}
