find_package(GTest REQUIRED)
add_subdirectory(unittests)

set(TILE_CUDA12_BIN "$ENV{TILE_CUDA12_BIN}" CACHE PATH
  "Folder that holds CUDA 12's ptxas and nvdisasm, if PATH does not")

if(TARGET TilePlugin)
  set(has_shared_mlir ON)
endif()

# Makes `folder` of the build tree a lit suite that `LIT_CONFIG` configures.
function(tile_add_lit_suite folder LIT_CONFIG)
  configure_file(lit.site.cfg.py.in
    "${PROJECT_BINARY_DIR}/${folder}/lit.site.cfg.py" @ONLY)
endfunction()
tile_add_lit_suite(test lit.cfg.py)
tile_add_lit_suite(unittests unittests/lit.cfg.py)

find_program(TILE_LIT NAMES lit llvm-lit HINTS "${LLVM_TOOLS_BINARY_DIR}")
if(NOT TILE_LIT)
  message(STATUS "lit is not installed, so there is no check-tile target")
  return()
endif()
add_custom_target(check-tile
  COMMAND "${TILE_LIT}" -sv test unittests
  WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
  USES_TERMINAL)
add_dependencies(check-tile TileTools TileUnitTests)
