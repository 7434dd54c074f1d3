//===- Workload.h - The rows of a workload list -----------------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_WORKLOAD_H
#define TILE_TOOLS_TILE_BENCH_WORKLOAD_H

#include "tile/Library/Request.h"

namespace tile {

struct Workload {
  /// "name", or "name/pass".
  std::string getNameAndPass() const {
    return pass.empty() ? name : name + "/" + pass;
  }
  std::string getLabel() const { return suite + "/" + getNameAndPass(); }
  /// The request with `?` for each size that varies while a network is in use.
  std::string getDynamicRequest() const;

  /// "file:line".
  std::string location;
  std::string suite;
  std::string name;
  /// Only a convolution has one.
  std::string pass;
  std::string operation;
  /// Null if the library lacks the operation.
  std::unique_ptr<Request> request;
  /// Those that the row sets among its keys.
  ParameterValues parameters;
};

/// Appends the workloads of a row whose cells are suite, name, dtype and shape.
Status addWorkloads(const std::string &location,
                    llvm::ArrayRef<std::string> cells,
                    std::vector<Workload> &workloads);

/// Reads a table with the columns suite, name, dtype and shape. A convolution
/// without a pass gives one workload for each.
Result<std::vector<Workload>> readWorkloads(llvm::StringRef contents,
                                            llvm::StringRef fileName);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_WORKLOAD_H
