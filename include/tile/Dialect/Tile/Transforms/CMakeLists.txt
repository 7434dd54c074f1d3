set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Tile)
tile_add_tablegen_target(TilePassesGenerated)
