//===- Target.h - What each generation of GPU has ---------------*- C++ -*-===//

#ifndef TILE_TARGET_TARGET_H
#define TILE_TARGET_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace tile {

struct Target {
  static constexpr llvm::StringLiteral kDefaultName = "sm_90";
  static constexpr int64_t kRegistersPerBlock = 65536;
  static constexpr int64_t kRegistersPerThread = 255;
  /// Shared memory that the system takes from each block.
  static constexpr int64_t kReservedSharedBytes = 1024;

  /// Finds a target by its name, or by any chip that PTX has for it, such as
  /// "sm_100a". The error lists the known names.
  static llvm::Expected<const Target &> lookup(llvm::StringRef name);
  /// One for each name, oldest first.
  static llvm::ArrayRef<Target> getAll();

  struct Choice {
    /// For `lookup`.
    llvm::StringRef arch;
    /// Not empty if the GPU is unknown, and may have more than that code uses.
    std::string warning;
  };
  /// The newest code that a GPU runs, or nothing if it is too old. The driver's
  /// version is 1000 * major + 10 * minor.
  static std::optional<Choice> choose(int deviceCapability,
                                      std::optional<int> driverVersion = {});

  bool hasLdmatrix() const { return capability >= 75; }
  bool hasCpAsync() const { return capability >= 80; }
  bool hasStmatrix() const { return capability >= 90; }
  bool hasTma() const { return capability >= 90; }
  bool hasVectorAtomics() const { return capability >= 90; }
  bool truncatesFp8Sums() const { return capability == 89 || capability == 90; }
  bool hasWgmma() const { return capability == 90; }
  bool hasTensorMemory() const { return capability >= 100 && capability < 120; }
  /// `tcgen05.mma` on i8, which belongs to single chips and not to a family.
  bool hasIntegerTcgen05() const {
    return capability == 100 || capability == 110;
  }
  bool hasSetMaxRegisters() const { return hasWgmma() || hasTensorMemory(); }
  bool hasMulticast() const { return hasWgmma() || hasTensorMemory(); }

  /// True if a GPU of that compute capability can run PTX for `chip`.
  bool runsOn(int deviceCapability) const;
  /// The same target, with code for this chip alone.
  const Target &getExactChip() const;

  /// As `--arch` takes it.
  llvm::StringRef name;
  /// As LLVM and ptxas take it. Code runs on that chip alone with the suffix
  /// "a", on its family's later chips too with "f", and else on all later ones.
  llvm::StringRef chip;
  /// 10 * major + minor.
  int capability;
  /// The newest PTX version that code may use, as 10 * major + minor.
  int ptxVersion;
  /// The most shared memory that a block can have.
  int64_t sharedBytes;
  /// Of the generation's usual large chip. Only cost models use these two.
  int64_t multiprocessors;
  int64_t l2Bytes;
};

} // namespace tile

#endif // TILE_TARGET_TARGET_H
