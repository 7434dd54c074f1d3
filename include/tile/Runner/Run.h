//===- Run.h - Runs a program on arrays in host memory ----------*- C++ -*-===//
//
// Each argument is an `Array`, of rank 0 for a scalar. A run changes the arrays
// in place.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_RUNNER_RUN_H
#define TILE_RUNNER_RUN_H

#include "tile/Compiler/Compiler.h"
#include "tile/Runtime/Program.h"
#include "llvm/ADT/ArrayRef.h"

namespace tile {

/// Copies of arrays on a device, gaps included.
class DeviceArguments {
public:
  /// `types` tells buffers from scalars.
  static Result<DeviceArguments>
  upload(Device &device, llvm::ArrayRef<Array> arrays,
         llvm::ArrayRef<plan::ArgumentType> types);

  const std::vector<Argument> &get() const { return arguments; }

  /// Waits for the device, and copies every buffer back to its array.
  Status download() const;

private:
  Device *device = nullptr;
  std::vector<Argument> arguments;
  std::vector<std::pair<Array, DeviceMemory>> buffers;
};

/// Runs a program once. With `specialize`, compiles it for these arguments'
/// facts; without, the launch picks among the general variants.
Status runOnDevice(Device &device, const Source &source, CompileOptions options,
                   llvm::ArrayRef<Array> arguments, bool specialize = true);

/// `onPrint` takes what the program prints.
Status runOnReference(const Source &source, std::string_view entry,
                      llvm::ArrayRef<Array> arguments,
                      std::function<void(std::string_view)> onPrint = {});

struct CheckReport {
  /// How many elements of written arguments were compared.
  int64_t elements = 0;
  /// The largest error, as a share of its tolerance. Zero if all are exact.
  double worstShare = 0;
};

/// Compares `results`, which a device made of `inputs`, with what the reference
/// interpreter makes of them. Fails, and says where, if an element is outside
/// its tolerance or if a gap has changed. Changes no array.
Result<CheckReport> checkResults(const Source &source, std::string_view entry,
                                 llvm::ArrayRef<Array> inputs,
                                 llvm::ArrayRef<Array> results);

/// Runs a program on copies of `inputs`, and checks the results.
Result<CheckReport> runAndCheck(Device &device, const Source &source,
                                const CompileOptions &options,
                                llvm::ArrayRef<Array> inputs,
                                bool specialize = true);

} // namespace tile

#endif // TILE_RUNNER_RUN_H
