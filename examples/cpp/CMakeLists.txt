cmake_minimum_required(VERSION 3.22)
project(TileFromCpp CXX)

find_package(Tile REQUIRED COMPONENTS MLIR)
add_executable(rows rows.cpp)
target_link_libraries(rows PRIVATE Tile::Compiler Tile::Simulator)
