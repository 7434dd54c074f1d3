//===- Traffic.cpp - What a grid moves to and from memory -----------------===//

#include "Traffic.h"

#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

constexpr int64_t kLineBytes = 128;

namespace {
/// The extent of a tile along an axis of its memref.
struct Side {
  int64_t axis;
  int64_t extent;
};
} // namespace

static double countElementBytes(Value memref) {
  Type element = cast<MemRefType>(memref.getType()).getElementType();
  return element.isInteger(4) ? 0.5
                              : static_cast<double>(getElementBytes(element));
}

/// The first side is the one along which memory is contiguous.
static Transfer describe(Value memref, ArrayRef<Side> sides, Counts &counts) {
  double elementBytes = countElementBytes(memref);
  Transfer transfer{.array = getRoots(memref).front(),
                    .bytes = elementBytes,
                    .run = elementBytes,
                    .request = elementBytes};
  for (auto [axis, extent] : sides) {
    auto whole = static_cast<double>(extent);
    std::optional<Quantity> size =
        extent > 1 ? counts.getSize(memref, axis) : std::nullopt;
    transfer.bytes *= size ? *size / max(roundUp(*size / whole), 1) : whole;
  }
  if (sides.empty())
    return transfer;

  auto type = cast<MemRefType>(memref.getType());
  int64_t length = type.getDimSize(sides[0].axis);
  bool isWholeRow = ShapedType::isStatic(length) && sides[0].extent >= length;
  transfer.run *= static_cast<double>(isWholeRow ? length : sides[0].extent);
  transfer.request = std::min<double>(transfer.run, kLineBytes);
  if (sides.size() == 1 || isView(type))
    return transfer;
  Fact pitch = Facts().getMemRef(memref).strides[sides[1].axis];
  if (isWholeRow && pitch.getValue() == length) {
    transfer.run *= static_cast<double>(sides[1].extent);
  } else if (pitch.getValue() &&
             std::fmod(static_cast<double>(pitch.min) * elementBytes,
                       transfer.request) != 0) {
    // Each row straddles one more cache line.
    transfer.request *= transfer.run / (transfer.run + transfer.request);
  }
  return transfer;
}

static Transfer describe(AccessOpInterface access, Counts &counts) {
  TileWindow window = access.getWindow();
  auto copy = dyn_cast<CopyOp>(*access);
  bool isWrite = !isa<LoadOp, GatherOp, GatherCopyOp>(access) &&
                 !(copy && isGlobalMemRef(window.getType()));
  if (copy && isWrite)
    window = copy.getTargetWindow();
  SmallVector<Side> sides;
  for (auto [axis, extent] : llvm::zip_equal(window.dims, window.shape))
    if (extent > 1)
      sides.push_back({axis, extent});
  SmallVector<int64_t> strides(window.getType().getRank(), 0);
  if (window.getType().isStrided() && !isView(window.getType()))
    strides = window.getType().getStridesAndOffset().first;
  llvm::sort(sides, [&](Side a, Side b) {
    return std::pair(strides[a.axis] == 1, a.axis) >
           std::pair(strides[b.axis] == 1, b.axis);
  });
  // A column of a matrix has no two elements side by side.
  if (const auto *unit = llvm::find(strides, 1);
      unit != strides.end() && !sides.empty() && strides[sides[0].axis] != 1)
    sides.insert(sides.begin(), {unit - strides.begin(), 1});
  Transfer transfer = describe(window.memref, sides, counts);
  transfer.isWrite = isWrite;
  return transfer;
}

static Transfer describe(Value map, ShapedType buffer, Counts &counts) {
  auto plain = map.getDefiningOp<TensorMapOp>();
  if (!plain) {
    auto bytes = static_cast<double>(getElementBytes(buffer));
    return {.array = getRoots(map).front(),
            .bytes = bytes * static_cast<double>(buffer.getNumElements()),
            .run = bytes * static_cast<double>(buffer.getShape().back()),
            .request = kLineBytes};
  }
  // A buffer may be several boxes, along either of the first two axes.
  SmallVector<Side> sides;
  for (auto [axis, extent] : llvm::zip_equal(plain.getAxes(), plain.getBox()))
    if (extent > 1 || sides.empty())
      sides.push_back({axis, extent});
  int64_t boxes = buffer.getNumElements() / llvm::product_of(plain.getBox());
  if (buffer.getRank() > 0 && buffer.getShape().back() % sides[0].extent == 0) {
    int64_t across =
        std::gcd(boxes, buffer.getShape().back() / sides[0].extent);
    sides[0].extent *= across;
    boxes /= across;
  }
  sides.back().extent *= std::max<int64_t>(boxes, 1);
  Transfer transfer = describe(plain.getMemref(), sides, counts);
  constexpr int64_t sectorBytes = 32;
  if (sides.size() > 1)
    if (auto pitch = Facts()
                         .getMemRef(plain.getMemref())
                         .strides[sides[1].axis]
                         .getValue())
      transfer.splitsSectors =
          *pitch * getElementBytes(buffer) % sectorBytes != 0;
  transfer.request =
      std::min(transfer.request, static_cast<double>(plain.getBox().front() *
                                                     getElementBytes(buffer)));
  return transfer;
}

std::optional<Transfer> Transfer::measure(Operation *op, Counts &counts) {
  if (auto load = dyn_cast<TmaLoadOp>(op)) {
    ShapedType buffer = load.getBuffer().getType();
    Transfer transfer = describe(
        load.getMap(),
        load.getCorner().empty() ? buffer
                                 : ShapedType(RankedTensorType::get(
                                       load.getBox(), buffer.getElementType())),
        counts);
    transfer.receivers = static_cast<double>(load.getMulticast());
    return transfer;
  }
  if (auto store = dyn_cast<TmaStoreOp>(op)) {
    Transfer transfer =
        describe(store.getMap(), store.getBuffer().getType(), counts);
    transfer.isWrite = true;
    return transfer;
  }
  if (auto access = dyn_cast<AccessOpInterface>(op);
      access && llvm::any_of(op->getOperandTypes(), isGlobalMemRef))
    return describe(access, counts);
  return std::nullopt;
}

std::optional<Quantity> tuning::countBytes(Value array, Counts &counts) {
  Quantity bytes = countElementBytes(array);
  for (int64_t axis : llvm::seq(cast<MemRefType>(array.getType()).getRank())) {
    std::optional<Quantity> size = counts.getSize(array, axis);
    if (!size)
      return std::nullopt;
    bytes *= *size;
  }
  return bytes;
}
