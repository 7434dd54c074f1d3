# Finds what building tile needs.

find_package(Threads REQUIRED)
if(NOT TILE_BUILD_COMPILER)
  return()
endif()

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
include(TileMLIR)

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
