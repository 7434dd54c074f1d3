//===- BulkCopy.h - The copies of the tensor memory accelerator -*- C++ -*-===//

#ifndef TILE_SIMULATOR_INSTRUCTIONS_BULKCOPY_H
#define TILE_SIMULATOR_INSTRUCTIONS_BULKCOPY_H

#include "../Decoder.h"

namespace tile::sim {

/// Decodes what follows `cp.async.bulk` or `cp.reduce.async.bulk`.
Action decodeBulkCopy(Decoder &d);

} // namespace tile::sim

#endif // TILE_SIMULATOR_INSTRUCTIONS_BULKCOPY_H
