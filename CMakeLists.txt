cmake_minimum_required(VERSION 3.22)
project(Tile VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(TILE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TILE_ASSERTIONS "Keep assertions in optimised builds" ON)
option(TILE_WERROR "Treat compiler warnings as errors" OFF)
set(TILE_TEST_DATA "" CACHE PATH
  "Folder that holds golden/ and foreign-ptx/; their tests are skipped without it")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(TileDependencies)
include(TileTargets)

add_subdirectory(include/tile)
add_subdirectory(lib)
add_subdirectory(tools)
if(TILE_BUILD_TESTS)
  add_subdirectory(test)
endif()
