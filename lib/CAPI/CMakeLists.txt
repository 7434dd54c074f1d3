# Makes a shared library of the C functions that the object libraries hold.
function(tile_add_c_library name file component)
  add_library(${name} SHARED)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_include_directories(${name} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  tile_configure_link(${name})
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}"
    LINKER:-Bsymbolic,-z,nodelete)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file}
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS "${exports}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  tile_export(${name} ${component})
endfunction()

add_library(TileCRuntimeObjects OBJECT)
tile_add_sources(TileCRuntimeObjects
  Arguments.cpp
  Devices.cpp
  Guard.cpp
  Plans.cpp
  Programs.cpp
  LINK TileRuntime TileSimulator)
set_source_files_properties(Guard.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
set_source_files_properties(Plans.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILE_VERSION=\"${PROJECT_VERSION}\"")
tile_add_c_library(TileCRuntime tile-runtime Runtime TileCRuntimeObjects)

if(NOT TILE_BUILD_COMPILER)
  return()
endif()

add_library(TileCCompilerObjects OBJECT)
tile_add_sources(TileCCompilerObjects Compiler.cpp Isolation.cpp
  LINK TileCache TileLibrary)
target_link_options(TileCCompilerObjects INTERFACE LINKER:--wrap=__assert_fail
  LINKER:--wrap=malloc,--wrap=_Znwm
  LINKER:--wrap=_ZN4llvm25llvm_unreachable_internalEPKcS1_j)
tile_add_c_library(TileC tile Compiler TileCCompilerObjects TileCRuntimeObjects)
