# Defines Tile::MLIR, once MLIR has been found. It links MLIR and LLVM
# statically, or their shared libraries into a target whose TILE_SHARED_MLIR
# property is set. Installed trees use this file too.

if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR
    "tile needs MLIR 22, but ${MLIR_DIR} holds ${LLVM_PACKAGE_VERSION}")
endif()
if(TARGET Tile::MLIR)
  return()
endif()

function(tile_import_mlir)
  # The packaged MLIR targets depend on libLLVM.so, which is slow to load and
  # needs libz3. Naming the archives gives tools that can be copied anywhere.
  execute_process(
    COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-config" --link-static --libfiles
            nvptx passes irreader linker bitwriter frontendopenmp remarks
            supportlsp
    OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
  file(GLOB mlir_archives "${LLVM_LIBRARY_DIR}/libMLIR*.a")
  set(static -Wl,--start-group ${mlir_archives} ${llvm_archives}
    -Wl,--end-group ZLIB::ZLIB zstd::libzstd_shared)
  set(is_shared "$<BOOL:$<TARGET_PROPERTY:TILE_SHARED_MLIR>>")

  add_library(Tile::MLIR INTERFACE IMPORTED GLOBAL)
  target_include_directories(Tile::MLIR SYSTEM INTERFACE
    ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
  target_link_libraries(Tile::MLIR INTERFACE "$<${is_shared}:MLIR;LLVM>"
    "$<$<NOT:${is_shared}>:${static}>" Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
tile_import_mlir()
