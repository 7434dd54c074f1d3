add_subdirectory(Common)
add_subdirectory(tile-bench)
add_subdirectory(tile-compile)
add_subdirectory(tile-compile-bench)
add_subdirectory(tile-fit)
add_subdirectory(tile-fuzz)
add_subdirectory(tile-gen)
add_subdirectory(tile-lsp-server)
add_subdirectory(tile-opt)
add_subdirectory(tile-plugin)
add_subdirectory(tile-run)
add_subdirectory(tile-sim-bench)

foreach(tool tile-bench tile-compile tile-gen tile-lsp-server tile-opt tile-run)
  tile_export(${tool} Compiler)
endforeach()

add_custom_target(TileDocs
  COMMAND "${CMAKE_COMMAND}" -E env "PATH=${LLVM_TOOLS_BINARY_DIR}:$ENV{PATH}"
          "${CMAKE_CURRENT_SOURCE_DIR}/generate-docs"
  COMMENT "Writing the manual's reference of ops and passes" VERBATIM)
