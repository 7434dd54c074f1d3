tile_add_library(TileLibrary
  Attention.cpp
  AttentionModel.cpp
  Conv.cpp
  ConvFmaModel.cpp
  ConvGroups.cpp
  ConvModel.cpp
  ConvPointwise.cpp
  ConvProducts.cpp
  ConvRuns.cpp
  ConvSizes.cpp
  ConvStandIn.cpp
  ConvStrips.cpp
  ConvTilings.cpp
  Gemm.cpp
  GemmModel.cpp
  GemmTilings.cpp
  Generate.cpp
  Keys.cpp
  Machine.cpp
  Measurement.cpp
  Request.cpp
  Rowwise.cpp
  RowwiseModel.cpp
  Tcgen05Schedule.cpp
  Tuner.cpp
  TuningCache.cpp
  LINK TileCache TileCompiler TileParameters TileRuntime TileTarget)
tile_embed_text(TileLibrary
  kernels/conv/groups.mlir
  kernels/conv/halo.mlir
  kernels/conv/halo_product.mlir
  kernels/conv/interface.mlir
  kernels/conv/matrices.mlir
  kernels/conv/pointwise.mlir
  kernels/conv/product.mlir
  kernels/conv/repair.mlir
  kernels/conv/resident.mlir
  kernels/conv/rounding.mlir
  kernels/conv/runs.mlir
  kernels/conv/stream.mlir
  kernels/conv/strip_products.mlir
  kernels/conv/strip_views.mlir
  kernels/conv/strips.mlir
  kernels/conv/strips_wgrad.mlir)
tile_embed_text(TileLibrary kernels/gemm.tile)
tile_embed_text(TileLibrary kernels/attention.tile kernels/rmsnorm.tile
  kernels/softmax.tile kernels/transpose.tile)
set_source_files_properties(TuningCache.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILE_VERSION=\"${PROJECT_VERSION}\"")
