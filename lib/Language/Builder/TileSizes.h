//===- TileSizes.h - A simple choice of the sizes left open -----*- C++ -*-===//
//
// A kernel is built once to see which tiles it has, and again with the sizes
// that are chosen for those.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_TILESIZES_H
#define TILE_LIB_LANGUAGE_BUILDER_TILESIZES_H

#include "Builder/Objects.h"
#include "llvm/ADT/DenseMap.h"

#include <map>
#include <set>

namespace tile::language {

class TileSizes {
public:
  /// The size for a range's index, or for a parameter that is `auto`.
  Integer get(const Declaration *name);

  /// No tile of that size need be longer than `extent`, if that is known.
  void noteExtent(Choice choice, std::optional<int64_t> extent);
  void noteTile(const Axes &axes);
  void noteAccess(const Axes &axes);
  void noteProduct(const TileState &a, const TileState &b);
  /// The tiles that a loop carries.
  void noteCarried(llvm::ArrayRef<Tile> state);
  void startGrid() { operandsOfGrids.emplace_back(); }

  /// Settles the sizes so that the noted tiles fit every target. Returns false
  /// if none is open.
  bool choose();

private:
  /// The product of a number and of some sizes.
  struct Amount {
    auto operator<=>(const Amount &) const = default;

    int64_t factor = 1;
    std::vector<unsigned> sizes;
  };
  struct Size {
    int64_t value = 64;
    int64_t extent = 0;
    /// The greatest rank of an access that it is in, and whether it is the last
    /// axis of one such.
    size_t accessRank = 0;
    bool isContiguous = false;
    bool isInProduct = false;
    /// Of an operand, if a product sums along it.
    int64_t summedBits = 0;
  };

  static Amount measure(const Axes &axes, int64_t factor = 1);
  static Amount measureBits(const TileState &tile);
  void shrinkToFit(llvm::ArrayRef<Amount> amounts, int64_t limit);

  llvm::DenseMap<const Declaration *, unsigned> numbers;
  std::vector<Size> sizes;
  std::set<Amount> tiles;
  std::set<std::vector<Amount>> carried;
  std::vector<std::map<const void *, Amount>> operandsOfGrids;
};

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_TILESIZES_H
