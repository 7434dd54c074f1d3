//===- Workload.h - The rows of a workload list -----------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_WORKLOAD_H
#define TILE_TOOLS_TILE_BENCH_WORKLOAD_H

#include "tile/Library/Request.h"

namespace tile {

struct Workload {
  /// "file:line".
  std::string location;
  std::string suite;
  std::string name;
  std::string operation;
  /// Null if the library lacks the operation.
  std::unique_ptr<Request> request;
  /// Those that the row sets among its keys.
  ParameterValues parameters;
};

/// Reads a table with the columns suite, name, dtype and shape.
Result<std::vector<Workload>> readWorkloads(llvm::StringRef contents,
                                            llvm::StringRef fileName);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_WORKLOAD_H
