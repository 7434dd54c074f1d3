//===- Arrays.h - Makes and prints a run's arguments ------------*- C++ -*-===//

#ifndef TILE_RUNNER_ARRAYS_H
#define TILE_RUNNER_ARRAYS_H

#include "tile/Runtime/Array.h"
#include "tile/Runtime/Plan.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

/// Where an array lies in its allocation, in elements.
struct Placement {
  std::vector<int64_t> strides;
  int64_t before = 0;
  int64_t after = 0;
};

/// The densest strides that `type` allows. A `pitch` replaces the least of the
/// free ones above 1.
std::vector<int64_t> chooseStrides(const plan::ArgumentType &type,
                                   llvm::ArrayRef<int64_t> shape,
                                   std::optional<int64_t> pitch = {});

/// A copy of `values` as argument number `index`. The gaps hold poison, which
/// spoils a result that reads it, and which differs between arguments so that
/// copying it shows too.
Result<Array> placeArgument(const Array &values, const plan::ArgumentType &type,
                            const Placement &placement, size_t index);

/// Makes the argument that follows `earlier` from the text of an `--arg`. With
/// no `type`, an array keeps its own.
Result<Array> parseArgument(llvm::StringRef text,
                            const plan::ArgumentType *type,
                            llvm::ArrayRef<Array> earlier, uint64_t seed);

/// The file that the text of an `--arg` reads, if any. "-" is standard input.
std::optional<llvm::StringRef> getArgumentFile(llvm::StringRef text);

/// Makes all of a program's arguments. Static memrefs beyond `texts` get random
/// values.
Result<std::vector<Array>> parseArguments(llvm::ArrayRef<std::string> texts,
                                          const plan::Entry &signature,
                                          uint64_t seed);

/// Copies, in which arguments that were one array still are.
Result<std::vector<Array>> cloneArguments(llvm::ArrayRef<Array> arguments);

/// The index of the first argument that shares its storage with number `index`.
size_t findFirstAlias(llvm::ArrayRef<Array> arguments, size_t index);

/// The shortest decimal text that identifies the value.
std::string formatElement(ElementType type, uint64_t bits);

/// The shape and type, then a line for each row.
std::string formatArray(const Array &array);

} // namespace tile

#endif // TILE_RUNNER_ARRAYS_H
