//===- Memory.cpp - Reads and writes, and the races between them ----------===//

#include "Frame.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <atomic>
#include <sys/mman.h>

using namespace mlir;
using namespace tile;
using namespace tile::reference;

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
/// has the first iteration that came, whether others have, and what they did.
/// An acquire counts as seeing all that any iteration with a release has done.
static bool record(uint64_t &history, uint64_t iteration, const Run &run,
                   Touch touch) {
  uint64_t firstOfGrid = run.firstIterationOfGrid;
  constexpr unsigned ownerShift = 8;
  constexpr uint64_t bySeveral = 1 << (ownerShift - 1);
  std::atomic_ref shared(history);
  uint64_t old = shared.load(std::memory_order_relaxed);
  while (true) {
    uint64_t owner = old >> ownerShift;
    bool isAlike = old % bySeveral == touch && touch != kWrite;
    uint64_t next = iteration << ownerShift |
                    (isAlike || owner < firstOfGrid ? touch : kWrite);
    if (owner >= firstOfGrid && (owner != iteration || (old & bySeveral))) {
      if (!isAlike &&
          !(run.acquirer == iteration && run.releasers.contains(owner)))
        return false;
      next = (owner << ownerShift) | bySeveral | (isAlike ? touch : kWrite);
    }
    if (next == old ||
        shared.compare_exchange_weak(old, next, std::memory_order_relaxed))
      return true;
  }
}

template <typename Visitor>
void Frame::forEachInside(const TileWindow &window, Touch touch,
                          Visitor &&visit, int64_t shiftedAxis, int64_t shift) {
  const View &view = getView(window.memref);
  Buffer &buffer = *view.buffer;
  if (!buffer.isLive)
    fail("uses a buffer that no longer exists");
  if (view.isVoid)
    return;

  uint64_t *records = nullptr;
  if (iteration && buffer.touches)
    records = reinterpret_cast<uint64_t *>(buffer.touches.get());
  auto visitOne = [&](int64_t ordinal, int64_t position) {
    if (!records || record(records[position], iteration, run, touch))
      visit(ordinal, position);
    else
      fail("races with another iteration of the grid: both touch an element, "
           "and one writes it, other than by an atomic that they have in "
           "common");
  };
  if (view.remap) {
    std::vector<std::pair<int64_t, int64_t>> inside = locate(window);
    if (fault)
      return;
    for (auto [ordinal, position] : inside)
      visitOne(ordinal, position);
    return;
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
    if (std::cmp_equal(axis, shiftedAxis))
      llvm::AddOverflow(start, shift, start);
    if (start <= -extent || start >= size || size == 0)
      return;
    int64_t first = std::max<int64_t>(start, 0);
    inBuffer.offset += first * stride;
    if (!isSpanned)
      continue;
    inTile.offset += (first - start) * inTile.strides[dim];
    inBuffer.strides[dim] = stride;
    shape[dim] = std::min(start + extent, size) - first;
  }
  if (fault)
    return;

  forEachPair(shape, inTile, inBuffer, visitOne);
}

template <typename Visitor>
void Frame::forEachInside(const IndexedAccess &access, Touch touch,
                          Visitor &&visit) {
  TileWindow row = access.getRowWindow();
  if (!access.rows) {
    forEachInside(row, touch, visit);
    return;
  }
  int64_t start = 0;
  for (Element index : getTile(access.rows->get()).elements) {
    if (!index.isDefined)
      return fail("depends on an undefined value");
    forEachInside(
        row, touch,
        [&](int64_t ordinal, int64_t position) {
          visit(start + ordinal, position);
        },
        access.window.dims.front(),
        decodeInteger(getElementType(access.rows->get()), index.bits));
    start += llvm::product_of(row.shape);
  }
}

static Element fetch(const Buffer &buffer, ElementType type, int64_t position) {
  return {loadBits(type, buffer.data, position) &
              llvm::maxUIntN(getBitWidth(type)),
          !buffer.defined || buffer.defined.get()[position] != std::byte()};
}

void Frame::put(const Buffer &buffer, ElementType type, int64_t position,
                Element element) {
  storeBits(type, buffer.data, position, element.bits);
  if (buffer.defined)
    buffer.defined.get()[position] = std::byte(element.isDefined);
  else if (!element.isDefined)
    fail("writes an undefined value to an argument: one from memory that "
         "nothing has written");
}

void Frame::read(const TileWindow &window, MutableArrayRef<Element> tile) {
  const Buffer &buffer = *getView(window.memref).buffer;
  ElementType type = getElementType(window.memref);
  forEachInside(window, kRead, [&](int64_t ordinal, int64_t position) {
    tile[ordinal] = fetch(buffer, type, position);
  });
}

void Frame::write(const TileWindow &window, ArrayRef<Element> tile) {
  const Buffer &buffer = *getView(window.memref).buffer;
  ElementType type = getElementType(window.memref);
  forEachInside(window, kWrite, [&](int64_t ordinal, int64_t position) {
    put(buffer, type, position, tile[ordinal]);
  });
}

void Frame::gatherRows(Operation *op, MutableArrayRef<Element> tile) {
  IndexedAccess access = *IndexedAccess::match(op);
  const Buffer &buffer = *getView(access.window.memref).buffer;
  ElementType type = getElementType(access.window.memref);
  forEachInside(access, kRead, [&](int64_t ordinal, int64_t position) {
    tile[ordinal] = fetch(buffer, type, position);
  });
}

void Frame::executeScatter(ScatterOp scatter) {
  const Buffer &buffer = *getView(scatter.getTarget()).buffer;
  ElementType type = getElementType(scatter.getTarget());
  ArrayRef<Element> tile = getTile(scatter.getValue()).elements;
  DenseSet<int64_t> written;
  forEachInside(*IndexedAccess::match(scatter), kWrite,
                [&](int64_t ordinal, int64_t position) {
                  if (!written.insert(position).second)
                    fail("writes an element twice: its rows must differ");
                  put(buffer, type, position, tile[ordinal]);
                });
}

void Frame::executeAtomic(AtomicOp atomic) {
  const Buffer &buffer = *getView(atomic.getTarget()).buffer;
  ElementType from = getElementType(atomic.getValue());
  ElementType type = getElementType(atomic.getTarget());
  ArrayRef<Element> tile = getTile(atomic.getValue()).elements;
  Combination combine = findCombination(atomic.getCombiner(), type);
  auto kind = getArithKind(atomic.getCombiner(),
                           getElementTypeOrSelf(atomic.getTarget()));
  std::scoped_lock lock(run.atomicMutex);
  forEachInside(*IndexedAccess::match(atomic),
                kAtomic + (run.isSerial ? 0 : static_cast<Touch>(kind)),
                [&](int64_t ordinal, int64_t position) {
                  Element element = tile[ordinal];
                  element.bits = convertBits(from, type, element.bits);
                  put(buffer, type, position,
                      combine(fetch(buffer, type, position), element));
                });
}

void Frame::executeAtomicRMW(AtomicRMWOp atomic) {
  const Buffer &buffer = *getView(atomic.getTarget()).buffer;
  ElementType type = getElementType(atomic);
  ArrayRef<Element> tile = getTile(atomic.getValue()).elements;
  MutableArrayRef<Element> olds = define(atomic);
  Combination combine = [](Element, Element value) { return value; };
  if (std::optional<Combiner> combiner = atomic.getCombiner())
    combine = findCombination(*combiner, type);
  if (atomic.acquires())
    run.acquirer = iteration;
  forEachInside(*IndexedAccess::match(atomic), kAtomic,
                [&](int64_t ordinal, int64_t position) {
                  Element old = olds[ordinal] = fetch(buffer, type, position);
                  Element updated = combine(old, tile[ordinal]);
                  if (atomic.getExpected()) {
                    Element expected =
                        getTile(atomic.getExpected()).elements[ordinal];
                    if (!old.isDefined || !expected.isDefined)
                      updated = kUndefined;
                    else if (old.bits != expected.bits)
                      updated = old;
                  }
                  put(buffer, type, position, updated);
                });
  if (atomic.releases())
    run.releasers.insert(iteration);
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
            element.bits = to == ElementType::I1
                               ? decodeReal(from, element.bits) != 0
                               : convertBits(from, to, element.bits);
        write(copy.getTargetWindow(), tile);
      })
      .Case([&](GatherOp gather) {
        MutableArrayRef<Element> tile = define(gather);
        llvm::fill(tile, getFill(gather.getFill()));
        gatherRows(gather, tile);
      })
      .Case([&](GatherCopyOp copy) {
        std::vector<Element> tile(copy.getTarget().getType().getNumElements(),
                                  getFill(copy.getFill()));
        gatherRows(copy, tile);
        write(TileWindow::getWhole(copy.getTarget()), tile);
      })
      .Case([&](ScatterOp scatter) { executeScatter(scatter); })
      .Case([&](AtomicOp atomic) { executeAtomic(atomic); })
      .Case([&](AtomicRMWOp atomic) { executeAtomicRMW(atomic); })
      .Case([&](memref::LoadOp load) {
        read({load.getMemRef(), load.getIndices(), {}}, define(load));
      })
      .Case([&](memref::StoreOp store) {
        write({store.getMemRef(), store.getIndices(), {}},
              getTile(store.getValueToStore()).elements);
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}
