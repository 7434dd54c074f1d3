cmake_minimum_required(VERSION 3.22)
project(TileFromC C)

find_package(Tile REQUIRED)
add_executable(gemm gemm.c)
target_link_libraries(gemm PRIVATE Tile::C)
