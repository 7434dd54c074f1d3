//===- Workload.cpp - The rows of a workload list -------------------------===//

#include "Workload.h"

#include "Csv.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

/// A suite is named after its operation, as in "gemm-tail". One that is not may
/// still be told by its keys, and otherwise its rows are named after theirs.
static std::string getOperation(const Workload &workload,
                                ArrayRef<StringRef> words) {
  if (any_of(words, [](StringRef word) { return word.starts_with("m="); }))
    return "gemm";
  if (workload.suite == "rowwise")
    return StringRef(workload.name).split('-').first.lower();
  return StringRef(workload.suite).split('-').first.str();
}

static Status readRequest(Workload &workload, StringRef dtype,
                          StringRef shape) {
  std::string lowered = shape.lower();
  SmallVector<StringRef> words;
  SplitString(lowered, words);
  workload.operation = getOperation(workload, words);
  if (!is_contained(Request::getOperations(), workload.operation))
    return {};

  std::vector<std::string> keys = {"dtype=" + dtype.str()};
  for (StringRef word : words) {
    auto [key, value] = word.split('=');
    if (Request::hasParameter(workload.operation, key.upper()))
      workload.parameters[key.upper()] = value;
    else
      keys.push_back(word.str());
  }
  auto request = Request::parse(workload.operation, keys);
  if (!request)
    return request.error();
  workload.request = std::move(*request);
  for (const Operand &operand : workload.request->getOperands())
    if (any_of(operand.shape, [](int64_t size) { return size <= 0; }))
      return tile::Error{"a workload's sizes must be numbers above zero"};
  return {};
}

Result<std::vector<Workload>> tile::readWorkloads(StringRef contents,
                                                  StringRef fileName) {
  constexpr StringRef columns[] = {"suite", "name", "dtype", "shape"};
  auto rows = readCsv(contents, fileName, columns);
  if (!rows)
    return rows.error();

  if (rows->empty())
    return tile::Error{formatv("{0}: error: the list has no rows", fileName)};

  std::vector<Workload> workloads;
  for (const CsvRow &row : *rows) {
    Workload workload{formatv("{0}:{1}", fileName, row.line),
                      StringRef(row.cells[0]).lower(), row.cells[1]};
    for (auto [column, cell] : zip_equal(columns, row.cells))
      if (cell.empty())
        return tile::Error{formatv("{0}: error: the row has no {1}",
                                   workload.location, column)};
    if (Status read = readRequest(workload, row.cells[2], row.cells[3]); !read)
      return tile::Error{workload.location +
                         ": error: " + read.error().message};
    workloads.push_back(std::move(workload));
  }
  return workloads;
}
