/*===- Dialect.h - Registers tile with MLIR's C API ---------------*- C -*-===*\
|*
|* These work on the caller's MLIR, so they are in the static library
|* Tile::Registration, and not in libtile.
|*
\*===----------------------------------------------------------------------===*/

#ifndef TILE_C_DIALECT_H
#define TILE_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*,bugprone-reserved-identifier,readability-*) */

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Tile, tile);

/** The dialects that programs are written in, imported from and lowered to. */
MLIR_CAPI_EXPORTED void tileRegisterAllDialects(MlirDialectRegistry registry);

/** Lets `mlirParsePassPipeline` find every pass, and `tile-lower-to-nvvm`. */
MLIR_CAPI_EXPORTED void tileRegisterAllPasses(void);

/* NOLINTEND(modernize-*,bugprone-reserved-identifier,readability-*) */
#ifdef __cplusplus
}
#endif

#endif /* TILE_C_DIALECT_H */
