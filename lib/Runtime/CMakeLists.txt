tile_add_library(TileRuntime
  Argument.cpp
  Arithmetic.cpp
  Array.cpp
  Binding.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  ElementType.cpp
  Execution.cpp
  Json.cpp
  Narrowing.cpp
  Npy.cpp
  Overlap.cpp
  Plan.cpp
  PlanJson.cpp
  Program.cpp
  Workspaces.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
