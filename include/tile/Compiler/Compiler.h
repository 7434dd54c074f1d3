//===- Compiler.h - From a program's text to PTX and a launch plan --------===//
//
// Nothing here prints. A failure's message is the text of its diagnostics, each
// as "file:line:column: error: cause". Any number of threads may compile.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_COMPILER_COMPILER_H
#define TILE_COMPILER_COMPILER_H

#include "tile/Runtime/Argument.h"
#include "tile/Runtime/Plan.h"

#include <map>

namespace tile {

/// Tile IR as text, which may declare parameters, or as bytecode.
struct Source {
  std::string contents;
  /// The file name in diagnostics and in line information.
  std::string name = "<source>";
  /// What `-DNAME=VALUE` sets.
  std::map<std::string, std::string> parameters;
};

struct CompileOptions {
  std::string arch = "sm_90";
  /// The one program to compile. By default, all of them.
  std::string entry;
  bool explain = false;
  /// Compiles a single variant of the entry, for the facts that hold of these
  /// arguments. Of a buffer's address, only the alignment matters.
  std::optional<std::vector<Argument>> arguments;
  /// The flags of passes to leave out, to find which is at fault. Only those
  /// that just add speed can be.
  std::vector<std::string> skippedPasses;
  /// The GPU that open sizes are chosen for: its generation, which may be newer
  /// than `arch`, and its multiprocessors. By default, the usual one of `arch`.
  std::string chip;
  int64_t multiprocessors = 0;
};

/// How far to compile.
enum class Stage : uint8_t {
  /// Plain MLIR, with the parameters substituted.
  Tile,
  /// Host functions, and kernels in the LLVM and NVVM dialects.
  NVVM,
  /// Optimised LLVM IR.
  LLVM,
  PTX,
};

struct Compilation {
  /// For one that is not about a place in the source.
  void addWarning(const std::string &text) {
    warnings += (warnings.empty() ? "warning: " : "\nwarning: ") + text;
  }

  /// At `Stage::PTX`. It holds the PTX.
  Plan plan;
  /// At an earlier stage, the IR.
  std::string ir;
  std::string warnings;
  /// With `explain`: each choice, as "file:line:column: text", by variant.
  std::string explanation;
};

Result<Compilation> compile(const Source &source, const CompileOptions &options,
                            Stage stage = Stage::PTX);

/// The name and argument types of a program, without compiling it. An empty
/// `entry` stands for the only one. The result has no variants.
Result<plan::Entry> readSignature(const Source &source,
                                  std::string_view entry = {});

struct Cubin {
  std::string bytes;
  /// What `ptxas -v` says: registers, spills and warnings.
  std::string log;
};

/// Runs ptxas: the environment's TILE_PTXAS, else the one on PATH, else that of
/// the toolkit at CUDA_HOME or /usr/local/cuda.
Result<Cubin> assemble(std::string_view ptx, std::string_view arch);

} // namespace tile

#endif // TILE_COMPILER_COMPILER_H
