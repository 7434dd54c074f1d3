//===- Views.cpp - Allocations, and views of them -------------------------===//

#include "Frame.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using namespace tile::reference;

bool View::matches(MemRefType type) const {
  if (type.getRank() != std::ssize(sizes))
    return false;
  Coordinates required = getRowMajor(sizes).strides;
  if (!type.getLayout().isIdentity())
    required = type.getStridesAndOffset().first;
  auto allows = [](int64_t pattern, int64_t value) {
    return ShapedType::isDynamic(pattern) || pattern == value;
  };
  // A stride matters only if some element is reached by it.
  bool isEmpty = llvm::is_contained(sizes, 0);
  return llvm::all_of(llvm::seq(type.getRank()), [&](int64_t axis) {
    return allows(type.getDimSize(axis), sizes[axis]) &&
           (isEmpty || sizes[axis] == 1 ||
            allows(required[axis], strides[axis]));
  });
}

void Frame::allocate(Value memref, ValueRange dynamicSizes) {
  auto type = cast<MemRefType>(memref.getType());
  if (!type.getLayout().isIdentity())
    return fail("cannot allocate with strides");
  Coordinates sizes = getMixed(type.getShape(), dynamicSizes);
  auto buffer = std::make_shared<Buffer>(Buffer{.size = 1});
  for (int64_t size : sizes)
    if (size < 0 || llvm::MulOverflow(buffer->size, size, buffer->size))
      return fail("is given a size that is negative or too large");
  buffer->storage = allocateZeros(buffer->size, getElementBytes(type));
  buffer->data = buffer->storage.get();
  buffer->defined = allocateZeros(buffer->size, 1);
  bool canRace = !iteration && run.options.checkRaces;
  if (canRace)
    buffer->touches = allocateZeros(buffer->size, sizeof(uint64_t));
  if (!buffer->data || !buffer->defined || (canRace && !buffer->touches))
    return fail("does not fit in the host's memory");
  set(memref, View{Strided::getRowMajor(sizes), sizes, buffer});
}

static void clearDynamicSizes(View &view, Value memref) {
  for (auto [size, inType] : llvm::zip_equal(
           view.sizes, cast<MemRefType>(memref.getType()).getShape()))
    size = ShapedType::isDynamic(inType) ? 0 : inType;
}

void Frame::makeVoid(View &view, const Twine &message) {
  if (!iteration || (seesLaunch() && isFitCheckedAtLaunch(current) &&
                     !getView(current->getOperand(0)).isVoid))
    fail(message);
  view.isVoid = true;
  clearDynamicSizes(view, current->getResult(0));
}

/// True if `size` indices, `step` apart from `offset` on, are below `limit`.
static bool fits(int64_t offset, int64_t size, int64_t step, int64_t limit) {
  __int128 last = offset + (__int128{size} - 1) * step;
  return size >= 0 && offset >= 0 &&
         (size == 0 ? offset <= limit
                    : offset < limit && last >= 0 && last < limit);
}

View Frame::takeSubview(memref::SubViewOp op) {
  const View &parent = getView(op.getSource());
  Coordinates offsets = getMixed(op.getStaticOffsets(), op.getOffsets());
  Coordinates sizes = getMixed(op.getStaticSizes(), op.getSizes());
  Coordinates steps = getMixed(op.getStaticStrides(), op.getStrides());
  auto findMisfit = [&]() -> std::string {
    for (auto [axis, offset, size, step, limit] :
         llvm::enumerate(offsets, sizes, steps, parent.sizes))
      if (parent.isVoid || !fits(offset, size, step, limit))
        return llvm::formatv(
            "does not fit its parent: it takes {0} elements at "
            "offset {1} and step {2} from the {3} of axis {4}",
            size, offset, step, limit, axis);
    return {};
  };
  std::string misfit = findMisfit();
  // In a buffer it moves to where it fits, by having zero for each operand.
  if (!misfit.empty() && !isGlobalMemRef(op.getType())) {
    if (seesLaunch() && isFitCheckedAtLaunch(op))
      fail(misfit);
    auto toZero = [](int64_t given) { return std::max<int64_t>(given, 0); };
    llvm::transform(op.getStaticOffsets(), offsets.begin(), toZero);
    llvm::transform(op.getStaticSizes(), sizes.begin(), toZero);
    if (!llvm::is_contained(sizes, 0) && !findMisfit().empty())
      fail(misfit);
    misfit.clear();
  }

  View view = {{parent.offset}, {}, parent.buffer};
  ArrayRef<int64_t> kept = op.getType().getShape();
  for (auto [axis, offset, size, step] :
       llvm::enumerate(offsets, sizes, steps)) {
    int64_t stride = misfit.empty() ? parent.strides[axis] : 0;
    view.offset += offset * stride;
    // Which of several axes of size 1 is dropped makes no difference.
    if (kept.empty() || kept.front() != op.getStaticSizes()[axis])
      continue;
    kept = kept.drop_front();
    view.sizes.push_back(size);
    view.strides.push_back(size > 1 ? step * stride : 0);
  }
  if (!misfit.empty())
    makeVoid(view, misfit);
  return view;
}

View Frame::castView(memref::CastOp op) {
  View view = getView(op.getSource());
  auto type = cast<MemRefType>(op.getType());
  if (view.matches(type))
    return view;
  StringRef message =
      "is given sizes or strides that its result type does not allow";
  if (!isGlobalMemRef(type))
    fail(message);
  makeVoid(view, message);
  return view;
}

View Frame::reinterpret(memref::ReinterpretCastOp op) {
  View view = getView(op.getSource());

  __int128 first = __int128{view.buffer->origin} +
                   getMixed(op.getStaticOffsets(), op.getOffsets()).front();
  view.offset = static_cast<int64_t>(first);
  view.sizes = getMixed(op.getStaticSizes(), op.getSizes());
  view.strides = getMixed(op.getStaticStrides(), op.getStrides());
  if (llvm::is_contained(view.sizes, 0))
    return view;

  __int128 last = first;
  auto isInside = [&] { return first >= 0 && last < view.buffer->size; };
  for (auto [size, stride] : llvm::zip_equal(view.sizes, view.strides)) {
    if (size < 0)
      fail("is given a negative size");
    else if (isInside())
      (stride < 0 ? first : last) += __int128{size - 1} * stride;
  }
  if (!isInside())
    fail("reaches outside its buffer");
  return view;
}

View Frame::collapse(memref::CollapseShapeOp op) {
  const View &source = getView(op.getSrc());
  View view = {{source.offset}, {}, source.buffer};
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    int64_t size = 1;
    int64_t stride = 0;
    for (int64_t axis : llvm::reverse(group)) {
      if (size == 1)
        stride = source.strides[axis];
      else if (source.sizes[axis] > 1 &&
               source.strides[axis] != size * stride &&
               !llvm::is_contained(source.sizes, 0))
        fail("joins axes that are not contiguous");
      size *= source.sizes[axis];
    }
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  }
  return view;
}

View Frame::expand(memref::ExpandShapeOp op) {
  const View &source = getView(op.getSrc());
  View view = source;
  view.sizes = getMixed(op.getStaticOutputShape(), op.getOutputShape());
  view.strides.assign(view.sizes.size(), 0);
  for (auto [from, group] : llvm::enumerate(op.getReassociationIndices())) {
    int64_t size = 1;
    bool isValid = true;
    for (int64_t axis : llvm::reverse(group)) {
      isValid &=
          view.sizes[axis] >= 0 &&
          !llvm::MulOverflow(size, source.strides[from], view.strides[axis]) &&
          !llvm::MulOverflow(size, view.sizes[axis], size);
    }
    if (!isValid || size != source.sizes[from])
      fail(
          llvm::formatv("has sizes that do not multiply to the {0} of axis {1}",
                        source.sizes[from], from));
  }
  return view;
}

bool Frame::executeOnViews(Operation *op) {
  if (isa<ViewLikeOpInterface, memref::TransposeOp>(op) && !isa<ViewOp>(op) &&
      isView(op->getOperand(0).getType()))
    fail("cannot take a view");
  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case([&](AllocOp alloc) {
        if (isTooLargeForTile(alloc.getType().getShape()))
          return fail("allocates too large a tile");
        allocate(alloc, {});
      })
      .Case([&](memref::AllocOp alloc) {
        allocate(alloc, alloc.getDynamicSizes());
      })
      .Case([&](memref::DeallocOp dealloc) {
        Buffer &buffer = *getView(dealloc.getMemref()).buffer;
        if (!buffer.defined || !buffer.isLive || iteration)
          return fail("can only release live workspace, outside grids");
        buffer.isLive = false;
      })
      .Case([&](memref::DimOp dim) {
        const Coordinates &sizes = getView(dim.getSource()).sizes;
        int64_t axis = getInteger(dim.getIndex());
        if (axis < 0 || axis >= std::ssize(sizes))
          return fail("names an axis that the memref lacks");
        define(dim).front().bits = sizes[axis];
      })
      .Case([&](memref::ExtractStridedMetadataOp layout) {
        View view = getView(layout.getSource());
        int64_t origin = view.buffer->origin;
        set(layout.getBaseBuffer(), View{{origin}, {}, view.buffer});
        define(layout.getOffset()).front().bits = view.offset - origin;
        for (auto [result, size] :
             llvm::zip_equal(layout.getSizes(), view.sizes))
          define(result).front().bits = size;
        for (auto [result, stride] :
             llvm::zip_equal(layout.getStrides(), view.strides))
          define(result).front().bits = stride;
      })
      .Case([&](memref::CastOp cast) { set(cast, castView(cast)); })
      .Case([&](memref::TransposeOp transpose) {
        const View &source = getView(transpose.getIn());
        View view = source;
        for (size_t axis = 0; axis < view.sizes.size(); ++axis) {
          unsigned from = transpose.getPermutation().getDimPosition(axis);
          view.sizes[axis] = source.sizes[from];
          view.strides[axis] = source.strides[from];
        }
        set(transpose, view);
      })
      .Case([&](memref::SubViewOp view) { set(view, takeSubview(view)); })
      .Case([&](ViewOp view) { set(view, remap(view)); })
      .Case(
          [&](memref::ReinterpretCastOp view) { set(view, reinterpret(view)); })
      .Case([&](memref::CollapseShapeOp view) { set(view, collapse(view)); })
      .Case([&](memref::ExpandShapeOp view) { set(view, expand(view)); })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}
