//===- Frontend.h - Reads programs into MLIR --------------------*- C++ -*-===//

#ifndef TILE_COMPILER_FRONTEND_H
#define TILE_COMPILER_FRONTEND_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "tile/Compiler/Compiler.h"
#include "llvm/Support/SourceMgr.h"

namespace tile {

/// Plain MLIR: the text with its parameters substituted, the IR of `.tile`
/// text, or the bytecode as it is. Fails if it nests too deeply for MLIR's
/// parser.
Result<std::string> preprocess(const Source &source);

/// Refuses the attributes of preprocessed text that MLIR's parser would drop.
Status checkDroppedAttributes(llvm::StringRef text, llvm::StringRef name,
                              mlir::MLIRContext &context);

/// A verified module with a context of its own, which collects diagnostics.
class ParsedSource {
public:
  static Result<std::unique_ptr<ParsedSource>> parse(const Source &source);
  /// Also takes the ops and attributes that only passes may write.
  static Result<std::unique_ptr<ParsedSource>> parseIR(const Source &source);

  mlir::ModuleOp getModule() { return *module; }

  /// The public functions.
  llvm::SmallVector<mlir::func::FuncOp> getPrograms();
  /// An empty name stands for the only one.
  Result<mlir::func::FuncOp> getProgram(std::string_view name = {});

  /// The diagnostics since the last call.
  std::string takeDiagnostics();
  Error takeError() { return {takeDiagnostics()}; }

private:
  ParsedSource();
  /// These make the module of MLIR, and of the language.
  Status read(const Source &source);
  Status build(const Source &source);

  mlir::MLIRContext context;
  llvm::SourceMgr sources;
  std::string diagnostics;
  llvm::raw_string_ostream stream{diagnostics};
  mlir::SourceMgrDiagnosticHandler handler{sources, &context, stream};
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

/// "file:line:column", or nothing if the location has no such place.
std::string formatLocation(mlir::Location location);

/// The runtime's name for a scalar type, if it has one.
std::optional<ElementType> getRuntimeType(mlir::Type type);

/// The name and argument types of a program that no pass has changed yet.
mlir::FailureOr<plan::Entry> getSignature(mlir::func::FuncOp program);

} // namespace tile

#endif // TILE_COMPILER_FRONTEND_H
