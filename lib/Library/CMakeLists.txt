tile_add_library(TileLibrary
  Attention.cpp
  Conv.cpp
  ConvFmaModel.cpp
  ConvGroups.cpp
  ConvModel.cpp
  ConvPointwise.cpp
  ConvProducts.cpp
  ConvRuns.cpp
  ConvSizes.cpp
  ConvSource.cpp
  ConvStandIn.cpp
  ConvStrips.cpp
  ConvTilings.cpp
  Gemm.cpp
  GemmModel.cpp
  GemmTilings.cpp
  Generate.cpp
  Keys.cpp
  Machine.cpp
  Request.cpp
  Rowwise.cpp
  Tcgen05Schedule.cpp
  LINK TileCache TileCompiler TileParameters TileRuntime TileTarget TileTuner)
tile_embed_text(TileLibrary
  kernels/conv/elementwise.tile
  kernels/conv/empty.tile
  kernels/conv/general.tile
  kernels/conv/halo.tile
  kernels/conv/matrices.tile
  kernels/conv/merged.tile
  kernels/conv/mirror.tile
  kernels/conv/phases.tile
  kernels/conv/planes.tile
  kernels/conv/problem.tile
  kernels/conv/repair.tile
  kernels/conv/resident.tile
  kernels/conv/runs.tile
  kernels/conv/runs_dgrad.tile
  kernels/conv/strip_views.tile
  kernels/conv/strips.tile
  kernels/conv/strips_wgrad.tile)
tile_embed_text(TileLibrary kernels/gemm.tile)
tile_embed_text(TileLibrary kernels/attention.tile kernels/rmsnorm.tile
  kernels/softmax.tile kernels/transpose.tile)
