//===- ParametersTest.cpp - Tests of kernel parameters --------------------===//

#include "tile/Language/Parameters.h"

#include "gtest/gtest.h"

using namespace tile;

/// The expansion, or the error.
static std::string expand(const std::string &text,
                          const ParameterValues &values = {}) {
  Result<std::string> result = expandParameters(text, "k", values);
  return result ? *result : result.error().message;
}

static std::string evaluate(const std::string &expression) {
  std::string result =
      expand("$param N = 6\n$param T = bf16\n${" + expression + "}");
  return result.substr(result.find_first_not_of('\n'));
}

/// The candidates, or the error.
static std::string listCandidates(const std::string &text,
                                  const ParameterValues &fixed = {}) {
  auto candidates = KernelTemplate::parse(text, "k")->getCandidates(fixed);
  if (!candidates)
    return candidates.error().message;
  std::string list;
  for (const ParameterValues &values : *candidates)
    list += formatParameters(values) + ";";
  return list;
}

TEST(Parameters, LeavesPlainFilesAlone) {
  for (const char *text :
       {"", "a\r\n\"${x}\" %$b\n", "ML\xEFR\n$param ${", "// $param X = 1"})
    EXPECT_EQ(expand(text), text);
}

TEST(Parameters, KeepsLinesAndTheirEnds) {
  EXPECT_EQ(expand("\xEF\xBB\xBF$param A = 2 // rows\r\n  $let B = A * 3\r\n"
                   "${A}x${B}\r\nlast"),
            "\r\n\r\n2x6\r\nlast");
  EXPECT_EQ(expand("\xEF\xBB\xBFplain"), "plain");
}

TEST(Parameters, SubstitutesInStringsButNotInComments) {
  EXPECT_EQ(expand("$let A = 1\n\"\\\"//${A}\" ${A} // ${B}"),
            "\n\"\\\"//1\" 1 // ${B}");
}

TEST(Parameters, RepeatsLinesOnTheLineOfTheEnd) {
  EXPECT_EQ(
      expand("$repeat I to 3\n  $let J = 2 * I\n  a${J} // b\n$end\nlast"),
      "\n\n  a0 // b\n a2  a4 \nlast");
  EXPECT_EQ(
      expand(
          "$repeat I to 3\n$repeat J to I\n${I}${J}\n$end\n$end\n$let I = 7\n"
          "${I}"),
      "\n\n\n\n 10 20 21\n\n7");
  EXPECT_EQ(expand("$if 0\n$repeat I to NONE\na\n$end\n$else\nb\n$end"),
            "\n\n\n\n\nb\n");
}

TEST(Parameters, LocatesBadLoops) {
  EXPECT_EQ(expand("$repeat I to 2\n"),
            "k:1:1: error: '$repeat' has no '$end'");
  EXPECT_EQ(expand("$repeat I = 2\n$end"), "k:1:11: error: expected 'to'");
  EXPECT_EQ(expand("$if 1\n$repeat I to 2\n$else\n$end\n$end"),
            "k:3:1: error: '$else' has no '$if'");
  EXPECT_EQ(expand("$repeat I to 2\n$repeat I to 2\n$end\n$end"),
            "k:2:1: error: 'I' is already defined");
  EXPECT_EQ(expand("$repeat I to 2\n$param A = 1\n$end"),
            "k:2:1: error: a parameter cannot be declared inside '$repeat'");
  EXPECT_EQ(expand("$repeat I to 9999999999\n$end"),
            "k:2:1: error: loops repeat more lines than the limit of 1000000");
}

TEST(Parameters, MakesLists) {
  EXPECT_EQ(evaluate("list(\"%a* = %b*\", 4, N)"), "%a4 = %b4, %a5 = %b5");
  EXPECT_EQ(evaluate("list(T, 0, 2) + \";\" + list(T, 2, 2)"), "bf16, bf16;");
  EXPECT_EQ(evaluate("list(T, 0, 9999999999)"),
            "k:3:3: error: the text is longer than the limit of 4096 bytes");
}

TEST(Parameters, TakesGivenValues) {
  std::string text = "$param M = 4\n$param T = f16\n${M}x${T}";
  EXPECT_EQ(expand(text, {{"T", "i8"}}), "\n\n4xi8");
  EXPECT_EQ(expand(text, {{"M", "?"}}), "\n\n?xf16");
  EXPECT_EQ(expand(text, {{"M", "big"}}),
            "k:1:1: error: parameter 'M' takes an integer, not 'big'");
  EXPECT_EQ(expand(text, {{"N", "1"}}),
            "k: error: no parameter is named 'N'; the file has M, T");
  EXPECT_EQ(expand(text, {{"T", "a\nb"}}),
            "k: error: the value of 'T' has a line break");
}

TEST(Parameters, EvaluatesExpressions) {
  EXPECT_EQ(evaluate("1 + 2 * N - -1"), "14");
  EXPECT_EQ(evaluate("20 - N - 4"), "10");
  EXPECT_EQ(evaluate("(N + 1) / 2 % 2"), "1");
  EXPECT_EQ(evaluate("ceildiv(N, 4) + min(N, 9) * max(N, 10)"), "62");
  EXPECT_EQ(evaluate("N <= 6 && N >= 6 && !(N < 6 || N > 6)"), "1");
  EXPECT_EQ(evaluate("bits(T) + bits(\"f8E4M3FN\")"), "24");
  EXPECT_EQ(evaluate("T != \"bf16\" ? 1 : N == 6 ? N + \"x\" + T : 2"),
            "6xbf16");
}

TEST(Parameters, IgnoresFaultsInBranchesNotTaken) {
  EXPECT_EQ(evaluate("N == 6 ? 1 : N / 0"), "1");
  EXPECT_EQ(evaluate("N == 6 || T > 1"), "1");
  EXPECT_EQ(evaluate("N == 0 && MISSING"), "0");
}

TEST(Parameters, LocatesBadExpressions) {
  EXPECT_EQ(evaluate("N / 0"), "k:3:5: error: division by zero");
  EXPECT_EQ(evaluate("T * 2"), "k:3:5: error: expected an integer, not 'bf16'");
  EXPECT_EQ(evaluate("N +"), "k:3:6: error: expected an expression");
  EXPECT_EQ(evaluate("N N"), "k:3:5: error: expected '}'");
  EXPECT_EQ(evaluate("N * 9223372036854775807"),
            "k:3:5: error: the result overflows 64 bits");
  EXPECT_EQ(evaluate("f16"), "k:3:3: error: unknown parameter 'f16' (text "
                             "goes in double quotes)");
  for (char opening : {'(', '!', '-'})
    EXPECT_NE(evaluate(std::string(100000, opening)).find("nested too deeply"),
              std::string::npos);
}

TEST(Parameters, KeepsOneBranch) {
  std::string text = "$param A = 1\n$if A == 1\na\n$elif A == 2\n"
                     "$if 0\n${x}\n$else\nb\n$end\n$else\nc\n$end\n";
  EXPECT_EQ(expand(text), "\n\na\n\n\n\n\n\n\n\n\n\n");
  EXPECT_EQ(expand(text, {{"A", "2"}}), "\n\n\n\n\n\n\nb\n\n\n\n\n");
  EXPECT_EQ(expand(text, {{"A", "3"}}), "\n\n\n\n\n\n\n\n\n\nc\n\n");
}

TEST(Parameters, RepeatsALineInPlace) {
  std::string text = "$param N = 3\n$repeat I to N - 1:a${I * N} // b\n"
                     "$repeat I to 1:\"//\"\n";
  EXPECT_EQ(expand(text), "\na0  a3  \n\"//\" \n");
  EXPECT_EQ(expand(text, {{"N", "0"}}), "\n\n\"//\" \n");
  EXPECT_EQ(expand("$repeat I to \"x\": a"),
            "k:1:14: error: expected an integer, not 'x'");
  EXPECT_EQ(expand("$repeat I to 2: ${1 / I}"),
            "k:1:21: error: division by zero");
  EXPECT_EQ(expand("$let I = 1\n$repeat I to 2: a"),
            "k:2:1: error: 'I' is already defined");
  EXPECT_NE(
      expand("$repeat I to 9223372036854775807: " + std::string(1000, 'a'))
          .find("larger than the limit"),
      std::string::npos);
}

TEST(Parameters, LocatesBadDirectives) {
  EXPECT_EQ(expand("\n $if 1\n"), "k:2:2: error: '$if' has no '$end'");
  EXPECT_EQ(expand("$end"), "k:1:1: error: '$end' has no '$if'");
  EXPECT_EQ(expand("$if 1\n$else\n$elif 1"),
            "k:3:1: error: '$elif' comes after '$else'");
  EXPECT_EQ(expand("$let A = 1\n$param A = 2"),
            "k:2:1: error: 'A' is already defined");
  EXPECT_EQ(expand("$if 0\n$param A = 2\n$end"),
            "k:2:1: error: a parameter cannot be declared inside '$if'");
  EXPECT_EQ(expand("$param A = 2 in [1, x]"),
            "k:1:21: error: expected an integer, like the default");
  EXPECT_EQ(expand("$param A = 2 * 3"),
            "k:1:14: error: expected the end of the line");
  EXPECT_TRUE(expand("$define A")
                  .starts_with("k:1:1: error: unknown directive '$define'"));
}

TEST(Parameters, ListsAllowedCandidates) {
  std::string text = "$param A = 2 in [1, 2, 4]\n$param B = 3 in [5]\n"
                     "$param T = f16\n$require A * B < 11\n";
  EXPECT_EQ(listCandidates(text), "A=2 B=3;A=2 B=5;A=1 B=3;A=1 B=5;");
  EXPECT_EQ(listCandidates(text, {{"A", "3"}}), "A=3 B=3;");
  EXPECT_EQ(listCandidates(text, {{"A", "4"}}),
            "k:4:1: error: the parameters break a requirement: A * B < 11");
  EXPECT_EQ(listCandidates("plain"), ";");
}

TEST(Parameters, ParsesDefinitions) {
  ParameterValues values;
  EXPECT_TRUE(parseParameterDefinition("A=1", values));
  EXPECT_TRUE(parseParameterDefinition("A=x=y", values));
  EXPECT_FALSE(parseParameterDefinition("A", values));
  EXPECT_FALSE(parseParameterDefinition("1=2", values));
  EXPECT_EQ(formatParameters(values), "A=x=y");
}
