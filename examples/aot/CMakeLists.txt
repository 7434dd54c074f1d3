cmake_minimum_required(VERSION 3.22)
project(TileAheadOfTime C)

if(NOT TARGET Tile::CRuntime)
  find_package(Tile REQUIRED)
endif()
tile_add_kernel(axpy SOURCE axpy.tile ARCHS sm_70 sm_90 PARAMETERS TILE=512)
add_executable(main main.c)
target_link_libraries(main PRIVATE axpy)
