# Finds MLIR 22 and defines Tile::MLIR, which links it and LLVM statically.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR
    "tile needs MLIR 22, but ${MLIR_DIR} holds ${LLVM_PACKAGE_VERSION}")
endif()
find_package(Threads REQUIRED)

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# The packaged MLIR targets depend on libLLVM.so, which is slow to load and
# needs libz3. Naming the archives gives tools that can be copied anywhere.
execute_process(
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-config" --link-static --libfiles
          nvptx passes irreader linker bitwriter frontendopenmp remarks
  OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
file(GLOB mlir_archives "${LLVM_LIBRARY_DIR}/libMLIR*.a")

add_library(TileMLIR INTERFACE)
add_library(Tile::MLIR ALIAS TileMLIR)
target_include_directories(TileMLIR SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(TileMLIR INTERFACE
  -Wl,--start-group ${mlir_archives} ${llvm_archives} -Wl,--end-group
  ZLIB::ZLIB zstd::libzstd_shared Threads::Threads ${CMAKE_DL_LIBS})
