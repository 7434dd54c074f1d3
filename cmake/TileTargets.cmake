# The functions that declare tile's libraries, tools and unit tests.

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld TILE_HAVE_LLD)

if(TILE_SANITIZE)
  # The vptr check needs type information from every library.
  set(TILE_SANITIZER_FLAGS
    -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  # LLVM's allocators poison their slabs in inline code, and the copies of it in
  # the prebuilt libraries never unpoison them. So none may poison.
  add_compile_options(${TILE_SANITIZER_FLAGS} -gline-tables-only
    -D__asan_poison_memory_region=__asan_unpoison_memory_region)
  add_link_options(${TILE_SANITIZER_FLAGS})
endif()

function(tile_configure_target target)
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_include_directories(${target} SYSTEM PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
    -fno-exceptions -ffunction-sections -fdata-sections -fPIC
    $<$<BOOL:${TILE_WERROR}>:-Werror> $<$<BOOL:${TILE_ASSERTIONS}>:-UNDEBUG>
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

# Compiles `target` against MLIR, through the one precompiled header.
function(tile_use_mlir target)
  target_link_libraries(${target} PUBLIC Tile::MLIR)
  add_dependencies(${target} TileGenerated)
  # Most time at run time is spent inside MLIR and LLVM, and less optimisation
  # builds faster. The interpreter is the exception.
  if(TILE_SANITIZE AND target STREQUAL "TileReference")
    target_compile_options(${target} PRIVATE -O1)
    return()
  endif()
  target_compile_options(${target} PRIVATE
    $<$<NOT:$<CONFIG:Debug>>:$<IF:$<BOOL:${TILE_SANITIZE}>,-O0,-O1>>)
  if(NOT target STREQUAL "TilePrecompiled")
    target_precompile_headers(${target} REUSE_FROM TilePrecompiled)
  endif()
endfunction()

add_custom_target(TileGenerated)

if(TILE_BUILD_COMPILER)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/Precompiled.cpp" CONTENT "")
  add_library(TilePrecompiled OBJECT "${PROJECT_BINARY_DIR}/Precompiled.cpp")
  tile_configure_target(TilePrecompiled)
  tile_use_mlir(TilePrecompiled)
  target_precompile_headers(TilePrecompiled PRIVATE
    "${PROJECT_SOURCE_DIR}/cmake/Precompiled.h")
endif()

# Everything that is installed, and the tools for working on tile.
add_custom_target(TileTools)

# Lets other projects use a target, in this build or once it is installed as
# part of `component`. They know TileRuntime as Tile::Runtime.
function(tile_export target component)
  string(REGEX REPLACE "^Tile" "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(Tile::${name} ALIAS ${target})
  else()
    add_library(Tile::${name} ALIAS ${target})
  endif()
  add_dependencies(TileTools ${target})
  if(TILE_INSTALL)
    install(TARGETS ${target} EXPORT Tile${component}Targets
      COMPONENT ${component} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
endfunction()

function(tile_add_sources target)
  cmake_parse_arguments(ARG "MLIR" "" "LINK" ${ARGN})
  target_sources(${target} PRIVATE ${ARG_UNPARSED_ARGUMENTS})
  tile_configure_target(${target})
  target_link_libraries(${target} PUBLIC ${ARG_LINK})
  if(ARG_MLIR)
    tile_use_mlir(${target})
  elseif(TILE_SANITIZE)
    # Instrumented code is slow to optimise, and only running kernels needs it.
    string(REGEX MATCH "^Tile(Runtime|Simulator|Runner|Layout|Library)$" is_hot ${target})
    target_compile_options(${target} PRIVATE $<IF:$<BOOL:${is_hot}>,-O1,-O0>)
  endif()
endfunction()

# tile_add_library(name sources... [MLIR] [LINK libraries...])
# Those in lib/ are exported.
function(tile_add_library name)
  add_library(${name} STATIC)
  tile_add_sources(${name} ${ARGN})
  target_compile_features(${name} INTERFACE cxx_std_20)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  if(folder MATCHES "^lib/(Runtime|Simulator)$")
    tile_export(${name} Runtime)
  elseif(folder MATCHES "^lib/")
    tile_export(${name} Compiler)
  endif()
endfunction()

function(tile_configure_link target)
  target_link_options(${target} PRIVATE -Wl,--gc-sections -Wl,--as-needed
    $<$<BOOL:${TILE_HAVE_LLD}>:-fuse-ld=lld>)
endfunction()

function(tile_add_executable name folder)
  add_executable(${name})
  tile_add_sources(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  tile_configure_link(${name})
endfunction()

# tile_add_tool(name sources... [MLIR] [LINK libraries...]) builds bin/name.
function(tile_add_tool name)
  tile_add_executable(${name} bin ${ARGN})
  add_dependencies(TileTools ${name})
endfunction()

# tile_add_unittest(name sources... [MLIR] [LINK libraries...]) builds a
# GoogleTest program. Its name must end in "Tests" for lit to find it.
add_custom_target(TileUnitTests)
function(tile_add_unittest name)
  tile_add_executable(${name} unittests ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  add_dependencies(TileUnitTests ${name})
endfunction()

# Gathers the preceding mlir_tablegen() calls into a target.
function(tile_add_tablegen_target name)
  add_custom_target(${name} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(TileGenerated ${name})
endfunction()

# Turns each text file into "<file>.inc", a string literal that the sources of
# `target` can include.
function(tile_embed_text target)
  foreach(file IN LISTS ARGN)
    set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake")
    add_custom_command(OUTPUT "${file}.inc"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${file}"
              "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${file}.inc" -P "${script}"
      DEPENDS "${file}" "${script}" VERBATIM)
    target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${file}.inc")
  endforeach()
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()
