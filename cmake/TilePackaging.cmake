# What `cmake --install` and CPack write besides the targets. The component
# Runtime stands alone, and Compiler adds to it.

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Tile")

function(tile_install_component component library description)
  install(EXPORT Tile${component}Targets NAMESPACE Tile::
    DESTINATION "${package_dir}" COMPONENT ${component})
  file(RELATIVE_PATH pc_to_prefix "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" /)
  string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
  configure_file(cmake/tile.pc.in ${library}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${library}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT ${component})
endfunction()

tile_install_component(Runtime tile-runtime "Launches compiled tile programs")
configure_package_config_file(cmake/TileConfig.cmake.in TileConfig.cmake
  INSTALL_DESTINATION "${package_dir}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(TileConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/TileConfig.cmake"
  "${PROJECT_BINARY_DIR}/TileConfigVersion.cmake" cmake/TileAddKernel.cmake
  DESTINATION "${package_dir}" COMPONENT Runtime)
install(FILES include/tile-c/Runtime.h
  DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/tile-c" COMPONENT Runtime)
install(DIRECTORY include/tile/Runtime include/tile/Simulator
  DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/tile" COMPONENT Runtime)

if(TILE_BUILD_COMPILER)
  tile_install_component(Compiler tile "Compiles and launches tile programs")
  install(FILES cmake/TileMLIR.cmake
    DESTINATION "${package_dir}" COMPONENT Compiler)
  install(DIRECTORY include/ "${PROJECT_BINARY_DIR}/include/"
    DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" COMPONENT Compiler FILES_MATCHING
    PATTERN *.h PATTERN *.h.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE
    REGEX "/(Runtime|Simulator|Runtime\\.h)$" EXCLUDE)
  install(FILES README.md
    DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/tile" COMPONENT Compiler)
  install(DIRECTORY python-free-docs examples
    DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/tile" COMPONENT Compiler)
  # The manual links to these.
  install(DIRECTORY lib/Library/kernels
    DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/tile/lib/Library"
    COMPONENT Compiler)
  install(DIRECTORY lib/Language/std
    DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/tile/lib/Language"
    COMPONENT Compiler)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
if(TILE_BUILD_COMPILER)
  set(CPACK_PACKAGE_NAME tile)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS tile-runtime)
  set(CPACK_DEBIAN_PACKAGE_PROVIDES tile-runtime)
else()
  set(CPACK_PACKAGE_NAME tile-runtime)
endif()
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU kernel compiler on MLIR")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Compiles programs on tiles to PTX, and runs them on a GPU or a simulator.")
set(CPACK_PACKAGE_CONTACT "The tile project" CACHE STRING
  "The maintainer that packages name")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The plugin is left out, because it would make them need one build of MLIR.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR}" Tile Runtime /
  "${PROJECT_BINARY_DIR}" Tile Compiler /)
include(CPack)
