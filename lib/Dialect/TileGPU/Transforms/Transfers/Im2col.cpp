//===- Im2col.cpp - Views that TMA's im2col mode can walk -----------------===//

#include "Transfers/Im2col.h"

#include "PassSupport.h"
#include "Transfers/TmaLegality.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static constexpr int64_t kMaxStep = 8;

/// A corner is a signed number of this many bits, and a tap an unsigned one.
static unsigned getCornerBits(size_t spatialAxes) {
  return 16 / static_cast<unsigned>(spatialAxes);
}

static Coordinates getPanelShape(CopyOp copy, const Panels &panels) {
  Coordinates shape(copy.getTileShape());
  shape[panels.inner] =
      panels.bytes / getElementBytes(copy.getSource().getType());
  return shape;
}

Im2colCopy::Im2colCopy(CopyOp copy, const Panels &panels, Facts &facts)
    : copy(copy), panels(panels),
      view(copy.getSourceWindow(), facts, getPanelShape(copy, panels),
           /*keptDigits=*/1U << panels.rows) {}

int64_t Im2colCopy::getPanelWidth() const {
  return getPanelShape(copy, panels)[panels.inner];
}

llvm::Error Im2colCopy::findAxes() {
  const IndexAlgebra &algebra = view.algebra;
  std::optional<int64_t> channels = view.findAxisOf(panels.inner);
  if (!channels)
    return refuse("{0} bytes of a row are not channels of one pixel",
                  panels.bytes);
  channelAxis = *channels;
  auto rank = std::ssize(view.position);
  if (rank < 3 || rank > 5)
    return refuse("im2col mode takes images of rank 3 to 5, not {0}", rank);

  // Each other axis has at most one digit of the pixel's number.
  SmallVector<SpatialAxis, 0> moving;
  SmallVector<SpatialAxis, 0> still;
  for (int64_t axis : llvm::seq(rank)) {
    const IndexExpr &place = view.position[axis].value;
    IndexExpr varying = place - algebra.getUniform(place);
    if (axis == channelAxis)
      continue;
    if (varying == 0) {
      still.push_back({axis, 1, 1});
      continue;
    }
    const auto &[monomial, step] = *varying.getTerms().begin();
    const IndexLeaf *digit =
        algebra.match({monomial, 1}, IndexLeaf::Kind::Digit);
    const IndexExpr &number = digit ? digit->operand : place;
    if (varying.getTerms().size() > 1 || !view.follows(number, panels.rows) ||
        (!moving.empty() && number != pixel))
      return refuse("the rows are not consecutive places of a filter");
    if (step < 1 || step > kMaxStep)
      return refuse("im2col mode steps by 1 to {0}, not {1}", kMaxStep, step);
    pixel = number;
    moving.push_back(
        {axis, digit ? digit->divisor : 1, digit ? digit->radix : 0, step});
  }

  while (true) {
    auto *next = llvm::find_if(moving, [&](const SpatialAxis &along) {
      return along.weight == imagePixels;
    });
    if (next == moving.end())
      return refuse("the rows do not go on from one image to the next");
    if (next->count == 0)
      break;
    imagePixels = imagePixels * spatial.emplace_back(*next).count;
    moving.erase(next);
  }
  batchAxis = moving.front().axis;
  // The algebra takes each row's own number to be inside, but not the first's.
  if (moving.size() > 1 || algebra.getFact(algebra.getUniform(pixel)).min < 0 ||
      view.position[batchAxis].value !=
          view.algebra.getDigit(pixel, imagePixels))
    return refuse("the rows do not count through the images from the first");
  llvm::append_range(spatial, llvm::reverse(still));
  return llvm::Error::success();
}

llvm::Error Im2colCopy::findCorners(SpatialAxis &along) {
  const IndexAlgebra &algebra = view.algebra;
  const auto &[place, size] = view.position[along.axis];
  unsigned bits = getCornerBits(spatial.size());
  Fact taps = algebra.getFact(algebra.getUniform(place));
  along.lower = taps.min;
  along.tap = algebra.getUniform(place) - along.lower;
  along.upper = (along.count - 1) * along.step + along.lower + 1 - size;
  Fact upper = algebra.getTightFact(along.upper);
  if (!llvm::isIntN(bits, taps.min) ||
      taps.max > taps.min + llvm::maxIntN(bits + 1) ||
      !llvm::isIntN(bits, upper.min) || !llvm::isIntN(bits, upper.max))
    return refuse("the padding and the filter along axis {0} are not known to "
                  "fit in im2col mode's {1} bits",
                  along.axis, bits);
  if (!isKnownToHost(algebra, along.upper, getLaunchOrGrid(copy)))
    return refuse("the host must know how many places the filter has");
  return llvm::Error::success();
}

/// Leaves only uniform guards. TMA must apply the others by itself.
llvm::Error Im2colCopy::checkGuards() {
  SmallVector<ViewWindow::Place, 0> applied = view.position;
  applied.push_back({pixel, imagePixels * view.position[batchAxis].limit});
  llvm::erase_if(view.guards, [&](const ViewWindow::Guard &guard) {
    // What a uniform guard lets through is all that is known to fit a
    // coordinate.
    return !view.isUniform(guard.value) &&
           llvm::any_of(applied, [&](const ViewWindow::Place &place) {
             return view.tests(guard, place);
           });
  });
  for (const ViewWindow::Guard &guard : view.guards)
    if (!view.isUniform(guard.value))
      return refuse("a tile may cross an edge of the view that is not an edge "
                    "of the image");
  return llvm::Error::success();
}

llvm::Expected<Im2colCopy> Im2colCopy::match(CopyOp copy, const Panels &panels,
                                             Facts &facts) {
  if (panels.hasWideAtoms)
    return refuse("the buffer's swizzle has atoms of 32 bytes");
  Im2colCopy found(copy, panels, facts);
  const ViewWindow &view = found.view;
  if (llvm::Error error = found.findAxes())
    return error;
  if (llvm::Error error = checkMappable(view.memref, found.channelAxis,
                                        getLaunchOrGrid(copy), facts))
    return error;
  Fact channel = view.algebra.getFact(
      view.algebra.getUniform(view.position[found.channelAxis].value));
  if (!channel.fitsIn32Bits() ||
      !channel.isMultipleOf(kVectorBytes /
                            getElementBytes(view.memref.getType())))
    return refuse("the channels are not known to start on a multiple of 16 "
                  "bytes, within 32 bits");
  for (SpatialAxis &along : found.spatial)
    if (llvm::Error error = found.findCorners(along))
      return error;
  if (llvm::Error error = found.checkGuards())
    return error;
  return found;
}

llvm::Expected<Panels> Im2colCopy::findPanels(CopyOp copy, int inner,
                                              Facts &facts) {
  constexpr int64_t widest = 128;
  constexpr int64_t narrowestWorthwhile = 32;
  int64_t rowBytes =
      copy.getTileShape()[inner] * getElementBytes(copy.getSource().getType());
  for (Panels panels{inner, 1 - inner, std::gcd(rowBytes, widest)};;
       panels.bytes /= 2) {
    llvm::Error error = match(copy, panels, facts).takeError();
    if (!error)
      return panels;
    if (panels.bytes <= narrowestWorthwhile)
      return error;
    llvm::consumeError(std::move(error));
  }
}

Value Im2colCopy::createMap(IndexBuilder &indices, int64_t rows) {
  Coordinates axes = {channelAxis};
  Coordinates lower;
  Coordinates steps;
  SmallVector<Value> upper;
  for (const SpatialAxis &along : spatial) {
    axes.push_back(along.axis);
    lower.push_back(along.lower);
    steps.push_back(along.step);
    upper.push_back(indices.buildOnHost(along.upper));
  }
  axes.push_back(batchAxis);
  OpBuilder host(getLaunchOrGrid(copy));
  return Im2colMapOp::create(host, copy.getLoc(), host.getType<TensorMapType>(),
                             getLoadedMemRef(view.memref), axes, lower, upper,
                             steps, {getPanelWidth(), rows},
                             panels.bytes == kVectorBytes ? 0 : panels.bytes);
}

void Im2colCopy::issue(OpBuilder &builder, const IRMapping &mapping,
                       Value buffer, Value channel, Value slot,
                       int64_t blocks) {
  IndexAlgebra &algebra = view.algebra;
  Location loc = copy.getLoc();
  IndexBuilder indices(algebra, builder, copy, mapping);
  int64_t share = copy.getTileShape()[panels.rows] / blocks;
  Coordinates box(2, getPanelWidth());
  box[panels.rows] = getBoxRows(share);
  Value map = createMap(indices, box[panels.rows]);
  auto buildAtMost = [&](const IndexExpr &expr, Value most) {
    return builder.createOrFold<arith::MinUIOp>(loc, indices.build(expr), most);
  };

  // A cluster's blocks are consecutive.
  Value block = copy->getParentOfType<LaunchOp>().getBody()->getArgument(0);
  IndexExpr firstRow = algebra.get(builder.createOrFold<arith::RemUIOp>(
                           loc,
                           builder.createOrFold<arith::AndIOp>(
                               loc, block, indices.build(llvm::maxIntN(32))),
                           indices.build(blocks))) *
                       share;
  for (int64_t offset = 0; offset < share; offset += box[panels.rows])
    for (indices.partStart = 0;
         indices.partStart < copy.getTileShape()[panels.inner];
         indices.partStart += getPanelWidth()) {
      IndexExpr first = algebra.getUniform(pixel) + firstRow + offset;
      SmallVector<Value> coordinates = {
          indices.build(algebra.getUniform(view.position[channelAxis].value))};
      SmallVector<Value> taps;
      for (const SpatialAxis &along : spatial) {
        coordinates.push_back(indices.build(
            algebra.getDigit(first, along.weight, along.count) * along.step +
            along.lower));
        // Where a guard fails, the tap may be anything.
        taps.push_back(buildAtMost(
            along.tap,
            indices.build(llvm::maxIntN(getCornerBits(spatial.size()) + 1))));
      }
      // Behind the last image, all rows are filled.
      Value images = indices.build(view.position[batchAxis].limit);
      Value image = buildAtMost(algebra.getDigit(first, imagePixels), images);
      if (Value exists = indices.buildCondition(view.guards))
        image =
            builder.createOrFold<arith::SelectOp>(loc, exists, image, images);
      coordinates.push_back(image);

      SmallVector<Value, 2> corner(2, indices.build(indices.partStart));
      corner[panels.rows] = indices.build(firstRow + offset);
      inheritCacheHint(TmaLoadOp::create(builder, loc, map, coordinates, buffer,
                                         box, channel, slot, taps, corner,
                                         blocks),
                       copy);
    }
}
