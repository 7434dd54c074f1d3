//===- Parser.cpp - From .tile text to its tree ---------------------------===//
//
// Recursive descent. After an error the parser sees only the end of the text,
// so that its functions return without checks, until a list of statements skips
// the faulty one and resumes.
//
//===----------------------------------------------------------------------===//

#include "Parser.h"

#include "Lexer.h"
#include "tile/Language/Limits.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

using namespace llvm;
using namespace tile::language;

namespace {

class Parser {
public:
  Parser(File &file, Diagnostics &diagnostics)
      : file(file), diagnostics(diagnostics), rest(file.text),
        previous(file.text.take_front(0)), token(takeToken(rest)) {}

  /// Up to the end of the block, or of the file.
  Body parseStatements(bool isTopLevel);

private:
  Stmt *parseItem();
  Stmt *parseImport();
  Stmt *parseParam();
  Stmt *parseDefinition();
  Routine::Parameter parseParameter(bool isKernel);
  Expr *parseFunction(StringRef start, StringRef name, bool isKernel);

  Body parseBody();
  Stmt *parseStatement();
  Stmt *parseLet();
  Stmt *parseAssert();
  Stmt *parseIf();
  Stmt *parseLoop(Stmt::Kind kind);
  Stmt *parseAssignment();
  Options parseHints();

  /// One expression, or a list without brackets.
  Expr *parseValues();
  Expr *parseExpression();
  Expr *parseAtomic();
  Expr *parseBinary(int leastPrecedence);
  Expr *parseUnary();
  Expr *parsePostfix();
  Expr *parsePrimary();
  /// Adds those before `close` to `expr`.
  void parseOperands(Expr *expr, StringRef close);
  void parseCommaList(StringRef close, function_ref<void()> parseOne);

  Declaration *parseDeclaration(Declaration::Kind kind);
  Stmt *makeStmt(Stmt::Kind kind, StringRef token);
  Expr *makeExpr(Expr::Kind kind, StringRef token,
                 ArrayRef<Expr *> operands = {});
  /// Notes that `expr` reaches from `start` to the previous token.
  Expr *finish(Expr *expr, StringRef start);

  StringRef take();
  bool accept(StringRef spelling);
  void expect(StringRef spelling);
  void endStatement();
  StringRef expectName();
  Token peek() const;
  void checkDepth(unsigned reached);
  void failExpecting(const Twine &what);
  void fail(StringRef where, const Twine &message);
  /// Skips to the end of the statement that starts with `first`.
  void recover(StringRef first);

  File &file;
  Diagnostics &diagnostics;
  StringRef rest;
  StringRef previous;
  Token token;
  unsigned depth = 0;
  /// Of the expressions in the present function.
  unsigned deepest = 0;
  /// Where the error of the present statement is, or null.
  const char *fault = nullptr;
  /// After that error, others would only follow from it.
  bool hasGivenUp = false;
};

} // namespace

std::optional<std::variant<int64_t, double>>
tile::language::parseNumber(StringRef text) {
  bool isNegative = text.starts_with("-");
  StringRef digits = text.drop_front(isNegative);
  if (uint64_t bits = 0; digits.consume_front_insensitive("0x")) {
    if (digits.getAsInteger(16, bits))
      return std::nullopt;
    return static_cast<int64_t>(isNegative ? -bits : bits);
  }
  if (int64_t integer = 0; all_of(digits, isDigit)) {
    if (text.getAsInteger(10, integer))
      return std::nullopt;
    return integer;
  }
  double real = 0;
  if (digits.find_first_not_of("0123456789.eE+-") != StringRef::npos ||
      !to_float(text, real) || !std::isfinite(real))
    return std::nullopt;
  return real;
}

//===----------------------------------------------------------------------===//
// Tokens and errors
//===----------------------------------------------------------------------===//

StringRef Parser::take() {
  if (fault)
    return token.text;
  previous = token.text;
  token = takeToken(rest);
  return previous;
}

Token Parser::peek() const {
  StringRef ahead = rest;
  return takeToken(ahead);
}

bool Parser::accept(StringRef spelling) {
  if (!token.is(spelling))
    return false;
  take();
  return true;
}

void Parser::expect(StringRef spelling) {
  if (accept(spelling))
    return;
  // What is missing at the end of a line belongs there.
  StringRef gap(previous.end(), token.text.begin() - previous.end());
  if (gap.contains('\n') || token.kind == Token::End)
    fail(gap, "expected '" + spelling + "'");
  else
    failExpecting("'" + spelling + "'");
}

/// True of the keywords that stand nowhere else.
static bool startsStatement(const Token &token) {
  return is_contained({"let", "var", "for", "grid", "kernel", "param", "while",
                       "unroll", "return", "assert", "import"},
                      token.text);
}

/// Goes on as if the semicolon were there, where nothing else can be meant.
void Parser::endStatement() {
  StringRef gap(previous.end(), token.text.begin() - previous.end());
  bool isOver = token.kind == Token::End || token.is("}") ||
                startsStatement(token) ||
                (gap.contains('\n') &&
                 (token.kind == Token::Name || token.kind == Token::Keyword));
  if (isOver && !fault)
    diagnostics.reportSlip(getPlace(gap), "expected ';'");
  else
    expect(";");
}

StringRef Parser::expectName() {
  if (token.kind != Token::Name)
    failExpecting("a name");
  return take();
}

/// What someone who knows another language may have meant.
static StringRef getAdvice(StringRef text) {
  return StringSwitch<StringRef>(text)
      .Case("and", "; write '&&'")
      .Case("or", "; write '||'")
      .Case("#", "; a comment starts with '//'")
      .Case("'", "; text stands in double quotes")
      .Case(":", "; a range is written 'lo..hi'")
      .Default("");
}

void Parser::failExpecting(const Twine &what) {
  StringRef text = token.text;
  if (token.kind == Token::End)
    return fail(text, "expected " + what + ", but the file ends");
  if (token.kind == Token::UnclosedString)
    return fail(text, "this text has no closing quote on its line");
  if (token.kind == Token::Stray && !isPrint(text.front()))
    return fail(text,
                "this character may stand only in a comment or in quotes");
  constexpr size_t longest = 40;
  fail(text, "expected " + what + ", not " +
                 (token.kind == Token::Keyword ? "the keyword '" : "'") +
                 text.take_front(longest) + "'" + getAdvice(text));
}

void Parser::fail(StringRef where, const Twine &message) {
  if (fault)
    return;
  diagnostics.report(getPlace(where), message);
  fault = token.text.data();
  token = {Token::End, token.text.take_front(0)};
}

void Parser::checkDepth(unsigned reached) {
  if (reached <= tile::kMaxSyntaxDepth)
    return;
  fail(token.text, "this is nested more deeply than the limit of " +
                       Twine(tile::kMaxSyntaxDepth) +
                       "; name a part of it with 'let' or 'fn'");
  hasGivenUp = true;
}

void Parser::recover(StringRef first) {
  const char *faulty = std::exchange(fault, nullptr);
  rest = file.text.substr(first.data() - file.text.data());
  token = takeToken(rest);
  for (int64_t open = 0; token.kind != Token::End;) {
    bool isPast = token.text.data() >= faulty;
    bool startsNext = isPast && startsStatement(token);
    if (open <= 0 && token.text.data() != first.data() &&
        (token.is("}") || startsNext))
      return;
    open += token.is("{") ? 1 : token.is("}") ? -1 : 0;
    bool isLast = isPast && open <= 0 && (token.is(";") || token.is("}"));
    take();
    if (isLast && !token.is("else") && !token.is(")") && !token.is(";"))
      return;
  }
}

Declaration *Parser::parseDeclaration(Declaration::Kind kind) {
  return &file.declarations.emplace_back(kind, expectName());
}

Stmt *Parser::makeStmt(Stmt::Kind kind, StringRef token) {
  return &file.statements.emplace_back(kind, token);
}

Expr *Parser::makeExpr(Expr::Kind kind, StringRef token,
                       ArrayRef<Expr *> operands) {
  Expr &expr = file.expressions.emplace_back(kind, token, token);
  expr.operands.assign(operands);
  return &expr;
}

Expr *Parser::finish(Expr *expr, StringRef start) {
  if (!fault)
    expr->text = {start.begin(),
                  static_cast<size_t>(previous.end() - start.begin())};
  for (const Expr *operand : expr->operands)
    expr->depth = std::max(expr->depth, operand->depth + 1);
  for (const Option &option : expr->options)
    if (option.value)
      expr->depth = std::max(expr->depth, option.value->depth + 1);
  deepest = std::max(deepest, expr->depth);
  checkDepth(expr->depth);
  return expr;
}

void Parser::parseCommaList(StringRef close, function_ref<void()> parseOne) {
  while (!token.is(close)) {
    parseOne();
    if (!accept(","))
      break;
  }
  expect(close);
}

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

static constexpr int kRangePrecedence = 1;
static constexpr int kComparisonPrecedence = 4;

/// Zero if it is no binary operator.
static int getPrecedence(const Token &token) {
  if (token.kind != Token::Symbol)
    return 0;
  return StringSwitch<int>(token.text)
      .Case("..", kRangePrecedence)
      .Case("||", 2)
      .Case("&&", 3)
      .Cases({"<", "<=", ">", ">=", "==", "!="}, kComparisonPrecedence)
      .Case("|", 5)
      .Case("^", 6)
      .Case("&", 7)
      .Cases({"<<", ">>", ">>>"}, 8)
      .Cases({"+", "-"}, 9)
      .Cases({"*", "/", "%", "@"}, 10)
      .Default(0);
}

static bool isAssignment(const Token &token) {
  return token.kind == Token::Symbol && token.text.ends_with("=") &&
         getPrecedence(token) == 0;
}

Expr *Parser::parseValues() {
  Expr *first = parseExpression();
  if (!token.is(","))
    return first;
  Expr *list = makeExpr(Expr::List, first->text, first);
  while (accept(","))
    list->operands.push_back(parseExpression());
  return finish(list, first->text);
}

Expr *Parser::parseExpression() {
  SaveAndRestore nested(depth, depth + 1);
  checkDepth(depth);
  if (token.is("atomic"))
    return parseAtomic();
  Expr *condition = parseBinary(kRangePrecedence);
  if (!token.is("?"))
    return condition;
  Expr *choice = makeExpr(Expr::Conditional, take(), condition);
  choice->operands.push_back(parseExpression());
  expect(":");
  choice->operands.push_back(parseExpression());
  return finish(choice, condition->text);
}

Expr *Parser::parseAtomic() {
  StringRef start = take();
  Expr *target = parsePostfix();
  if (target->kind != Expr::Index)
    fail(target->text, "'atomic' updates elements of an array, as in "
                       "'atomic y[i] += v'");
  StringRef combiner = token.text;
  if (token.kind == Token::Name && peek().is("="))
    take();
  else if (isAssignment(token))
    combiner = combiner.drop_back();
  else
    failExpecting("an update such as '+='");
  take();
  return finish(makeExpr(Expr::Atomic, combiner, {target, parseExpression()}),
                start);
}

Expr *Parser::parseBinary(int leastPrecedence) {
  Expr *left = parseUnary();
  while (getPrecedence(token) >= leastPrecedence) {
    int precedence = getPrecedence(token);
    StringRef name = take();
    Expr *right = parseBinary(precedence + 1);
    left = finish(makeExpr(Expr::Binary, name, {left, right}), left->text);
    if (precedence == kComparisonPrecedence &&
        getPrecedence(token) == precedence)
      fail(token.text, "comparisons do not chain; write 'a < b && b < c'");
  }
  return left;
}

Expr *Parser::parseUnary() {
  auto parseNested = [&] {
    SaveAndRestore nested(depth, depth + 1);
    checkDepth(depth);
    return parseUnary();
  };
  if (token.is("-") || token.is("!") || token.is("~")) {
    StringRef name = take();
    return finish(makeExpr(Expr::Unary, name, parseNested()), name);
  }
  Expr *base = parsePostfix();
  if (!token.is("**"))
    return base;
  StringRef name = take();
  return finish(makeExpr(Expr::Binary, name, {base, parseNested()}),
                base->text);
}

void Parser::parseOperands(Expr *expr, StringRef close) {
  parseCommaList(close, [&] {
    if (token.kind == Token::Name && peek().is("=") &&
        expr->kind != Expr::List) {
      StringRef name = take();
      take();
      expr->options.push_back({name, parseExpression()});
    } else if (!expr->options.empty()) {
      failExpecting("'name = value', since named arguments come last");
    } else if (token.is(":") && close == "]") {
      expr->operands.push_back(makeExpr(Expr::Whole, take()));
    } else {
      expr->operands.push_back(parseExpression());
    }
  });
}

Expr *Parser::parsePostfix() {
  Expr *expr = parsePrimary();
  while (true) {
    StringRef start = expr->text;
    if (token.is("(") || token.is("[")) {
      bool calls = take() == "(";
      expr = makeExpr(calls ? Expr::Call : Expr::Index, expr->token, expr);
      parseOperands(expr, calls ? ")" : "]");
    } else if (accept(".")) {
      expr = makeExpr(Expr::Member, expectName(), expr);
      // `x.dtype(y)` converts y.
      if (expr->token != "dtype" && accept("(")) {
        expr->kind = Expr::Method;
        parseOperands(expr, ")");
      }
    } else {
      return expr;
    }
    finish(expr, start);
  }
}

Expr *Parser::parsePrimary() {
  StringRef start = token.text;
  if (token.kind == Token::Name)
    return makeExpr(Expr::Name, take());
  if (token.kind == Token::String)
    return finish(makeExpr(Expr::Word, take().drop_front().drop_back()), start);
  if (token.kind == Token::Number) {
    if (!parseNumber(start))
      fail(start, "this is no number that fits 64 bits");
    return makeExpr(Expr::Number, take());
  }
  if (accept("(")) {
    Expr *inner = parseValues();
    expect(")");
    return finish(inner, start);
  }
  if (accept("[")) {
    Expr *list = makeExpr(Expr::List, start);
    parseOperands(list, "]");
    return finish(list, start);
  }
  if (accept("fn"))
    return parseFunction(start, start, /*isKernel=*/false);
  failExpecting("a value");
  return makeExpr(Expr::List, start);
}

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

Body Parser::parseStatements(bool isTopLevel) {
  Body body;
  while (token.kind != Token::End && (isTopLevel || !token.is("}")) &&
         !diagnostics.isFull()) {
    StringRef first = token.text;
    Stmt *statement = isTopLevel ? parseItem() : parseStatement();
    if (!fault)
      body.push_back(statement);
    else if (!hasGivenUp)
      recover(first);
  }
  return body;
}

Body Parser::parseBody() {
  SaveAndRestore nested(depth, depth + 1);
  checkDepth(depth);
  StringRef open = token.text;
  expect("{");
  Body body = parseStatements(/*isTopLevel=*/false);
  if (!accept("}") && !fault) {
    fail(open, "this '{' has no '}'");
    hasGivenUp = true;
  }
  return body;
}

Options Parser::parseHints() {
  Options hints;
  if (!accept("with"))
    return hints;
  expect("(");
  parseCommaList(")", [&] {
    StringRef name = expectName();
    hints.push_back({name, accept("=") ? parseExpression() : nullptr});
  });
  return hints;
}

Stmt *Parser::parseLet() {
  Stmt *let = makeStmt(Stmt::Let, take());
  do
    let->names.push_back(parseDeclaration(
        let->token == "var" ? Declaration::Var : Declaration::Let));
  while (accept(","));
  if (token.is(":"))
    fail(token.text, "a name takes the type of its value; convert that, as in "
                     "'f32(x)'");
  expect("=");
  let->values = {parseValues()};
  endStatement();
  return let;
}

Stmt *Parser::parseAssert() {
  Stmt *check = makeStmt(Stmt::Assert, take());
  check->values = {parseExpression()};
  if (accept(","))
    check->values.push_back(parseExpression());
  endStatement();
  return check;
}

Stmt *Parser::parseIf() {
  SaveAndRestore nested(depth, depth + 1);
  Stmt *branch = makeStmt(Stmt::If, take());
  branch->values = {parseExpression()};
  branch->body = parseBody();
  if (accept("else"))
    branch->otherwise = token.is("if") ? Body{parseIf()} : parseBody();
  return branch;
}

Stmt *Parser::parseLoop(Stmt::Kind kind) {
  Stmt *loop = makeStmt(kind, take());
  if (kind == Stmt::UnrolledFor)
    expect("for");
  if (kind != Stmt::Grid || !(token.is("{") || token.is("with")))
    do {
      loop->names.push_back(parseDeclaration(Declaration::Index));
      expect("in");
      loop->values.push_back(parseExpression());
    } while (kind == Stmt::Grid && accept(","));
  if (kind != Stmt::UnrolledFor)
    loop->hints = parseHints();
  loop->body = parseBody();
  return loop;
}

Stmt *Parser::parseAssignment() {
  Expr *first = parseValues();
  if (first->kind == Expr::Name && token.kind == Token::Name)
    fail(first->token,
         "a statement cannot start with two names" +
             suggest(first->token, {"let", "var", "for", "grid", "if", "while",
                                    "return", "atomic", "assert", "fn"}));
  Stmt *statement = makeStmt(Stmt::Expression, first->text);
  statement->values = {first};
  if (isAssignment(token)) {
    statement->kind = Stmt::Assign;
    statement->token = take();
    statement->values.push_back(parseValues());
  }
  endStatement();
  return statement;
}

Stmt *Parser::parseStatement() {
  if (token.is("let") || token.is("var"))
    return parseLet();
  if (token.is("assert"))
    return parseAssert();
  if (token.is("if"))
    return parseIf();
  if (token.is("for"))
    return parseLoop(Stmt::For);
  if (token.is("unroll"))
    return parseLoop(Stmt::UnrolledFor);
  if (token.is("grid"))
    return parseLoop(Stmt::Grid);
  if (token.is("fn") || (token.is("fastmath") && peek().is("fn")))
    return parseDefinition();
  if (token.is("while") || token.is("fastmath")) {
    bool isLoop = token.is("while");
    Stmt *block = makeStmt(isLoop ? Stmt::While : Stmt::Fastmath, take());
    if (isLoop)
      block->values = {parseExpression()};
    block->body = parseBody();
    return block;
  }
  if (!token.is("return"))
    return parseAssignment();
  Stmt *exit = makeStmt(Stmt::Return, take());
  if (!token.is(";"))
    exit->values = {parseValues()};
  endStatement();
  return exit;
}

//===----------------------------------------------------------------------===//
// Functions and files
//===----------------------------------------------------------------------===//

Routine::Parameter Parser::parseParameter(bool isKernel) {
  Routine::Parameter parameter{parseDeclaration(Declaration::Argument)};
  if (!isKernel) {
    if (token.is(":"))
      fail(token.text, "a 'fn' is generic, so its arguments have no types");
    if (accept("="))
      parameter.defaultValue = parseExpression();
    return parameter;
  }
  if (!accept(":"))
    failExpecting("a type, as in 'x: f32[N]'");
  parameter.type = parsePostfix();
  parameter.facts = parseHints();
  if (accept("if"))
    parameter.condition = parseExpression();
  return parameter;
}

Expr *Parser::parseFunction(StringRef start, StringRef name, bool isKernel) {
  Routine &function = file.functions.emplace_back(name);
  unsigned deepestOutside = std::exchange(deepest, 0);
  SaveAndRestore nested(depth, depth + 1);
  expect("(");
  parseCommaList(
      ")", [&] { function.parameters.push_back(parseParameter(isKernel)); });
  function.body = parseBody();
  Expr *lambda = makeExpr(Expr::Lambda, name);
  lambda->function = &function;
  // A tree is as deep as the bodies of its lambdas make it.
  lambda->depth = deepest + 1;
  deepest = std::max(deepestOutside, deepest);
  return finish(lambda, start);
}

Stmt *Parser::parseDefinition() {
  bool isFast = accept("fastmath");
  bool isKernel = token.is("kernel");
  if (!isKernel && !token.is("fn"))
    failExpecting("'kernel' or 'fn'");
  Stmt *definition = makeStmt(isKernel ? Stmt::Kernel : Stmt::Let, take());
  definition->names = {parseDeclaration(Declaration::Fn)};
  definition->values = {
      parseFunction(definition->token, definition->names[0]->name, isKernel)};
  definition->values[0]->function->isFast = isFast;
  return definition;
}

Stmt *Parser::parseImport() {
  Stmt *import = makeStmt(Stmt::Import, take());
  if (token.kind != Token::Name && token.kind != Token::String)
    failExpecting("a standard module's name, or a path in quotes");
  import->values = {parsePrimary()};
  endStatement();
  return import;
}

Stmt *Parser::parseParam() {
  Stmt *param = makeStmt(Stmt::Param, take());
  param->names = {parseDeclaration(Declaration::Param)};
  expect("=");
  param->values = {parseExpression()};
  if (accept("in")) {
    expect("[");
    parseCommaList("]", [&] { param->values.push_back(parseUnary()); });
  }
  endStatement();
  return param;
}

Stmt *Parser::parseItem() {
  if (token.is("import"))
    return parseImport();
  if (token.is("param"))
    return parseParam();
  if (token.is("let"))
    return parseLet();
  if (token.is("assert"))
    return parseAssert();
  if (token.is("fastmath") || token.is("kernel") || token.is("fn"))
    return parseDefinition();
  fail(token.text,
       "expected 'kernel', 'fn', 'param', 'let', 'assert' or 'import'" +
           suggest(token.text, {"kernel", "fn", "param", "let", "assert",
                                "import", "fastmath"}));
  return nullptr;
}

void tile::language::parse(File &file, Diagnostics &diagnostics) {
  file.items = Parser(file, diagnostics).parseStatements(/*isTopLevel=*/true);
}
