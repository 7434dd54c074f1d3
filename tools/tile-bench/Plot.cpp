//===- Plot.cpp - The benchmark's results as a picture --------------------===//
//
// Bars start at the peer's speed, on a logarithmic axis, so that twice as fast
// and half as fast look equally far from it.
//
//===----------------------------------------------------------------------===//

#include "Plot.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace llvm;
using namespace tile;

constexpr int kWidth = 840, kMargin = 16, kRowHeight = 17, kBarHeight = 11;
constexpr int kTop = 84, kSuiteGap = 10;
/// Where the names end, where the bars may lie, and where the two times end.
constexpr int kNamesEnd = 220, kBarsStart = 268, kBarsEnd = 630, kOursEnd = 750,
              kPeerEnd = kWidth - kMargin;
constexpr size_t kMaxNameBytes = 32;

constexpr StringLiteral kStyle = R"(<style>
text { font: 11px sans-serif; fill: #24292f }
.title { font-size: 15px; font-weight: bold }
.suite { font-size: 12px; font-weight: bold }
.note { fill: #57606a }
.faster { fill: #2a7ab9 }
.slower { fill: #d9730d }
.grid { stroke: #d8dee4 }
.parity { stroke: #57606a }
</style>
)";

/// Text that XML takes as text, whatever bytes the user's names have.
static std::string escape(StringRef name, size_t maxBytes = StringRef::npos) {
  std::string text = name.take_front(maxBytes).str();
  if (!json::isUTF8(text))
    text = json::fixUTF8(text);
  replace_copy_if(
      text, text.begin(), [](unsigned char c) { return c < ' '; }, ' ');
  std::string escaped;
  raw_string_ostream stream(escaped);
  printHTMLEscaped(text, stream);
  return name.size() > maxBytes ? escaped + "..." : escaped;
}

namespace {

class Plot {
public:
  explicit Plot(ArrayRef<Report::Suite> suites);
  void draw(const Report::Suite &suite);
  std::string finish(StringRef title);

private:
  double getX(double speedup) const {
    return kBarsStart + (kBarsEnd - kBarsStart) * (std::log2(speedup) - least) /
                            (most - least);
  }
  void write(double x, int baseline, StringRef anchor, StringRef style,
             StringRef escaped) {
    body += formatv(
        R"(<text x="{0:f1}" y="{1}" text-anchor="{2}" class="{3}">{4}</text>)"
        "\n",
        x, baseline, anchor, style, escaped);
  }
  void draw(const Report::Row &row);
  /// Behind the rows from `top` to the present one.
  std::string getGrid(int top) const;

  /// The ends of the axis, as exponents of two.
  int least = -1, most = 1;
  int y = kTop;
  std::string body;
};

} // namespace

Plot::Plot(ArrayRef<Report::Suite> suites) {
  for (const Report::Suite &suite : suites) {
    for (const Report::Row &row : suite.measured) {
      if (!row.measurement.hasPeer())
        continue;
      double exponent =
          std::clamp(std::log2(row.measurement.getSpeedup()), -20.0, 20.0);
      least = std::min<int>(least, std::floor(exponent));
      most = std::max<int>(most, std::ceil(exponent));
    }
  }
}

void Plot::draw(const Report::Row &row) {
  const Measurement &measurement = row.measurement;
  double speedup = measurement.getSpeedup(), parity = getX(1),
         end = getX(speedup);
  bool isFaster = speedup >= 1;
  y += kRowHeight;
  write(kNamesEnd, y, "end", "", escape(row.name, kMaxNameBytes));
  body += formatv(
      R"(<rect x="{0:f1}" y="{1}" width="{2:f1}" height="{3}" class="{4}"/>)"
      "\n",
      std::min(parity, end), y + 1 - kBarHeight,
      std::max(std::abs(end - parity), 1.0), kBarHeight,
      isFaster ? "faster" : "slower");
  write(end + (isFaster ? 4 : -4), y, isFaster ? "start" : "end", "",
        formatv("{0:f2}", speedup).str());
  write(kOursEnd, y, "end", "note",
        formatv("{0:f1}", measurement.microseconds).str());
  write(kPeerEnd, y, "end", "note",
        formatv("{0:f1}", measurement.peerMicroseconds).str());
}

std::string Plot::getGrid(int top) const {
  std::string lines;
  for (int exponent = least; exponent <= most; ++exponent)
    lines += formatv(R"(<path d="M{0:f1} {1}V{2}" class="{3}"/>)"
                     "\n",
                     getX(std::exp2(exponent)), top + 4, y + 4,
                     exponent ? "grid" : "parity");
  return lines;
}

void Plot::draw(const Report::Suite &suite) {
  std::optional<double> mean = suite.getGeometricMean();
  if (!mean)
    return;
  int top = y += kRowHeight;
  size_t start = body.size();
  SmallVector<StringRef> peers;
  for (const Report::Row &row : suite.measured) {
    if (!row.measurement.hasPeer())
      continue;
    draw(row);
    if (!is_contained(peers, row.measurement.peer))
      peers.push_back(row.measurement.peer);
  }
  body.insert(start, getGrid(top));
  write(kMargin, top, "start", "suite",
        formatv("{0}: geometric mean {1:f2} against {2}",
                escape(suite.name, kMaxNameBytes), *mean, join(peers, " and "))
            .str());
  y += kSuiteGap;
}

std::string Plot::finish(StringRef title) {
  write(kMargin, 28, "start", "title", escape(title));
  write(kMargin, 46, "start", "note",
        "Speedup: the peer's time over tile's, in the same run. Right of 1, "
        "tile is faster.");
  constexpr int header = kTop - 8;
  for (int exponent = least; exponent <= most; ++exponent)
    write(getX(std::exp2(exponent)), header, "middle", "note",
          (exponent < 0 ? "1/" : "") + std::to_string(1 << std::abs(exponent)));
  write(kOursEnd, header, "end", "note", "tile, &#181;s");
  write(kPeerEnd, header, "end", "note", "peer, &#181;s");
  return formatv(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img">)"
      "\n<title>{2}</title>\n{3}"
      R"(<rect width="100%" height="100%" fill="#fff"/>)"
      "\n{4}</svg>\n",
      kWidth, y + kMargin, escape(title), kStyle, body);
}

std::string tile::drawPlot(StringRef title, ArrayRef<Report::Suite> suites) {
  Plot plot(suites);
  for (const Report::Suite &suite : suites)
    plot.draw(suite);
  return plot.finish(title);
}
