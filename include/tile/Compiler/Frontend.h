//===- Frontend.h - Reads programs into MLIR --------------------*- C++ -*-===//

#ifndef TILE_COMPILER_FRONTEND_H
#define TILE_COMPILER_FRONTEND_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Language/Language.h"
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

  /// Another module of the same source and context, with more parameters set,
  /// in which only `entry` is public. What it leaves open is added to `open`.
  Result<mlir::OwningOpRef<mlir::ModuleOp>>
  instantiate(const ParameterValues &settings, llvm::StringRef entry,
              std::vector<language::OpenValue> *open = nullptr);

  /// False of MLIR in which no parameter is `auto`.
  bool mayLeaveOpen() const { return file || !listed.empty(); }
  /// The parameters' values, as they are given or as the file has them.
  ParameterValues getFixedValues() const;

  /// The public functions.
  llvm::SmallVector<mlir::func::FuncOp> getPrograms();
  /// An empty name stands for the only one.
  Result<mlir::func::FuncOp> getProgram(std::string_view name = {});

  /// The diagnostics since the last call.
  std::string takeDiagnostics();
  Error takeError() { return {takeDiagnostics()}; }

private:
  explicit ParsedSource(const Source &source);
  /// Moves the parameters that are `auto` and have candidates to `listed`.
  void openListed();
  /// These make a module of MLIR, and of either language.
  Result<mlir::OwningOpRef<mlir::ModuleOp>> read(const ParameterValues &values);
  Result<mlir::OwningOpRef<mlir::ModuleOp>>
  make(const ParameterValues &values, llvm::StringRef entry = {},
       std::vector<language::OpenValue> *open = nullptr);
  Status check(mlir::ModuleOp made);

  Source source;
  /// Only for the language.
  std::optional<language::KernelFile> file;
  std::vector<ParameterDeclaration> parameters;
  std::vector<language::OpenValue> listed;
  mlir::MLIRContext context;
  llvm::SourceMgr sources;
  std::string diagnostics;
  llvm::raw_string_ostream stream{diagnostics};
  mlir::SourceMgrDiagnosticHandler handler{sources, &context, stream};
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

/// Makes all programs private but the one of that name.
void hideOtherPrograms(mlir::ModuleOp module, llvm::StringRef name);

/// "file:line:column", or nothing if the location has no such place.
std::string formatLocation(mlir::Location location);

/// The runtime's name for a scalar type, if it has one.
std::optional<ElementType> getRuntimeType(mlir::Type type);

/// The name and argument types of a program that no pass has changed yet.
mlir::FailureOr<plan::Entry> getSignature(mlir::func::FuncOp program);

} // namespace tile

#endif // TILE_COMPILER_FRONTEND_H
