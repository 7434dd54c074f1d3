//===- Checker.h - Compares a test program with the reference ---*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_FUZZ_CHECKER_H
#define TILE_TOOLS_TILE_FUZZ_CHECKER_H

#include "tile/Compiler/Compiler.h"
#include "llvm/ADT/ArrayRef.h"

#include <cstdint>
#include <string>
#include <vector>

namespace tile::fuzz {

enum class DeviceKind : uint8_t { Simulator, Gpu, Reference };

enum class Outcome : uint8_t {
  Passed,
  /// The program does not parse, or the reference interpreter refuses it.
  Invalid,
  CompileError,
  /// Any report of the simulator or the driver.
  DeviceError,
  WrongResult,
  /// An analysis claims what the reference interpreter sees to be untrue.
  WrongFact,
  Crash,
  Timeout,
};

struct Verdict {
  Outcome outcome = Outcome::Passed;
  std::string message;
};

struct CheckOptions {
  DeviceKind device = DeviceKind::Simulator;
  /// The targets for a program that names none, or for any if `forcesArchs`.
  std::vector<std::string> archs;
  bool forcesArchs = false;
  /// The program's name in messages.
  std::string name = "program.mlir";
  /// ptxas must accept the PTX too.
  bool assembles = false;
  /// MLIR's canonicaliser and CSE run on the program before it is compiled.
  bool canonicalizes = false;
  std::vector<std::string> skippedPasses;
};

/// Runs each test program of a file (see Generator.h), and compares all of each
/// argument's storage with what the reference interpreter leaves there. The
/// storage around and between a memref's elements holds NaN, or a large
/// integer.
Verdict check(const std::string &program, const CheckOptions &options);

/// Runs a file's only program on `arrays`, which must then be as `expected`.
/// Without an arch, the interpreter runs it.
Verdict runAndCompare(const Source &source, const std::string &arch,
                      const CheckOptions &options, llvm::ArrayRef<Array> arrays,
                      llvm::ArrayRef<Array> expected);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_CHECKER_H
