//===- Csv.h - Tables as spreadsheets save them -----------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_CSV_H
#define TILE_TOOLS_TILE_BENCH_CSV_H

#include "tile/Runtime/Result.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

struct CsvRow {
  unsigned line;
  /// One for each column that was asked for, without surrounding space.
  std::vector<std::string> cells;
};

/// Reads the named `columns`, in whatever order and letter case the header has
/// them. Takes UTF-8 and UTF-16; commas, semicolons, tabs and bars; and skips
/// empty rows, comments and whatever stands above the header.
Result<std::vector<CsvRow>> readCsv(llvm::StringRef contents,
                                    llvm::StringRef fileName,
                                    llvm::ArrayRef<llvm::StringRef> columns);

/// A cell that a spreadsheet shows as this text, and never runs as a formula.
std::string quoteCsv(llvm::StringRef text);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_CSV_H
