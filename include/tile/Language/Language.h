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
