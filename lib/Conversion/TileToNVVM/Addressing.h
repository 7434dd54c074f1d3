//===- Addressing.h - Each thread's addresses and guards in a window ------===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_ADDRESSING_H
#define TILE_LIB_CONVERSION_TILETONVVM_ADDRESSING_H

#include "LocatedTile.h"
#include "MemRefs.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

#include <map>

namespace tile {

/// The addresses and guards of one access to a window of a memref.
class Addressing {
public:
  /// Which element of the tile a thread addresses, in one instruction. Unless
  /// the tile is padded, it is a sum of parts for the lane and for the warp.
  using Element = llvm::function_ref<Ints(const Thread &)>;

  /// `access` gives the guards; without it there are none.
  Addressing(Emitter &emitter, const TileWindow &window,
             mlir::ValueRange lowered,
             llvm::ArrayRef<mlir::ValueRange> loweredIndices,
             const Layout &registers, AccessAttr access);

  const Thread &getThread() const { return thread; }

  /// The address of the element in one of the thread's registers.
  mlir::Value getAddress(int64_t reg);
  /// The address of any element of a shared window. Instructions whose elements
  /// are the same distance apart for every thread share one computation.
  mlir::Value getSharedAddress(Element element);

  /// Whether that element is part of the tile, and not padding.
  Int isInTile(int64_t reg);
  /// Whether it lies inside the memref.
  Int isInMemory(int64_t reg);
  /// For a tile that is one row along `dim`: whether the element `low` places
  /// on is not before the memref, and the one `high` places on not beyond it.
  Int isInMemory(int64_t reg, int dim, const Int &low, const Int &high);
  /// How many elements from it on along `dim` do, up to `most`.
  Int countInMemory(int64_t reg, int dim, int64_t most);

private:
  Ints getSharedCoordinates(llvm::ArrayRef<Int> from,
                            llvm::ArrayRef<Int> element) const;
  /// In bytes, for each thread and each of the possible starts.
  std::vector<int64_t> getOffsetsOfThreads(Element element) const;
  void findStarts();

  Emitter &emitter;
  TileWindow window;
  MemRef memref;
  const Layout &registers;
  Thread thread;
  Ints threadCoordinates;

  /// Along each coordinate, the thread's elements are inside the memref if
  /// their register adds at least `first` and less than `end`.
  Ints first;
  Ints end;
  /// Whether the axes that the tile does not span are inside.
  Int othersInside = 1;
  std::map<std::pair<int, int64_t>, Int> guards;

  /// Stands for all that follows, and for the guards, in a tile of a view.
  std::optional<LocatedTile> located;
  /// Global: the thread's first element.
  mlir::Value threadPointer;
  /// Shared: the window's first element in the buffer; the values that it can
  /// have, if they are few; and how the tile's coordinates move from there.
  Ints start;
  llvm::SmallVector<Ints, 1> possibleStarts;
  llvm::SmallVector<std::pair<int, int64_t>> moves;
  /// An address that has been computed, and its offset for the first thread,
  /// for each pattern of offsets among the threads.
  std::map<std::vector<int64_t>, std::pair<mlir::Value, int64_t>> bases;
};

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_ADDRESSING_H
