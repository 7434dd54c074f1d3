# tile_add_kernel(name
#   SOURCE file.tile | REQUEST "gemm m=? n=? k=?"
#   ARCHS sm_80 sm_90...
#   [ENTRY program] [PARAMETERS NAME=VALUE...] [TUNED])
#
# Compiles ahead of time into the static library `name`, whose header is
# "name.h". What links it needs tile's runtime library, and not the compiler.
function(tile_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "TUNED" "SOURCE;REQUEST;ENTRY"
    "ARCHS;PARAMETERS")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_ARCHS OR (ARG_SOURCE AND ARG_REQUEST)
     OR NOT (ARG_SOURCE OR ARG_REQUEST))
    message(FATAL_ERROR
      "tile_add_kernel(${name}) takes ARCHS, and either SOURCE or REQUEST")
  endif()
  if(NOT TARGET Tile::tile-compile)
    message(FATAL_ERROR
      "tile_add_kernel needs the compiler, and this copy of tile is only the runtime")
  endif()

  if(ARG_SOURCE)
    cmake_path(ABSOLUTE_PATH ARG_SOURCE)
    set(options "${ARG_SOURCE}")
  else()
    set(options "--request=${ARG_REQUEST}")
  endif()
  if(ARG_ENTRY)
    list(APPEND options "--entry=${ARG_ENTRY}")
  endif()
  if(ARG_TUNED)
    list(APPEND options --tuned)
  endif()
  list(TRANSFORM ARG_PARAMETERS PREPEND -D)
  list(JOIN ARG_ARCHS , archs)
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.kernel")
  file(MAKE_DIRECTORY "${folder}")

  add_custom_command(OUTPUT "${folder}/${name}.c" "${folder}/${name}.h"
    COMMAND Tile::tile-compile ${options} ${ARG_PARAMETERS} "--arch=${archs}"
            --emit=c "--name=${identifier}" -o "${folder}/${name}.c"
            "--header=${folder}/${name}.h" "--depfile=${folder}/${name}.d"
    DEPENDS Tile::tile-compile ${ARG_SOURCE}
    DEPFILE "${folder}/${name}.d"
    COMMENT "Compiling the kernel ${name} for ${archs}" VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.c" "${folder}/${name}.h")
  if(NOT CMAKE_C_COMPILER_LOADED)
    set_source_files_properties("${folder}/${name}.c" PROPERTIES LANGUAGE CXX)
  endif()
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${name} PUBLIC Tile::CRuntime)
endfunction()
