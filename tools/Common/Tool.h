//===- Tool.h - What the command-line tools share ---------------*- C++ -*-===//

#ifndef TILE_TOOLS_COMMON_TOOL_H
#define TILE_TOOLS_COMMON_TOOL_H

#include "tile/Compiler/Compiler.h"
#include "llvm/Support/CommandLine.h"

namespace tile {

/// Makes failed writes and LLVM's fatal errors end in status 1, not a signal.
void initializeTool(const char *path);

/// Initialises the tool and parses the command line, showing only `category` in
/// the help. Returns false after printing what is wrong with it.
bool parseCommandLine(int argc, char **argv, llvm::cl::OptionCategory &category,
                      llvm::StringRef overview);

/// The exit status for `status`: 0, or 1 after printing the error. A failure to
/// write standard output is an error too.
int finish(const Status &status);

/// Prints a compilation's warnings and explanation on standard error.
void printRemarks(const Compilation &compilation);

/// Reads a file of up to 128 MiB, or standard input for "-".
Result<std::string> readFile(llvm::StringRef path);

/// Reads a program. Each of `definitions` is the "NAME=VALUE" of a `-D`.
Result<Source> readSource(llvm::StringRef path,
                          llvm::ArrayRef<std::string> definitions);

struct OutputFile {
  /// "-" is standard output.
  std::string path;
  std::string contents;
};

/// A path on the command line. One that is empty is not in use.
struct PathOption {
  /// For messages, as in "-o" or "the program".
  std::string role;
  std::string path;
};

/// The files that a program imports, as inputs.
std::vector<PathOption> listImports(const Source &source);

/// Fails if an output is the same file as an input or as another output,
/// however its path is spelled.
Status checkDistinctFiles(llvm::ArrayRef<PathOption> inputs,
                          llvm::ArrayRef<PathOption> outputs);

/// Writes the files under temporary names, and renames them only once all are
/// complete.
Status writeFiles(llvm::ArrayRef<OutputFile> files);

/// `arch`, if that is a target. If it is empty: the newest that the GPU runs,
/// with a warning for an unknown GPU, or sm_90 without one.
Result<std::string> resolveArch(llvm::StringRef arch);

} // namespace tile

#endif // TILE_TOOLS_COMMON_TOOL_H
