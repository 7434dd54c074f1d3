set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name TileGPU)
tile_add_tablegen_target(TileGPUPassesGenerated)
