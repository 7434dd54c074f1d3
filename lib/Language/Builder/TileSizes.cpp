//===- TileSizes.cpp - A simple choice of the sizes left open -------------===//

#include "Builder/TileSizes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

/// These hold on the smallest target, so a kernel has the same tiles on all.
static constexpr int64_t kOperandBits = 56 * 1024 * 8;
static constexpr int64_t kCarriedBits = 128 * 1024 * 8;
static constexpr int64_t kProductElements = 128 * 256;
static constexpr int64_t kOtherElements = 4096;

Integer TileSizes::get(const Declaration *name) {
  auto [entry, isNew] = numbers.try_emplace(name, sizes.size());
  if (isNew)
    sizes.push_back({name, firstValue});
  return {sizes[entry->second].value, entry->second};
}

static int64_t getBits(const TileState &tile) {
  Type type = tile.getElementType();
  return type.isIndex() ? 64 : std::max(8U, type.getIntOrFloatBitWidth());
}

TileSizes::Amount TileSizes::measure(const Axes &axes, int64_t factor) {
  Amount amount{factor};
  for (const TileAxis &axis : axes) {
    if (axis.range && axis.range->choice)
      amount.sizes.push_back(*axis.range->choice);
    else
      amount.factor *= axis.size;
  }
  return amount;
}

TileSizes::Amount TileSizes::measureBits(const TileState &tile) {
  return measure(tile.axes, getBits(tile));
}

/// The argument and the axis of which `size` is the size, if it is one.
static std::optional<std::pair<uint32_t, uint32_t>> findAxis(Value size) {
  if (auto assume = size.getDefiningOp<AssumeOp>())
    size = assume.getValue();
  auto dim = size.getDefiningOp<memref::DimOp>();
  auto array = dim ? dyn_cast<BlockArgument>(dim.getSource()) : nullptr;
  if (!array || !array.getOwner()->isEntryBlock() || !dim.getConstantIndex() ||
      !isa<FunctionOpInterface>(array.getOwner()->getParentOp()))
    return std::nullopt;
  return std::pair(array.getArgNumber(), *dim.getConstantIndex());
}

void TileSizes::noteSize(Value value, StringRef name) {
  if (auto axis = findAxis(value))
    names[*axis] = name;
}

void TileSizes::noteRange(Choice choice, const Span &span, bool isLoop) {
  if (!choice)
    return;
  constexpr int64_t longest = int64_t{1} << 30;
  Facts facts;
  Fact start = facts.get(span.lo);
  int64_t length = std::clamp(facts.get(span.hi).max, -longest, longest) -
                   std::clamp(start.min, -longest, longest);
  Size &size = sizes[*choice];
  size.extent = std::max(size.extent, std::clamp<int64_t>(length, 1, longest));
  size.isOfLoop |= isLoop;

  if (auto axis = findAxis(span.hi);
      axis && isLoop && start.getValue() == 0 && names.contains(*axis))
    size.loopAxis = {names[*axis].str(), axis->first, axis->second};
}

void TileSizes::noteTile(const Axes &axes) { tiles.insert(measure(axes)); }

void TileSizes::noteAccess(const Axes &axes) {
  for (const TileAxis &axis : axes) {
    if (!axis.range || !axis.range->choice)
      continue;
    Size &size = sizes[*axis.range->choice];
    if (axes.size() > size.accessRank)
      size.isContiguous = false;
    size.accessRank = std::max(size.accessRank, axes.size());
    size.isContiguous |= axes.size() == size.accessRank && axis == axes.back();
  }
}

void TileSizes::noteProduct(const TileState &a, const TileState &b) {
  for (const TileState *operand : {&a, &b}) {
    operandsOfGrids.back()[operand->value.getAsOpaquePointer()] =
        measureBits(*operand);
    for (unsigned number :
         measure(Axes(ArrayRef(operand->axes).take_back(2))).sizes)
      sizes[number].isInProduct = true;
  }
  for (unsigned number : measure({a.axes.end()[-2], b.axes.back()}).sizes)
    sizes[number].isInResult = true;
  for (unsigned number : measure({a.axes.back()}).sizes)
    sizes[number].summedBits = getBits(a);
}

void TileSizes::noteCarried(ArrayRef<Tile> state) {
  std::vector<Amount> amounts;
  for (const Tile &tile : state)
    amounts.push_back(measureBits(*tile));
  carried.insert(amounts);
}

void TileSizes::shrinkToFit(ArrayRef<Amount> amounts, int64_t limit) {
  // Tensor cores need 16 rows and 32 bytes of a sum.
  auto getLeast = [](const Size &size) -> int64_t {
    return size.summedBits == 8 ? 32 : size.isInProduct ? 16 : 1;
  };
  auto getUrgency = [](const Size &size) {
    return std::pair(!size.isContiguous && !size.isInProduct, size.value);
  };
  while (true) {
    double total = 0;
    Size *shrunk = nullptr;
    for (const Amount &amount : amounts) {
      auto product = static_cast<double>(amount.factor);
      for (unsigned number : amount.sizes) {
        Size &size = sizes[number];
        product *= static_cast<double>(size.value);
        if (size.value > getLeast(size) &&
            (!shrunk || getUrgency(size) >= getUrgency(*shrunk)))
          shrunk = &size;
      }
      total += product;
    }
    if (total <= static_cast<double>(limit) || !shrunk)
      return;
    shrunk->value /= 2;
  }
}

bool TileSizes::choose() {
  constexpr int64_t bitsOfSum = 1024;
  for (Size &size : sizes) {
    if (size.extent == 0)
      continue;
    int64_t most = !size.isInProduct ? 1024
                   : size.summedBits ? bitsOfSum / size.summedBits
                                     : 128;
    size.value = std::clamp<int64_t>(
        llvm::PowerOf2Ceil(size.extent),
        size.isInProduct ? std::min<int64_t>(32, most) : 1, most);
  }
  for (const Amount &tile : tiles) {
    bool multiplies = llvm::any_of(
        tile.sizes, [&](unsigned number) { return sizes[number].isInProduct; });
    shrinkToFit(tile, multiplies ? kProductElements : kOtherElements);
  }
  for (const auto &operands : operandsOfGrids)
    shrinkToFit(llvm::to_vector(llvm::make_second_range(operands)),
                kOperandBits);
  for (const std::vector<Amount> &amounts : carried)
    shrinkToFit(amounts, kCarriedBits);
  return !sizes.empty();
}

std::vector<std::pair<const Declaration *, OpenValue>> TileSizes::list() const {
  std::vector<std::pair<const Declaration *, OpenValue>> open;
  for (const Size &size : sizes)
    if (size.extent > 0 || !size.isHint)
      open.emplace_back(size.name, OpenValue{.usual = size.value,
                                             .extent = size.extent,
                                             .isInResult = size.isInResult,
                                             .summedBits = size.summedBits,
                                             .isOfLoop = size.isOfLoop,
                                             .loopAxis = size.loopAxis});
  return open;
}
