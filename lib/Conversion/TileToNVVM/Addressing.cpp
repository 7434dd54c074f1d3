//===- Addressing.cpp - Each thread's addresses and guards in a window ----===//

#include "Addressing.h"

#include "tile/Dialect/Tile/Analysis/SharedView.h"

using namespace mlir;
using namespace tile;

/// Addresses are compared for each start that a window may have, up to this
/// many.
static constexpr size_t kMaxStarts = 4;

Addressing::Addressing(Emitter &emitter, const TileWindow &window,
                       ValueRange lowered, ArrayRef<ValueRange> loweredIndices,
                       const Layout &registers, AccessAttr access)
    : emitter(emitter), window(window),
      memref(emitter, window.getType(), lowered), registers(registers),

      // Guards are for the few tiles at an edge. Hoisted, they would take
      // registers from the loop that all the others run.
      thread(access && access.isGuarded() && !getLocatedAttr(window.getType())
                 ? emitter.rereadThread(registers)
                 : emitter.getThread(registers)),
      threadCoordinates(thread.getCoordinates(registers)),
      first(window.shape.size(), std::numeric_limits<int32_t>::min()),
      end(window.shape.size(), std::numeric_limits<int32_t>::max()) {
  if (getLocatedAttr(memref.type)) {
    located.emplace(emitter, memref.type, lowered, threadCoordinates);
    return;
  }
  Ints indices = getIndices(emitter, loweredIndices, memref.type.getRank());
  auto findDim = [&](int64_t axis) -> std::optional<size_t> {
    const auto *dim = llvm::find(window.dims, axis);
    return dim == window.dims.end() ? std::nullopt
                                    : std::optional(dim - window.dims.begin());
  };
  // Clamped to the tile, a 64-bit distance to an edge fits in 32 bits.
  auto fromThread = [&](const Int &distance, size_t dim) {
    return clamp(distance, 0, window.shape[dim]).withBits(32) -
           threadCoordinates[dim];
  };
  for (int64_t axis : access ? access.getBelow() : ArrayRef<int64_t>()) {
    // The least integer cannot be negated, so it is clamped first.
    if (std::optional<size_t> dim = findDim(axis))
      first[*dim] =
          fromThread(0 - clamp(indices[axis], -window.shape[*dim], 0), *dim);
    else
      othersInside &= -1 < indices[axis];
  }
  for (int64_t axis : access ? access.getAbove() : ArrayRef<int64_t>()) {
    if (std::optional<size_t> dim = findDim(axis))
      end[*dim] = fromThread(memref.sizes[axis] - indices[axis], *dim);
    else
      othersInside &= indices[axis] < memref.sizes[axis];
  }

  int64_t elementBytes = getElementBytes(memref.type);
  if (isGlobalMemRef(memref.type)) {
    // What no loop changes comes first, so that it can be hoisted.
    Int offset;
    for (auto [axis, coordinate] :
         llvm::zip_equal(window.dims, threadCoordinates))
      offset += coordinate.withBits(64) * memref.strides[axis];
    threadPointer = emitter.addBytes(memref.pointer, offset * elementBytes);
    for (auto [index, stride] : llvm::zip_equal(indices, memref.strides))
      threadPointer =
          emitter.addBytes(threadPointer, index * (stride * elementBytes));
    return;
  }

  SharedView view(memref.type, getLayout(window.memref).getShape());
  for (const Int &coordinate : memref.origin)
    start.push_back(coordinate.withBits(32));
  for (auto [index, dim, step] :
       llvm::zip_equal(indices, view.dims, view.steps))
    start[dim] += index.withBits(32) * step;
  for (int64_t axis : window.dims)
    moves.emplace_back(view.dims[axis], view.steps[axis]);
  // A start outside the buffer gives addresses that mean nothing.
  if (!access || !access.isGuarded() ||
      llvm::all_of(start, [](const Int &index) { return index.getConstant(); }))
    findStarts();
}

void Addressing::findStarts() {
  const Layout &buffer = getLayout(window.memref);
  possibleStarts = {start};
  for (auto [dim, index] : llvm::enumerate(start)) {
    if (index.getConstant())
      continue;
    size_t size = buffer.getShape()[dim];
    SmallVector<Ints, 1> known = std::exchange(possibleStarts, {});
    if (known.size() * size > kMaxStarts)
      return;
    for (Ints &candidate : known)
      for (int64_t value : llvm::seq<int64_t>(size)) {
        candidate[dim] = value;
        possibleStarts.push_back(candidate);
      }
  }
}

Ints Addressing::getSharedCoordinates(ArrayRef<Int> from,
                                      ArrayRef<Int> element) const {
  Ints coordinates(from);
  for (auto [move, coordinate] : llvm::zip_equal(moves, element))
    coordinates[move.first] += coordinate * move.second;
  // Constants and values must agree on what lies outside the buffer, although
  // it is never accessed.
  const Layout &buffer = getLayout(window.memref);
  for (auto [dim, coordinate] : llvm::enumerate(coordinates))
    if (std::optional<int64_t> value = from[dim].getConstant();
        value && *value < 0) {
      int64_t extent = buffer.getExtent(static_cast<int>(dim));
      coordinate += llvm::divideCeilSigned(-*value, extent) * extent;
    }
  return coordinates;
}

static Coordinates getConstants(ArrayRef<Int> values) {
  return llvm::map_to_vector<4>(values, std::mem_fn(&Int::getMin));
}

// This runs for every thread of every instruction, so it avoids `Int`.
std::vector<int64_t> Addressing::getOffsetsOfThreads(Element element) const {
  const Layout &buffer = getLayout(window.memref);
  int64_t elementBytes = getElementBytes(memref.type);
  auto origins = llvm::map_to_vector(possibleStarts, [&](ArrayRef<Int> from) {
    return getConstants(getSharedCoordinates(from, Ints(moves.size())));
  });
  bool isPadded = llvm::any_of(llvm::seq(registers.getRank()), [&](int dim) {
    return registers.isPadded(dim);
  });

  std::vector<int64_t> offsets;
  std::array<Coordinates, kWarpSize> ofLane;
  Coordinates place;
  for (int64_t warp : llvm::seq(registers.getSize(Axis::Warp))) {
    if (warp == 0 || isPadded)
      for (int64_t lane : llvm::seq(kWarpSize))
        ofLane[lane] = getConstants(element({lane, warp}));
    Coordinates ofWarp = getConstants(element({0, warp}));
    for (const Coordinates &own : ofLane)
      for (const Coordinates &origin : origins) {
        place = origin;
        for (size_t dim = 0; dim < moves.size(); ++dim)
          place[moves[dim].first] +=
              (own[dim] + ofWarp[dim] - ofLane[0][dim]) * moves[dim].second;
        offsets.push_back(buffer.getByteOffset(place, elementBytes));
      }
  }
  return offsets;
}

Value Addressing::getSharedAddress(Element element) {
  auto compute = [&] {
    return emitter.addBytes(
        memref.pointer,
        getByteOffset(getLayout(window.memref),
                      getSharedCoordinates(start, element(thread)),
                      getElementBytes(memref.type)));
  };
  if (possibleStarts.empty())
    return compute();

  std::vector<int64_t> pattern = getOffsetsOfThreads(element);
  int64_t firstOffset = pattern.front();
  for (int64_t &offset : pattern)
    offset -= firstOffset;
  auto [base, isNew] = bases.try_emplace(std::move(pattern));
  if (isNew)
    base->second = {compute(), firstOffset};
  return emitter.addBytes(base->second.first,
                          firstOffset - base->second.second);
}

Value Addressing::getAddress(int64_t reg) {
  Coordinates offsets = registers.getCoordinates(Axis::Register, reg);
  if (located)
    return located->getAddress(offsets);
  if (!threadPointer)
    return getSharedAddress([&](const Thread &other) {
      Ints element = other.getCoordinates(registers);
      for (auto [coordinate, offset] : llvm::zip_equal(element, offsets))
        coordinate += offset;
      return element;
    });
  Value pointer = threadPointer;
  for (auto [axis, offset] : llvm::zip_equal(window.dims, offsets))
    pointer =
        emitter.addBytes(pointer, memref.strides[axis] *
                                      (offset * getElementBytes(memref.type)));
  return pointer;
}

Int Addressing::isInTile(int64_t reg) {
  Int inside = 1;
  for (auto [coordinate, offset, size] : llvm::zip_equal(
           threadCoordinates, registers.getCoordinates(Axis::Register, reg),
           window.shape))
    inside &= coordinate < size - offset;
  return inside;
}

Int Addressing::isInMemory(int64_t reg) {
  if (located)
    return located->exists(registers.getCoordinates(Axis::Register, reg));
  Int inside = othersInside;
  for (auto [dim, offset] :
       llvm::enumerate(registers.getCoordinates(Axis::Register, reg))) {
    auto [guard, isNew] = guards.try_emplace({static_cast<int>(dim), offset});
    if (isNew)
      guard->second = (first[dim] < offset + 1) & (offset < end[dim]);
    inside &= guard->second;
  }
  return inside;
}

Int Addressing::isInMemory(int64_t reg, int dim, const Int &low,
                           const Int &high) {
  Int inside = othersInside;
  for (auto [along, offset] :
       llvm::enumerate(registers.getCoordinates(Axis::Register, reg))) {
    bool moves = std::cmp_equal(along, dim);
    inside &= (first[along] < (moves ? low : 0) + offset + 1) &
              ((moves ? high : 0) + offset < end[along]);
  }
  return inside;
}

Int Addressing::countInMemory(int64_t reg, int dim, int64_t most) {
  Int count = most;
  if (located)
    count = located->countExisting(
        registers.getCoordinates(Axis::Register, reg), most);
  else if (!end.empty())
    count = clamp(end[dim] - registers.getCoordinates(Axis::Register, reg)[dim],
                  0, most);
  return select(isInMemory(reg), count, 0);
}
