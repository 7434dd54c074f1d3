//===- FrontendTest.cpp - Signatures, facts and limits --------------------===//

#include "tile/Compiler/Frontend.h"

#include "../Expect.h"
#include "tile/Compiler/Facts.h"

using namespace tile;

static std::string repeat(std::string_view text, int count) {
  std::string repeated;
  while (count-- > 0)
    repeated += text;
  return repeated;
}

TEST(Frontend, FindsWritesThroughViewsLoopsAndHelpers) {
  plan::Entry entry = take(readSignature({R"(
    !m = memref<8xf32>
    func.func private @move(%from: !m, %to: !m) {
      tile.copy %from to %to : !m to !m
      return
    }
    func.func @f(%read: !m, %called: !m, %viewed: !m, %first: !m, %second: !m,
                 %chosen: !m, %unused: !m, %n: index, %flag: i1) {
      %half = memref.subview %viewed[0] [4] [1] : !m to memref<4xf32, strided<[1]>>
      %either = arith.select %flag, %called, %chosen : !m
      tile.grid () to () step () {
        func.call @move(%read, %either) : (!m, !m) -> ()
        %v = tile.load %read : !m -> tensor<8xf32>
        tile.store %v, %half : tensor<8xf32>, memref<4xf32, strided<[1]>>
        %r:3 = scf.for %i = %n to %n step %n
            iter_args(%a = %first, %b = %second, %c = %read) -> (!m, !m, !m) {
          tile.copy %c to %a : !m to !m
          scf.yield %b, %a, %c : !m, !m, !m
        }
      }
      return
    })"}));
  std::string written;
  for (const plan::ArgumentType &type : entry.arguments)
    written += type.isWritten ? 'w' : '-';
  EXPECT_EQ(written, "-wwwww---");
}

TEST(Frontend, SpecializesForTheFactsOfArguments) {
  auto parsed = take(ParsedSource::parse({R"(
    func.func @f(%x: memref<?x?xf16, strided<[?, ?]>>, %n: index, %big: index) {
      return
    })"}));
  mlir::func::FuncOp program = take(parsed->getProgram());
  take(specialize(
      program, *getSignature(program),
      std::array{Argument::getBuffer(ElementType::F16, 264, {24, 1}, {1, 1024}),
                 Argument::getScalar(ElementType::I64, 0),
                 Argument::getScalar(ElementType::I64, (1ULL << 31) + 1)}));
  using enum plan::Fact::Subject;
  using enum plan::Fact::Relation;
  constexpr int64_t small = 1 << 30;
  EXPECT_EQ(getRequiredFacts(program),
            (std::vector<plan::Fact>{{0, Address, 0, MultipleOf, 8},
                                     {0, Size, 0, MultipleOf, 8},
                                     {0, Size, 0, AtMost, small},
                                     {0, Size, 1, AtMost, small},
                                     {0, Stride, 0, Equals, 1},
                                     {0, Stride, 1, MultipleOf, 128},
                                     {1, Value, 0, MultipleOf, 128},
                                     {1, Value, 0, AtMost, small}}));
}

TEST(Frontend, RefusesEveryKindOfDeepNesting) {
  constexpr int deep = 100'000;
  std::string aliases = "#a0 = []\n";
  for (int level = 1; level < deep; ++level)
    aliases += "#a" + std::to_string(level) + " = [#a" +
               std::to_string(level - 1) + "]\n";
  for (const std::string &text :
       {repeat("module {", deep), "#a = " + repeat("[", deep),
        "!a = " + repeat("tuple<", deep),
        "!a = " + repeat("tuple<() -> i1, ", deep),
        "#a = affine_map<(i) -> (" + repeat("- ", deep) + "i)>",
        "#a = affine_map<(i) -> (i" + repeat(" mod 3", deep) + ")>", aliases})
    EXPECT_TRUE(failsWith(readSignature({text}),
                          "error: nesting is deeper than the limit of 200"))
        << text.substr(0, 30);
}

TEST(Frontend, TakesLongFlatFiles) {
  std::string text =
      "\xef\xbb\xbf// " + repeat("{", 300) + "\r\n" +
      "#set = affine_set<(i) : (" + repeat("i <= 4, ", 300) +
      "i >= 0)>\r\nfunc.func @f(%ok: i1) {\r\n" +
      repeat("cf.assert %ok, \"\\\"((\" arith.constant -1 : i8\r\n", 300) +
      "return\r\n}";
  EXPECT_TRUE(succeeds(readSignature({text})));
}
