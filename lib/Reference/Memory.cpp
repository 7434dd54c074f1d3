//===- Memory.cpp - Reads and writes, and the races between them ----------===//

#include "Frame.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <atomic>
#include <cstring>
#include <sys/mman.h>

using namespace mlir;
using namespace tile;
using namespace tile::reference;

static_assert(std::endian::native == std::endian::little,
              "an element is copied to and from the low bytes of its bits");

std::shared_ptr<std::byte> reference::allocateZeros(int64_t count,
                                                    int64_t bytesEach) {
  int64_t bytes = 0;
  if (llvm::MulOverflow(count, bytesEach, bytes))
    return nullptr;
  if (bytes < 1 << 24)
    return {static_cast<std::byte *>(std::calloc(bytes + 1, 1)), std::free};
  // The system refuses to calloc more than it has, although little is touched.
  void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return nullptr;
  return {static_cast<std::byte *>(pages),
          [bytes](std::byte *start) { munmap(start, bytes); }};
}

/// Records an access to an element, and tells if it is free of races. A record
/// is the number of an iteration, above two bits that say what has happened.
static bool touch(uint64_t &record, uint64_t iteration, uint64_t firstOfGrid,
                  bool isWrite) {
  enum Kind : uint8_t { ReadByOne, ReadBySeveral, Written };
  std::atomic_ref shared(record);
  uint64_t old = shared.load(std::memory_order_relaxed);
  while (true) {
    uint64_t owner = old >> 2;
    uint64_t kind = old & 3;
    uint64_t next = iteration << 2 | (isWrite ? Written : ReadByOne);
    if (owner >= firstOfGrid) {
      bool isShared = owner != iteration || kind == ReadBySeveral;
      if (isShared && (isWrite || kind == Written))
        return false;
      if (!isWrite)
        next = isShared ? owner << 2 | ReadBySeveral : old;
    }
    if (next == old ||
        shared.compare_exchange_weak(old, next, std::memory_order_relaxed))
      return true;
  }
}

template <typename Visitor>
int64_t Frame::forEachInside(const TileWindow &window, bool isWrite,
                             Visitor &&visit) {
  const View &view = getView(window.memref);
  Buffer &buffer = *view.buffer;
  if (!buffer.isLive)
    fail("uses a buffer that no longer exists");

  uint64_t *records = nullptr;
  if (iteration && buffer.touches)
    records = reinterpret_cast<uint64_t *>(buffer.touches.get());
  auto visitOne = [&](int64_t ordinal, int64_t position) {
    if (!records ||
        touch(records[position], iteration, run.firstIterationOfGrid, isWrite))
      visit(ordinal, position);
    else
      fail("races with another iteration of the grid: both touch an element, "
           "and one writes it");
  };
  if (view.remap) {
    std::vector<std::pair<int64_t, int64_t>> inside = locate(window);
    if (fault)
      return 0;
    for (auto [ordinal, position] : inside)
      visitOne(ordinal, position);
    return std::ssize(inside);
  }

  Coordinates shape = window.shape;
  Strided inTile = Strided::getRowMajor(shape);
  Strided inBuffer = {view.offset, Coordinates(shape.size())};
  for (auto [axis, size, stride] : llvm::enumerate(view.sizes, view.strides)) {
    auto dim = llvm::find(window.dims, axis) - window.dims.begin();
    bool isSpanned = dim < std::ssize(shape);
    int64_t extent = isSpanned ? shape[dim] : 1;
    int64_t start =
        window.indices.empty() ? 0 : getInteger(window.indices[axis]);
    if (start <= -extent || start >= size || size == 0)
      return 0;
    int64_t first = std::max<int64_t>(start, 0);
    inBuffer.offset += first * stride;
    if (!isSpanned)
      continue;
    inTile.offset += (first - start) * inTile.strides[dim];
    inBuffer.strides[dim] = stride;
    shape[dim] = std::min(start + extent, size) - first;
  }
  if (fault)
    return 0;

  forEachPair(shape, inTile, inBuffer, visitOne);
  return llvm::product_of(shape);
}

int64_t Frame::read(const TileWindow &window, MutableArrayRef<Element> tile) {
  const Buffer &buffer = *getView(window.memref).buffer;
  const std::byte *defined = buffer.defined.get();
  int64_t bytes = getElementBytes(getElementType(window.memref));
  uint64_t mask = llvm::maxUIntN(getBitWidth(getElementType(window.memref)));
  return forEachInside(window, false, [&](int64_t ordinal, int64_t position) {
    tile[ordinal] = {0, !defined || defined[position] != std::byte()};
    std::memcpy(&tile[ordinal].bits, buffer.data + position * bytes, bytes);
    tile[ordinal].bits &= mask;
  });
}

int64_t Frame::write(const TileWindow &window, ArrayRef<Element> tile) {
  const Buffer &buffer = *getView(window.memref).buffer;
  std::byte *defined = buffer.defined.get();
  int64_t bytes = getElementBytes(getElementType(window.memref));
  return forEachInside(window, true, [&](int64_t ordinal, int64_t position) {
    Element element = tile[ordinal];
    std::memcpy(buffer.data + position * bytes, &element.bits, bytes);
    if (defined)
      defined[position] = std::byte(element.isDefined);
    else if (!element.isDefined)
      fail("writes an undefined value to an argument: one from memory that "
           "nothing has written, a division by zero or too long a shift");
  });
}

bool Frame::executeOnMemory(Operation *op) {
  bool isKnown = true;
  auto getFill = [&](Value fill) {
    return fill ? getTile(fill).elements.front() : Element();
  };
  TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) {
        MutableArrayRef<Element> tile = define(load);
        llvm::fill(tile, getFill(load.getFill()));
        read(load.getWindow(), tile);
      })
      .Case([&](StoreOp store) {
        write(store.getWindow(), getTile(store.getValue()).elements);
      })
      .Case([&](CopyOp copy) {
        if (isTooLargeForTile(copy.getTileShape()))
          return fail("moves too large a tile");
        std::vector<Element> tile(computeProduct(copy.getTileShape()),
                                  getFill(copy.getFill()));
        read(copy.getSourceWindow(), tile);
        ElementType from = getElementType(copy.getSource());
        ElementType to = getElementType(copy.getTarget());
        if (from != to)
          for (Element &element : tile)
            element.bits = convertBits(from, to, element.bits);
        write(copy.getTargetWindow(), tile);
      })
      .Case([&](memref::LoadOp load) {
        if (!read({load.getMemRef(), load.getIndices(), {}}, define(load)))
          fail("reads outside its memref");
      })
      .Case([&](memref::StoreOp store) {
        if (!write({store.getMemRef(), store.getIndices(), {}},
                   getTile(store.getValueToStore()).elements))
          fail("writes outside its memref");
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}
