//===- TmaLoads.cpp - Issues a copy as loads through a tensor map ---------===//

#include "Transfers/TmaLoads.h"

#include "Transfers/Im2col.h"
#include "Transfers/TmaLegality.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"

using namespace mlir;
using namespace tile;

void tile::issueTmaLoad(OpBuilder &builder, CopyOp copy,
                        const TmaDestination &to, const IRMapping &mapping,
                        int64_t blocks) {
  TileWindow source = copy.getSourceWindow();
  int64_t elementBytes = getElementBytes(source.getType());
  Panels panels = Panels::match(getLayout(to.buffer), elementBytes).value();
  if (Facts facts; isView(source.getType()))
    return llvm::cantFail(Im2colCopy::match(copy, panels, facts))
        .issue(builder, mapping, to.buffer, to.channel, to.slot, blocks);

  Coordinates box(2, panels.bytes / elementBytes);
  box[panels.rows] = getBoxRows(source.shape[panels.rows] / blocks);
  MappedWindow mapped(source, panels, box, /*isStore=*/false,
                      copy->getParentOfType<LaunchOp>());
  source.memref =
      cast<TypedValue<MemRefType>>(mapping.lookupOrDefault(copy.getSource()));
  for (Value &index : source.indices)
    index = mapping.lookupOrDefault(index);
  auto load = [&](ArrayRef<int64_t> offsets, ValueRange corner) {
    inheritCacheHint(
        TmaLoadOp::create(builder, copy.getLoc(), mapped.map,
                          mapped.getCoordinates(builder, source, offsets),
                          to.buffer, box, to.channel, to.slot,
                          /*taps=*/ValueRange(), corner, blocks),
        copy);
  };
  if (copy.getTargetWindow().isWhole())
    return load(/*offsets=*/{}, /*corner=*/{});

  assert(blocks == 1 && "a part of a buffer is not multicast");
  Coordinates start = getConstantStart(copy.getTargetWindow()).value();
  for (SmallVector<int64_t> offsets : StaticTileOffsetRange(source.shape, box))
    load(offsets, llvm::map_to_vector(llvm::seq(2), [&](int dim) -> Value {
           return arith::ConstantIndexOp::create(builder, copy.getLoc(),
                                                 start[dim] + offsets[dim]);
         }));
}
