//===- Json.cpp - The part of JSON that launch plans use ------------------===//

#include "Json.h"

#include "Scanner.h"

using namespace tile;

static constexpr std::string_view kEscaped = "\"\\\n\t\r\b\f/";
static constexpr std::string_view kEscapeLetters = "\"\\ntrbf/";
static constexpr int kMaxDepth = 1000;

namespace {

/// Each function returns false after setting `problem`.
struct Parser {
  bool parseValue(Json &json, int depth);
  bool parseString(std::string &text);
  bool parseCodePoint(std::string &text);
  bool parseCodeUnit(uint32_t &unit);

  template <typename ParseItem>
  bool parseItems(std::string_view closer, ParseItem parseItem) {
    if (scanner.consume(closer))
      return true;
    while (parseItem())
      if (!scanner.consume(","))
        return expect(closer);
    return false;
  }

  bool expect(std::string_view token) {
    return scanner.consume(token) ||
           fail("expected '" + std::string(token) + "'");
  }

  bool fail(std::string message) {
    problem = std::move(message);
    return false;
  }

  Scanner scanner;
  std::string problem;
};

} // namespace

bool Parser::parseCodeUnit(uint32_t &unit) {
  std::string_view digits = scanner.take(4);
  auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16);
  return (error == std::errc() && end - digits.data() == 4) ||
         fail("expected four hexadecimal digits");
}

bool Parser::parseCodePoint(std::string &text) {
  uint32_t point = 0;
  if (!parseCodeUnit(point))
    return false;
  if ((point & 0xfc00) == 0xd800) {
    uint32_t low = 0;
    if (scanner.take(2) != "\\u" || !parseCodeUnit(low))
      return fail("expected the second half of a surrogate pair");
    point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
  }
  int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  uint32_t marker = trailing ? 0xff80U >> trailing : 0;
  text += static_cast<char>(marker | (point >> (6 * trailing)));
  while (trailing-- > 0)
    text += static_cast<char>(0x80 | ((point >> (6 * trailing)) & 0x3f));
  return true;
}

bool Parser::parseString(std::string &text) {
  if (!expect("\""))
    return false;
  while (true) {
    text += scanner.take(scanner.getRest().find_first_of("\"\\"));
    if (scanner.take(1) == "\"")
      return true;
    std::string_view letter = scanner.take(1);
    if (letter.empty())
      return fail("a string does not end");
    if (size_t index = kEscapeLetters.find(letter); index != std::string::npos)
      text += kEscaped[index];
    else if (letter != "u")
      return fail("unknown escape in a string");
    else if (!parseCodePoint(text))
      return false;
  }
}

bool Parser::parseValue(Json &json, int depth) {
  if (depth > kMaxDepth)
    return fail("nesting is deeper than the limit of " +
                std::to_string(kMaxDepth));
  if (scanner.consume("[")) {
    auto &list = json.value.emplace<Json::List>();
    return parseItems(
        "]", [&] { return parseValue(list.emplace_back(), depth + 1); });
  }
  if (scanner.consume("{")) {
    auto &object = json.value.emplace<Json::Object>();
    return parseItems("}", [&] {
      Json::Member &member = object.emplace_back();
      return parseString(member.key) && expect(":") &&
             parseValue(member.value, depth + 1);
    });
  }
  if (scanner.getRest().starts_with('"'))
    return parseString(json.value.emplace<std::string>());
  if (scanner.consume("true"))
    json.value = true;
  else if (scanner.consume("false"))
    json.value = false;
  else if (std::optional<int64_t> number = scanner.consumeInteger())
    json.value = *number;
  else if (!scanner.consume("null"))
    return fail("expected a value; numbers are 64-bit integers");
  return true;
}

Result<Json> Json::parse(std::string_view text) {
  Parser parser{Scanner(text)};
  parser.scanner.consume("\xef\xbb\xbf");
  Json json;
  if (parser.parseValue(json, 0)) {
    parser.scanner.skipSpace();
    if (parser.scanner.getRest().empty())
      return json;
    parser.problem = "expected the end of the text";
  }
  text.remove_suffix(parser.scanner.getRest().size());
  size_t lineStart = text.rfind('\n') + 1;
  return Error{std::to_string(std::ranges::count(text, '\n') + 1) + ":" +
               std::to_string(text.size() - lineStart + 1) + ": " +
               parser.problem};
}

static void printString(std::string &out, std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  out += '"';
  for (char character : text) {
    size_t index = kEscaped.find(character);
    auto code = static_cast<uint8_t>(character);
    if (index != std::string::npos && character != '/')
      out += {'\\', kEscapeLetters[index]};
    else if (code < ' ')
      out += {'\\', 'u', '0', '0', digits[code / 16], digits[code % 16]};
    else
      out += character;
  }
  out += '"';
}

/// True for a list of objects, and for an object that has one.
static bool needsLines(const Json &json) {
  if (const auto *list = std::get_if<Json::List>(&json.value))
    return !list->empty() &&
           std::holds_alternative<Json::Object>(list->front().value);
  const auto *object = std::get_if<Json::Object>(&json.value);
  return object &&
         std::ranges::any_of(*object, needsLines, &Json::Member::value);
}

static void print(std::string &out, const Json &json, size_t indent) {
  auto printItems = [&](std::string_view brackets, const auto &items,
                        auto printItem) {
    std::string lineBreak =
        needsLines(json) ? "\n" + std::string(indent, ' ') : "";
    out += brackets.front();
    for (const auto &item : items) {
      if (&item != items.data())
        out += lineBreak.empty() ? ", " : ",";
      if (!lineBreak.empty())
        out += lineBreak + "  ";
      printItem(item);
    }
    out += lineBreak + brackets.back();
  };
  if (const auto *list = std::get_if<Json::List>(&json.value))
    printItems("[]", *list,
               [&](const Json &item) { print(out, item, indent + 2); });
  else if (const auto *object = std::get_if<Json::Object>(&json.value))
    printItems("{}", *object, [&](const Json::Member &member) {
      printString(out, member.key);
      out += ": ";
      print(out, member.value, indent + 2);
    });
  else if (const auto *text = std::get_if<std::string>(&json.value))
    printString(out, *text);
  else if (const auto *number = std::get_if<int64_t>(&json.value))
    out += std::to_string(*number);
  else if (const auto *flag = std::get_if<bool>(&json.value))
    out += *flag ? "true" : "false";
  else
    out += "null";
}

std::string Json::str() const {
  std::string out;
  print(out, *this, 0);
  return out + "\n";
}
