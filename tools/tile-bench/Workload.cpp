//===- Workload.cpp - The rows of a workload list -------------------------===//

#include "Workload.h"

#include "Csv.h"
#include "tile/Library/Conv.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Casting.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

static bool hasKey(ArrayRef<StringRef> words, StringRef key) {
  return any_of(words,
                [&](StringRef word) { return word.split('=').first == key; });
}

/// Most operations have a key that no other has. Otherwise the row's name or
/// its suite tells, as in "softmax-wide".
static std::string getOperation(const Workload &workload,
                                ArrayRef<StringRef> words) {
  for (auto [key, operation] :
       {std::pair("m", "gemm"), {"filter", "conv"}, {"heads", "attention"}})
    if (hasKey(words, key))
      return operation;
  for (StringRef title : {workload.name, workload.suite})
    for (StringRef operation : Request::getOperations())
      if (title.contains_insensitive(operation))
        return operation.str();
  return StringRef(workload.suite == "rowwise" ? workload.name : workload.suite)
      .split('-')
      .first.lower();
}

static Status readRequest(Workload &workload, StringRef dtype,
                          ArrayRef<StringRef> words) {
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
    if (any_of(concat<const int64_t>(operand.shape, operand.strides),
               [](int64_t size) { return size <= 0; }))
      return tile::Error{"a workload's sizes must be numbers above zero"};
  if (const auto *conv = dyn_cast<ConvRequest>(workload.request.get()))
    workload.pass = conv->getPassName();
  return {};
}

std::string Workload::getDynamicRequest() const {
  auto isDynamic = [&](StringRef key) {
    if (isa<ConvRequest>(*request))
      return key == "n";
    return is_contained({"batch", "m", "n", "k", "heads", "kv_heads", "seq",
                         "kv_seq", "rows", "cols"},
                        key);
  };
  std::string text = request->str();
  std::vector<std::string> words;
  for (StringRef word : split(text, ' ')) {
    StringRef key = word.split('=').first;
    words.push_back(isDynamic(key) ? key.str() + "=?" : word.str());
  }
  return join(words, " ");
}

Status tile::addWorkloads(const std::string &location,
                          ArrayRef<std::string> cells,
                          std::vector<Workload> &workloads) {
  std::string shape = StringRef(cells[3]).lower();
  SmallVector<StringRef> words;
  SplitString(shape, words);
  auto add = [&](ArrayRef<StringRef> keys) {
    Workload &workload = workloads.emplace_back(
        Workload{location, StringRef(cells[0]).lower(), cells[1]});
    workload.operation = getOperation(workload, keys);
    return readRequest(workload, cells[2], keys);
  };
  Status status = add(words);
  if (workloads.back().pass.empty() || hasKey(words, "pass"))
    return status;
  words.emplace_back();
  for (StringRef pass : {"pass=dgrad", "pass=wgrad"}) {
    words.back() = pass;
    if (status)
      status = add(words);
  }
  return status;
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
    std::string location = formatv("{0}:{1}", fileName, row.line);
    for (auto [column, cell] : zip_equal(columns, row.cells))
      if (cell.empty())
        return tile::Error{
            formatv("{0}: error: the row has no {1}", location, column)};
    if (Status read = addWorkloads(location, row.cells, workloads); !read)
      return tile::Error{location + ": error: " + read.error().message};
  }
  return workloads;
}
