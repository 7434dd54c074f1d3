//===- Products.h - Matrix products -----------------------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_PRODUCTS_H
#define TILE_LIB_LANGUAGE_BUILDER_PRODUCTS_H

#include "Builder/Emitter.h"

namespace tile::language {

/// The named arguments of `matmul`.
struct ProductOptions {
  Object where = None(), dtype = None(), precision = None(), via = None(),
         delay = None(), order = None(), swap = None();
};

Tile multiply(Emitter &e, const Object &left, const Object &right,
              const ProductOptions &options = {});

/// Makes what is added to a product its accumulator.
void fuseAccumulators(mlir::Operation *root);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_PRODUCTS_H
