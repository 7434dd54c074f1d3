//===- Access.h - Contiguity, alignment and bounds of an access -*- C++ -*-===//
//
// An access's instruction, width and guards depend on each other, so this one
// analysis settles them together.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_ACCESS_H
#define TILE_DIALECT_TILE_ANALYSIS_ACCESS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Target/Target.h"

namespace tile {

/// What memory allows a tile's window, whichever threads move it.
class WindowAnalysis {
public:
  /// For a shared memref, `buffer` overrides the layout in its type.
  WindowAnalysis(const TileWindow &window, Facts &facts,
                 const Layout *buffer = nullptr);

  bool isGuarded() const { return !below.empty() || !above.empty(); }

  /// The tile's coordinate along which memory is contiguous. Without one, the
  /// coordinate whose elements are likely to be closest.
  int dim = 0;
  bool isContiguous = false;
  /// All of a row along `dim` is one piece of global memory.
  bool hasWholeRows = false;
  /// The longest aligned vector along `dim`, in elements, up to 16 bytes.
  int64_t interiorWidth = 1;
  /// The longest such vector that is either all inside or all outside.
  int64_t width = 1;
  /// The memref's axes on which the tile may start too early or end too late.
  /// For a view, `above` has the numbers of its guards.
  Coordinates below;
  Coordinates above;
  /// Those guards of a view that can end a vector of `interiorWidth` early,
  /// after `limit - value` elements. The list serves its parts too, of which
  /// a new analysis might prove less.
  Coordinates cutting;

private:
  void analyzeView(const TileWindow &window, Facts &facts);
};

/// The plan for moving a window to or from registers of that layout.
AccessAttr planAccess(const TileWindow &window, const WindowAnalysis &memory,
                      const Layout &registers, bool isStore,
                      const Target &target);

/// The register layout that suits a window of global memory best.
Layout getCoalescedLayout(const TileWindow &window,
                          const WindowAnalysis &memory, int64_t warps);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_ACCESS_H
