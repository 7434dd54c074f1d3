//===- Target.h - What each generation of GPU has ---------------*- C++ -*-===//

#ifndef TILE_TARGET_TARGET_H
#define TILE_TARGET_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace tile {

struct Target {
  static constexpr llvm::StringLiteral kDefaultName = "sm_90";
  static constexpr int64_t kRegistersPerBlock = 65536;
  static constexpr int64_t kRegistersPerThread = 255;
  /// Shared memory that the system takes from each block.
  static constexpr int64_t kReservedSharedBytes = 1024;

  /// Finds a target by its name or its chip's. The error lists the known ones.
  static llvm::Expected<const Target &> lookup(llvm::StringRef name);
  static llvm::ArrayRef<Target> getAll();

  bool hasLdmatrix() const { return capability >= 75; }
  bool hasCpAsync() const { return capability >= 80; }
  bool hasStmatrix() const { return capability >= 90; }
  bool hasTma() const { return capability >= 90; }
  bool hasVectorAtomics() const { return capability >= 90; }
  bool hasWgmma() const { return capability == 90; }
  bool hasTensorMemory() const { return capability == 100; }
  bool hasSetMaxRegisters() const { return chip.ends_with("a"); }
  bool hasMulticast() const { return chip.ends_with("a"); }

  /// True if a GPU of that compute capability can run this target's PTX.
  bool runsOn(int deviceCapability) const {
    return chip.ends_with("a") ? deviceCapability == capability
                               : deviceCapability >= capability;
  }

  /// As `--arch` takes it.
  llvm::StringRef name;
  /// As LLVM and ptxas take it.
  llvm::StringRef chip;
  /// 10 * major + minor.
  int capability;
  /// The PTX version to emit, as 10 * major + minor.
  int ptxVersion;
  /// The most shared memory that a block can have.
  int64_t sharedBytes;
  /// Of the generation's usual large chip. Only cost models use these two.
  int64_t multiprocessors;
  int64_t l2Bytes;
};

} // namespace tile

#endif // TILE_TARGET_TARGET_H
