//===- TileSizes.h - A simple choice of the sizes left open -----*- C++ -*-===//
//
// A kernel is built once to see which tiles it has, and again with the sizes
// that are chosen for those. They serve where no target is known, and the cost
// model starts from them.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_TILESIZES_H
#define TILE_LIB_LANGUAGE_BUILDER_TILESIZES_H

#include "Builder/Objects.h"
#include "tile/Language/Language.h"
#include "llvm/ADT/DenseMap.h"

#include <map>
#include <set>

namespace tile::language {

class TileSizes {
public:
  /// The size for a range's index, or for a parameter that is `auto`.
  Integer get(const Declaration *name);

  /// Notes a range that is cut into tiles of that size.
  void noteRange(Choice choice, const Span &span, bool isLoop);
  /// Notes that the parameter only gives a hint, which then stays open.
  void noteHint(Choice choice) { sizes[*choice].isHint = true; }
  /// Notes the run-time size that is `value`, by a name that `-D` takes.
  void noteSize(mlir::Value value, llvm::StringRef name);
  void noteTile(const Axes &axes);
  void noteAccess(const Axes &axes);
  void noteProduct(const TileState &a, const TileState &b);
  /// The tiles that a loop carries.
  void noteCarried(llvm::ArrayRef<Tile> state);
  void startGrid() { operandsOfGrids.emplace_back(); }

  /// Settles the sizes so that the noted tiles fit every target. Returns false
  /// if none is open.
  bool choose();

  /// The open sizes. Each has its declaration beside it, and no name yet.
  std::vector<std::pair<const Declaration *, OpenValue>> list() const;

  /// True if an open parameter of that name has given a hint.
  bool isHint(llvm::StringRef name) const {
    return llvm::any_of(sizes, [&](const Size &size) {
      return size.isHint && size.name->name == name;
    });
  }

  /// What a size is before it is chosen.
  int64_t firstValue = 64;

private:
  /// The product of a number and of some sizes.
  struct Amount {
    auto operator<=>(const Amount &) const = default;

    int64_t factor = 1;
    std::vector<unsigned> sizes;
  };
  struct Size {
    const Declaration *name;
    int64_t value;
    int64_t extent = 0;
    std::optional<OpenValue::Axis> loopAxis = {};
    bool isOfLoop = false;
    bool isHint = false;
    /// The greatest rank of an access that it is in, and whether it is the last
    /// axis of one such.
    size_t accessRank = 0;
    bool isContiguous = false;
    bool isInProduct = false;
    bool isInResult = false;
    /// Of an operand, if a product sums along it.
    int64_t summedBits = 0;
  };

  static Amount measure(const Axes &axes, int64_t factor = 1);
  static Amount measureBits(const TileState &tile);
  void shrinkToFit(llvm::ArrayRef<Amount> amounts, int64_t limit);

  llvm::DenseMap<const Declaration *, unsigned> numbers;
  std::vector<Size> sizes;
  /// By the argument and its axis.
  std::map<std::pair<uint32_t, uint32_t>, llvm::StringRef> names;
  std::set<Amount> tiles;
  std::set<std::vector<Amount>> carried;
  std::vector<std::map<const void *, Amount>> operandsOfGrids;
};

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_TILESIZES_H
