//===- PtxVersion.cpp - The oldest PTX that can say a module --------------===//
//
// LLVM writes the version that it was allowed to use, and does not look into
// inline PTX, so the finished text is what tells.
//
//===----------------------------------------------------------------------===//

#include "PtxVersion.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace {
struct Feature {
  /// 10 * major + minor.
  int version;
  /// Of the spellings that `collectSpellings` gives.
  Regex pattern;
  /// Only this target needs that version for it.
  StringRef target = {};
};
} // namespace

/// From the ISA's release notes, newest first. Apart from the targets, it lists
/// what came between a target's first version and its `Target::ptxVersion`.
static ArrayRef<Feature> getFeatures() {
  static const Feature features[] = {
      {90, {"^sm_110"}},
      {88, {"^sm_(103|121|.*f$)"}},
      {87, {R"(^sm_120|^cvt\.rs\.)"}},
      {87, {R"(^mma\..*(k16\..*\.e[45]m[32]|\.e[45]m[32]\.f16$))"}},
      {86, {"^sm_100"}},
      {84, {R"(^mma\..*\.e[45]m[32]|^wgmma\..*\.(u8\.s8|s8\.u8))"}},
      {84, {R"(\.sys\..*\.b128)"}},
      {83, {R"(\.b128|\.param::|tensormap[.:]|used_bytes_mask)"}},
      {82, {R"(\.mmio)"}},
      {81, {R"(^(atom|red)\..*\.v[248]\.|^(st|red)\.async|\.oob)"}},
      {81, {R"(^cvt\..*satfinite.*\.(b?f16(x2)?|tf32)\.f32$)"}},
      {81, {R"(^cvt\..*\.e[45]m[32]x2)"}, "sm_89"},
      {80, {"^sm_90"}},
      {78, {R"(^sm_89|::cta|^bar(rier)?\.cta|^movmatrix)"}},
      {78, {R"(^cvt\..*ftz.*\.f32\.bf16$)"}},
      {77, {R"(^(cvta|isspacep)\..*param)"}},
      {76, {R"(^(szext|bmsk)\.)"}},
      {75, {R"(\.proxy)"}},
      {74, {R"(^sm_87|\.L[12]($|[.:]))"}},
      {73, {R"(^(alloca|stacksave|stackrestore)\.)"}},
      {72, {R"(\.xorsign|^function_name)"}},
      {71, {R"(^sm_86|^cvt\..*f32\.bf16$|\.parity)"}},
      {70, {R"(^sm_80|^tanh\.|^ex2\..*\.f16)"}},
      {65, {R"(^ldmatrix|^mma\..*(m16n8k8|m8n8k16)|^cvt\.pack|^abs\..*f16)"}},
      {65, {R"(^set\..*\.[su](16|32)\.f16)"}},
      {64, {R"(^mma\.|^\.noreturn)"}},
      {63, {R"(^sm_75|^nanosleep|^(atom|red)\..*\.[bf]16$)"}},
      {62, {R"(^activemask|^(atom|red)\..*\.f16x2$)"}},
  };
  return features;
}

static StringRef takeWord(StringRef &text) {
  auto [word, rest] = getToken(text, " \t{}");
  text = rest;
  return word;
}

/// Adds the opcode or the directive of a statement. Of the few directives whose
/// operands matter, it adds the operand.
static void collectSpellings(StringRef statement, StringSet<> &spellings) {
  StringRef word = takeWord(statement);
  if (word.starts_with('@'))
    word = takeWord(statement);
  if (word == ".loc")
    statement = statement.split(',').second;
  if (is_contained({".loc", ".pragma", ".target"}, word))
    spellings.insert(takeWord(statement));
  // Labels and the names of kernels have no dot.
  else if (word.contains('.'))
    spellings.insert(word);
}

void tile::lowerPtxVersion(std::string &ptx, uint64_t parameterBytes) {
  StringSet<> spellings;
  for (StringRef line : split(ptx, '\n'))
    if (!line.ltrim().starts_with(".file"))
      for (StringRef statement : split(line.split("//").first, ';'))
        collectSpellings(statement, spellings);

  constexpr uint64_t mostParameterBytesBefore81 = 4096;
  int version = parameterBytes > mostParameterBytesBefore81 ? 81 : 60;
  for (const Feature &feature : getFeatures())
    if (feature.version > version &&
        (feature.target.empty() || spellings.contains(feature.target)) &&
        any_of(spellings.keys(),
               [&](StringRef word) { return feature.pattern.match(word); }))
      version = feature.version;

  size_t start = ptx.find(".version ");
  ptx.replace(start, ptx.find('\n', start) - start,
              formatv(".version {0}.{1}", version / 10, version % 10).str());
}
