//===- Parameters.h - Named parameters of a kernel file ---------*- C++ -*-===//
//
// MLIR's shapes take no symbols, so parameters are a substitution on the text,
// which keeps every line in its place:
//
//   $param ROWS = 128 in [64, 128, 256]
//   $param T = f16
//   $let WARPS = ROWS / 32
//   $require WARPS > 0, "a tile needs 32 rows"
//   $if T == "f32"
//   ...
//   $end
//   !rows = tensor<${ROWS}x${2 * WARPS}x${T}>
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LANGUAGE_PARAMETERS_H
#define TILE_LANGUAGE_PARAMETERS_H

#include "tile/Runtime/Result.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <map>
#include <string>
#include <vector>

namespace tile {

/// Values by name, spelled as `-DNAME=VALUE` spells them.
using ParameterValues = std::map<std::string, std::string>;

/// Adds one "NAME=VALUE", in place of any earlier value of that name.
Status parseParameterDefinition(llvm::StringRef definition,
                                ParameterValues &values);

/// "A=1 B=f16".
std::string formatParameters(const ParameterValues &values);

struct ParameterDeclaration {
  std::string name;
  std::string defaultValue;
  /// What the tuner tries. Empty if it leaves the parameter alone.
  std::vector<std::string> candidates;
};

/// Every combination of candidates that agrees with `fixed`, the defaults
/// first. `name` is that of the file.
Result<std::vector<ParameterValues>>
combineCandidates(llvm::ArrayRef<ParameterDeclaration> parameters,
                  const ParameterValues &fixed, llvm::StringRef name);

/// The text of a kernel file, which must outlive this object. An error at a
/// place in it reads "name:line:column: error: ...".
class KernelTemplate {
public:
  /// Reads the declarations. Bytecode has none.
  static Result<KernelTemplate> parse(llvm::StringRef text,
                                      llvm::StringRef name);

  const std::vector<ParameterDeclaration> &getParameters() const {
    return parameters;
  }

  /// Returns plain MLIR, with defaults for the parameters that `values` lacks.
  /// A file with no directive comes back unchanged.
  Result<std::string> expand(const ParameterValues &values = {}) const;

  /// Every combination of candidates that agrees with `fixed` and meets the
  /// file's requirements. The defaults come first, if they do.
  Result<std::vector<ParameterValues>>
  getCandidates(const ParameterValues &fixed = {}) const;

private:
  KernelTemplate(llvm::StringRef text, llvm::StringRef name)
      : text(text), name(name) {}

  llvm::StringRef text;
  std::string name;
  std::vector<ParameterDeclaration> parameters;
  bool hasDirectives = false;
};

/// `KernelTemplate::parse`, then `expand`.
Result<std::string> expandParameters(llvm::StringRef text, llvm::StringRef name,
                                     const ParameterValues &values = {});

} // namespace tile

#endif // TILE_LANGUAGE_PARAMETERS_H
