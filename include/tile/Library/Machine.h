//===- Machine.h - The chip that parameters are chosen for ------*- C++ -*-===//

#ifndef TILE_LIBRARY_MACHINE_H
#define TILE_LIBRARY_MACHINE_H

#include "tile/Compiler/Compiler.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Target/Target.h"

namespace tile {

struct Machine {
  /// `device` if it can run code for `arch`, else that generation's usual chip.
  static Result<Machine> get(llvm::StringRef arch,
                             const CudaDevice *device = nullptr);

  /// Compiles for this machine.
  CompileOptions getOptions() const;

  /// What the code may use.
  const Target *target;
  /// The generation of the chip, which may be newer.
  const Target *chip;
  int64_t multiprocessors;
  int64_t l2Bytes;
};

} // namespace tile

#endif // TILE_LIBRARY_MACHINE_H
