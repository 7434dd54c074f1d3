//===- ViewTest.cpp - Random views against the interpreter ----------------===//
//
// TILE_VIEW_SEEDS sets how many programs each of the groups of seeds has.
//
//===----------------------------------------------------------------------===//

#include "../Expect.h"
#include "tile/Runner/Run.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace llvm;
using namespace tile;

namespace {

/// A program that reads a chain of random views, tile by tile, into a matrix.
/// Any number in it may be an argument instead.
class ViewProgram {
public:
  explicit ViewProgram(uint64_t seed) : random(seed) {
    std::vector<int64_t> shape = drawShape(between(1, 3));
    bool isDynamic = oneIn(3);
    std::string type = getType(shape, isDynamic, "");
    std::string input = type;
    arguments.push_back(take(Array::create(ElementType::I16, shape)));
    arguments.back().fillRandom(seed);

    std::string view = "%x";
    for (int64_t left = between(1, 3); left-- > 0;)
      addView(view, type, shape, left == 0 ? 2 : between(1, 3));
    int64_t rows = pick({1, 4, 8, 12});
    int64_t columns = pick({1, 6, 8, 16, 32});
    std::vector<int64_t> size = {rows * between(1, 3), columns * between(1, 3)};
    std::string output = getType(size, false, "");
    arguments.push_back(take(Array::create(ElementType::I16, size)));

    std::string top = getNumber(pick({0, 0, 0, -3, 8}));
    std::string left = getNumber(pick({0, 0, 0, -8, 1}));
    std::string buffer = getType({rows, columns}, false, ", #tile.shared");
    std::string read =
        formatv("{0}[%row, %column]{1}", view, oneIn(4) ? " dims [1, 0]" : "");
    std::string move =
        oneIn(2)
            ? formatv(
                  "%s = tile.alloc : {0}\ntile.copy {1} to %s : {2} to {0}\n"
                  "tile.copy %s to %y[%i, %j] : {0} to {3}",
                  buffer, read, type, output)
                  .str()
            : formatv("tile.copy {0} to %y[%i, %j] shape [{1}, {2}] fill %fill "
                      ": {3} to {4}",
                      read, rows, columns, type, output)
                  .str();
    text = formatv(
        "func.func @f(%x: {0}{1}, %y: {2}) {{\n%fill = arith.constant 77 : "
        "i16\n"
        "{3}tile.grid (%i, %j) to ({4}, {5}) step ({6}, {7}) warps 1 {{\n"
        "%row = arith.addi %i, {8} : index\n%column = arith.addi %j, {9} : "
        "index\n"
        "{10}\n}\nreturn\n}\n",
        input, parameters, output, body, size[0], size[1], rows, columns, top,
        left, move);
    arguments.insert(std::next(arguments.begin()), scalars.begin(),
                     scalars.end());
  }

  std::string text;
  std::vector<Array> arguments;

private:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  int64_t pick(ArrayRef<int64_t> choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  int64_t drawSize() { return pick({1, 3, 5, 8, 8, 16, 16, 24, 30, 64}); }
  std::vector<int64_t> drawShape(int64_t rank) {
    std::vector<int64_t> shape(rank);
    std::ranges::generate(shape, [&] { return drawSize(); });
    return shape;
  }
  static std::string getType(ArrayRef<int64_t> shape, bool isDynamic,
                             StringRef space) {
    std::string type = "memref<";
    for (int64_t size : shape)
      type += (isDynamic ? "?" : std::to_string(size)) + "x";
    return type + "i16" + space.str() + ">";
  }

  std::string getNumber(int64_t value) {
    std::string name = "%n" + std::to_string(names++);
    if (oneIn(3)) {
      parameters += ", " + name + ": index";
      scalars.push_back(Array::createScalar(ElementType::I64, value));
    } else {
      body += formatv("{0} = arith.constant {1} : index\n", name, value);
    }
    return name;
  }
  std::string getSymbol(int64_t value) {
    symbols.push_back(getNumber(value));
    return "s" + std::to_string(symbols.size() - 1);
  }

  std::string drawExpression(int64_t rank, int depth) {
    if (depth == 0 || oneIn(4))
      return "d" + std::to_string(between(0, rank - 1));
    std::string operand = "(" + drawExpression(rank, depth - 1) + ")";
    switch (between(0, 6)) {
    case 0:
      return operand + " + " + drawExpression(rank, depth - 1);
    case 1:
      return operand + " + " + getSymbol(pick({-8, -1, 0, 2, 8}));
    case 2:
      return operand + " * " + getSymbol(pick({-1, 0, 2, 3, 8}));
    case 3:
      return operand + " mod " + getSymbol(drawSize());
    case 4:
      return getSymbol(drawSize() - 1) + " - " + operand;
    default:
      return operand + (oneIn(5) ? " ceildiv " : " floordiv ") +
             getSymbol(drawSize());
    }
  }

  void addView(std::string &view, std::string &type,
               std::vector<int64_t> &shape, int64_t rank) {
    symbols.clear();
    SmallVector<std::string> results(shape.size());
    std::ranges::generate(results, [&] { return drawExpression(rank, 2); });
    // Reshapes and rows that stay contiguous are what the compiler looks for.
    std::string last = "d" + std::to_string(rank - 1);
    if (shape.size() > 1 && oneIn(3)) {
      std::string row = getSymbol(shape.back());
      results.back() = last + " mod " + row;
      results[shape.size() - 2] = last + " floordiv " + row;
    } else if (oneIn(2)) {
      results.back() = last;
    }
    auto list = [](StringRef prefix, int64_t count) {
      return join(map_range(seq(count),
                            [&](int64_t index) {
                              return (prefix + Twine(index)).str();
                            }),
                  ", ");
    };
    shape = drawShape(rank);
    SmallVector<std::string> sizes;
    for (int64_t size : shape)
      sizes.push_back(getNumber(size));
    std::string source = std::exchange(view, "%v" + std::to_string(names++));
    std::string sourceType =
        std::exchange(type, getType(shape, true, ", #tile.view"));
    body += formatv("{0} = tile.view {1} sizes ({2}) map affine_map<({3})[{4}] "
                    "-> ({5})>{6} : {7} -> {8}\n",
                    view, source, join(sizes, ", "), list("d", rank),
                    list("s", std::ssize(symbols)), join(results, ", "),
                    symbols.empty() ? "" : "[" + join(symbols, ", ") + "]",
                    sourceType, type);
  }

  std::mt19937_64 random;
  std::string parameters, body;
  std::vector<Array> scalars;
  SmallVector<std::string> symbols;
  int names = 0;
};

constexpr int kSeedGroups = 4;
class RandomViews : public testing::TestWithParam<int> {};

} // namespace

TEST_P(RandomViews, MatchTheInterpreter) {
  const char *wanted = std::getenv("TILE_VIEW_SEEDS");
  int count = 50;
  ASSERT_FALSE(wanted && StringRef(wanted).getAsInteger(10, count));
  for (int index : seq(count)) {
    ViewProgram program(index * kSeedGroups + GetParam());
    EXPECT_TRUE(succeeds(runAndCheck(*createSimulator(), {program.text},
                                     {.arch = "sm_80"}, program.arguments,
                                     /*specialize=*/index % 4 != 0)))
        << program.text;
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomViews, testing::Range(0, kSeedGroups));

/// Random views mostly read their fill. These walk real rows of a reshape, in
/// either direction and from before its start.
TEST(Views, StepThroughDividedRows) {
  for (int64_t divisor : {2, 3, 4})
    for (int64_t step : {-4, -3, -2, -1, 1, 2, 3, 4})
      for (int64_t first : {-4, -1, 0, 5, 12, 23})
        for (int64_t tileRows : {2, 8}) {
          std::string text = formatv(R"(
!x = memref<?x{0}x16xi16>
!view = memref<?x16xi16, #tile.view>
func.func @f(%x: !x, %y: memref<8x4xi16>) {{
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c24 = arith.constant 24 : index
  %flat = tile.view %x sizes (%c24) map affine_map<(i, j) -> (i floordiv {0}, i mod {0}, j)> : !x -> !view
  %walk = tile.view %flat sizes (%c8) map affine_map<(i, j) -> (i * {1} + {2}, i + j)> : !view -> !view
  tile.grid (%i) to (8) step ({3}) warps 1 {{
    tile.copy %walk[%i, %c0] to %y[%i, %c0] shape [{3}, 4] : !view to memref<8x4xi16>
  }
  return
})",
                                     divisor, step, first, tileRows);
          std::vector<Array> arguments = {
              take(
                  Array::create(ElementType::I16, {24 / divisor, divisor, 16})),
              take(Array::create(ElementType::I16, {8, 4}))};
          arguments.front().fillRandom(1);
          EXPECT_TRUE(succeeds(runAndCheck(*createSimulator(), {text},
                                           {.arch = "sm_80"}, arguments,
                                           /*specialize=*/tileRows == 8)))
              << text;
        }
}

/// A vector may hold the ends of several pixels, but must not cross an edge of
/// the image or a gap in memory.
TEST(Views, MoveRunsOfShortPixels) {
  for (int64_t channels : {2, 3, 6})
    for (int64_t cell : {channels - 1, channels, channels + 1})
      for (int64_t width : {5, 6, 8})
        for (int64_t first : {-8, -2, -1, 0, 4}) {
          std::string text = formatv(R"(
!image = memref<4x{0}x{1}xi16>
!plain = memref<4x48xi16>
!rows = memref<4x48xi16, #tile.view>
!staged = memref<4x24xi16, #tile.shared>
#rows = affine_map<(h, e) -> (h, e floordiv {2} + {3}, e mod {2})>
func.func @f(%x: !image, %y: !plain, %z: !plain, %w: !image) {{
  %c0 = arith.constant 0 : index
  %read = tile.view %x map #rows : !image -> !rows
  %written = tile.view %w map #rows : !image -> !rows
  tile.grid (%e) to (48) step (24) warps 1 {{
    %staged = tile.alloc : !staged
    tile.copy %read[%c0, %e] to %staged : !rows to !staged
    tile.copy %staged to %y[%c0, %e] : !staged to !plain
    tile.copy %z[%c0, %e] to %written[%c0, %e] shape [4, 24] : !plain to !rows
  }
  return
})",
                                     width, channels, cell, first);
          std::vector<int64_t> image = {4, width, channels}, plain = {4, 48};
          std::vector<Array> arguments;
          for (const auto &shape : {image, plain, plain, image}) {
            arguments.push_back(take(Array::create(ElementType::I16, shape)));
            arguments.back().fillRandom(arguments.size());
          }
          EXPECT_TRUE(succeeds(runAndCheck(*createSimulator(), {text},
                                           {.arch = "sm_80"}, arguments,
                                           /*specialize=*/true)))
              << text;
        }
}

/// The buffer narrows these copies. The end of a row cuts their vectors, but
/// the end of the image, which is counted in pixels, falls between rows.
TEST(Views, CutNarrowedCopiesByElements) {
  for (int64_t channels : {2, 3, 6})
    for (int64_t elements : {6, 30, 36, 54})
      for (int64_t length : {3, 6, 7})
        for (int64_t column : {2, 4, 8}) {
          std::string text =
              formatv(R"(
!image = memref<{0}x{1}xi16>
!flat = memref<1000xi16, #tile.view>
!rows = memref<3x{2}xi16, #tile.view>
!staged = memref<3x16xi16, #tile.shared>
func.func @f(%x: !image, %y: memref<3x8xi16>) {{
  %c0 = arith.constant 0 : index
  %column = arith.constant {3} : index
  %flat = tile.view %x map affine_map<(i) -> (i floordiv {1}, i mod {1})> : !image -> !flat
  %rows = tile.view %flat map affine_map<(h, e) -> (24 * h + e)> : !flat -> !rows
  tile.grid () to () step () warps 1 {{
    %staged = tile.alloc : !staged
    tile.copy %rows[%c0, %c0] to %staged[%c0, %column] shape [3, 8] : !rows to !staged
    tile.copy %staged[%c0, %column] to %y[%c0, %c0] shape [3, 8] : !staged to memref<3x8xi16>
  }
  return
})",
                      elements / channels, channels, length, column);
          std::vector<Array> arguments = {
              take(Array::create(ElementType::I16,
                                 {elements / channels, channels})),
              take(Array::create(ElementType::I16, {3, 8}))};
          arguments.front().fillRandom(1);
          EXPECT_TRUE(succeeds(runAndCheck(*createSimulator(), {text},
                                           {.arch = "sm_80"}, arguments,
                                           /*specialize=*/true)))
              << text;
        }
}
