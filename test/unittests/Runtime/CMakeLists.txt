# Lit tests load it too, through TILE_CUDA_DRIVER.
add_library(TileStandInDriver MODULE StandInDriver.cpp)
tile_configure_target(TileStandInDriver)
target_include_directories(TileStandInDriver PRIVATE "${PROJECT_SOURCE_DIR}/lib")
set_target_properties(TileStandInDriver PROPERTIES
  PREFIX "" OUTPUT_NAME stand-in-driver
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test")

tile_add_unittest(TileRuntimeTests
  ArrayTest.cpp
  CudaDeviceTest.cpp
  CudaDriverTest.cpp
  ElementTypeTest.cpp
  NpyTest.cpp
  OverlapTest.cpp
  PlanTest.cpp
  SharingTest.cpp
  WorkspaceTest.cpp
  LINK TileRuntime Tile::MLIR)
add_dependencies(TileRuntimeTests TileStandInDriver)
target_include_directories(TileRuntimeTests PRIVATE "${PROJECT_SOURCE_DIR}/lib")
set_source_files_properties(CudaDeviceTest.cpp WorkspaceTest.cpp PROPERTIES
  COMPILE_DEFINITIONS "STAND_IN_DRIVER=\"$<TARGET_FILE:TileStandInDriver>\"")

find_path(TILE_CUDA_INCLUDE cuda.h
  HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(TILE_CUDA_INCLUDE)
  target_include_directories(TileRuntimeTests SYSTEM PRIVATE
    "${TILE_CUDA_INCLUDE}")
endif()
