//===- Invariance.h - Keeps rounding apart from the batch size --*- C++ -*-===//
//
// A product adds its terms in one order whatever its tiles are, as long as one
// kind of instruction does it. A reduction does not, so there the model must
// not see the batch size at all.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_TUNING_INVARIANCE_H
#define TILE_LIB_TUNING_INVARIANCE_H

#include "Prober.h"

namespace tile::tuning {

/// If the program turns splitting off, makes the choices that decide the order
/// of its sums independent of the batch size, which is the first axis of what
/// it writes. Returns false if it does not.
bool hideBatchSize(Prober &prober, mlir::func::FuncOp program);

/// Removes the sizes with which products would round differently.
void keepSumsAlike(std::vector<language::OpenValue> &open);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_INVARIANCE_H
