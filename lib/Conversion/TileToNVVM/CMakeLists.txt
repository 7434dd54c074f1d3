tile_add_library(TileToNVVM
  Addressing.cpp
  CpAsync.cpp
  Elementwise.cpp
  Emitter.cpp
  Fma.cpp
  Fragments.cpp
  Int.cpp
  LoadStore.cpp
  MemRefs.cpp
  Mma.cpp
  Rearrange.cpp
  Roles.cpp
  TileToNVVM.cpp
  Tma.cpp
  Wgmma.cpp
  MLIR LINK TileAnalysis TileScalarsToLLVM)
