//===- Csv.cpp - Tables as spreadsheets save them -------------------------===//

#include "Csv.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

/// UTF-8 with no byte order mark, and with plain spaces and line ends.
static std::string normalize(StringRef contents) {
  std::string decoded;
  ArrayRef<char> bytes(contents.data(), contents.size());
  if (hasUTF16ByteOrderMark(bytes) && convertUTF16ToUTF8String(bytes, decoded))
    contents = decoded;
  contents.consume_front("\xEF\xBB\xBF");

  std::string text;
  while (!contents.empty()) {
    if (contents.consume_front("\r\n") || contents.consume_front("\r")) {
      text += '\n';
    } else if (contents.consume_front("\xC2\xA0")) {
      text += ' ';
    } else {
      text += contents.front();
      contents = contents.drop_front();
    }
  }
  return text;
}

/// Takes the first cell off `text`, up to its separator. Fails if its quotes do
/// not close.
static std::optional<std::string> takeCell(StringRef &text, char separator) {
  std::string cell;
  text = text.ltrim(' ');
  // Two quotes in a row stand for one.
  for (bool isFirst = true; text.consume_front("\""); isFirst = false) {
    size_t end = text.find('"');
    if (end == StringRef::npos)
      return std::nullopt;
    cell += (isFirst ? "" : "\"") + text.take_front(end).str();
    text = text.drop_front(end + 1);
  }
  StringRef bare =
      text.take_until([&](char c) { return c == separator || c == '\n'; });
  text = text.drop_front(bare.size());
  return StringRef(cell + bare.str()).trim().str();
}

static std::optional<std::vector<std::string>> takeRow(StringRef &text,
                                                       char separator) {
  std::vector<std::string> cells;
  do {
    std::optional<std::string> cell = takeCell(text, separator);
    if (!cell)
      return std::nullopt;
    cells.push_back(std::move(*cell));
  } while (text.consume_front(StringRef(&separator, 1)));
  text.consume_front("\n");
  return cells;
}

namespace {

struct Header {
  char separator;
  size_t width;
  /// The place of each column that was asked for.
  std::vector<size_t> places;
};

} // namespace

static std::optional<Header> matchHeader(StringRef line,
                                         ArrayRef<StringRef> columns) {
  for (char separator : {',', ';', '\t', '|'}) {
    StringRef rest = line;
    auto cells = takeRow(rest, separator).value_or(std::vector<std::string>());
    Header header{separator, cells.size()};
    for (StringRef column : columns) {
      auto found = find_if(cells, [&](StringRef cell) {
        return cell.equals_insensitive(column);
      });
      if (found != cells.end())
        header.places.push_back(found - cells.begin());
    }
    if (header.places.size() == columns.size())
      return header;
  }
  return std::nullopt;
}

Result<std::vector<CsvRow>> tile::readCsv(StringRef contents,
                                          StringRef fileName,
                                          ArrayRef<StringRef> columns) {
  std::string text = normalize(contents);
  StringRef rest = text;
  unsigned line = 1;
  std::optional<Header> header;
  for (; !header && !rest.empty(); ++line) {
    auto [first, others] = rest.split('\n');
    header = matchHeader(first, columns);
    rest = others;
  }
  if (!header)
    return tile::Error{formatv("{0}: error: no row names the columns {1}",
                               fileName, join(columns, ", "))};

  std::vector<CsvRow> rows;
  while (!rest.empty()) {
    StringRef before = rest;
    auto cells = takeRow(rest, header->separator);
    if (!cells)
      return tile::Error{
          formatv("{0}:{1}: error: a quote is not closed", fileName, line)};
    CsvRow row{line};
    line += before.drop_back(rest.size()).count('\n');

    while (!cells->empty() && cells->back().empty())
      cells->pop_back();
    if (cells->empty() || before.starts_with("#") ||
        matchHeader(before.split('\n').first, columns))
      continue;
    if (cells->size() > header->width)
      return tile::Error{
          formatv("{0}:{1}: error: the row has {2} cells, but the header {3}",
                  fileName, row.line, cells->size(), header->width)};
    cells->resize(header->width);
    for (size_t place : header->places)
      row.cells.push_back((*cells)[place]);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string tile::quoteCsv(StringRef text) {
  bool isFormula = !text.empty() && StringRef("=+-@").contains(text.front());
  if (!isFormula && text.find_first_of(",;\"\t\r\n") == StringRef::npos)
    return text.str();
  return formatv("\"{0}{1}\"", isFormula ? "'" : "",
                 join(to_vector(split(text, '"')), "\"\""));
}
