//===- Language.h - From .tile text to tile IR ------------------*- C++ -*-===//
//
// `name` is a file's name in diagnostics and locations, and its imports are
// found beside it. A failure's message has each error with its source line.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LANGUAGE_LANGUAGE_H
#define TILE_LANGUAGE_LANGUAGE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "tile/Language/Parameters.h"
#include "llvm/Support/SourceMgr.h"

namespace tile::language {

/// Tells the language from MLIR's text and bytecode, by the first word.
bool isLanguage(llvm::StringRef text);

/// Something that a kernel leaves to the compiler.
struct OpenValue {
  enum class Kind : uint8_t { Size, Listed, Warps, Stages, Cluster };

  /// A run-time size, by its name and the axis of an argument that gives it.
  struct Axis {
    std::string name;
    uint32_t argument = 0;
    uint32_t axis = 0;
  };

  Kind kind = Kind::Size;
  /// As `-D` takes it.
  std::string name;
  /// Of the grid or the loop that a hint belongs to.
  unsigned line = 0;
  /// The candidates that a parameter lists, and its default first.
  std::vector<std::string> listed = {};

  /// The size that fits every target, which a build takes unless told.
  int64_t usual = 0;
  /// No smaller one may be chosen.
  int64_t least = 1;
  /// The longest range that it cuts into tiles, or zero if it cuts none.
  int64_t extent = 0;
  /// It gives the rows or the columns of a product.
  bool isInResult = false;
  /// Of an operand, if a product sums along it.
  int64_t summedBits = 0;
  /// It cuts the range of a loop, and not only of grids.
  bool isOfLoop = false;
  /// What a loop in tiles of this size runs over, if that is a whole axis.
  std::optional<Axis> loopAxis = {};
};

/// A file and its imports, parsed and checked once for any number of builds.
class KernelFile {
public:
  KernelFile(llvm::StringRef text, llvm::StringRef name);
  ~KernelFile();

  /// A module with a program for each kernel, or for `entry` alone. What that
  /// leaves open is added to `open`.
  Result<mlir::OwningOpRef<mlir::ModuleOp>>
  build(const ParameterValues &values, mlir::MLIRContext &context,
        llvm::StringRef entry = {}, std::vector<OpenValue> *open = nullptr);

  /// A default that is no literal is empty.
  std::vector<ParameterDeclaration> getParameters() const;

  struct State;

private:
  std::unique_ptr<State> state;
};

/// A verified module, with a program for each kernel.
Result<mlir::OwningOpRef<mlir::ModuleOp>>
buildModule(llvm::StringRef text, llvm::StringRef name,
            const ParameterValues &values, mlir::MLIRContext &context);

/// The errors of a file with its parameters' defaults, each followed by its
/// notes.
std::vector<llvm::SMDiagnostic> diagnose(llvm::StringRef text,
                                         llvm::StringRef name);

struct ImportedFile {
  std::string path;
  std::string contents;
};

/// The files that a program imports, at any depth, as far as they can be read.
/// The standard library is not among them, and MLIR imports none.
std::vector<ImportedFile> readImports(llvm::StringRef text,
                                      llvm::StringRef name);

/// As `KernelTemplate::getCandidates`, for a file in either language.
Result<std::vector<ParameterValues>>
getCandidates(llvm::StringRef text, llvm::StringRef name,
              const ParameterValues &fixed);

} // namespace tile::language

#endif // TILE_LANGUAGE_LANGUAGE_H
