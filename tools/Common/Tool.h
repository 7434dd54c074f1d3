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

/// Writes the files under temporary names, and renames them only once all are
/// complete.
Status writeFiles(llvm::ArrayRef<OutputFile> files);

/// The name of the target that `--arch` asks for. If it is empty: the newest
/// that the GPU runs, or sm_90 without a GPU.
Result<std::string> resolveArch(llvm::StringRef arch);

} // namespace tile

#endif // TILE_TOOLS_COMMON_TOOL_H
