# It must use the MLIR of the tool that loads it.
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(STATUS "MLIR has no shared library, so there is no mlir-opt plugin")
  return()
endif()

add_library(TilePlugin MODULE)
tile_add_sources(TilePlugin Plugin.cpp LINK TileRegistration)
tile_configure_link(TilePlugin)
target_compile_definitions(TilePlugin PRIVATE TILE_VERSION="${PROJECT_VERSION}")
set_target_properties(TilePlugin PROPERTIES TILE_SHARED_MLIR ON PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_dependencies(TileTools TilePlugin)
if(TILE_INSTALL)
  install(TARGETS TilePlugin LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}"
    COMPONENT Plugin)
endif()
