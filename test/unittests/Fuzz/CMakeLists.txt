tile_add_unittest(TileSeedTests
  Parsers.cpp
  SeedTest.cpp
  LINK TileBenchmark TileSimulator)
set_source_files_properties(SeedTest.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILE_SEEDS=\"${CMAKE_CURRENT_SOURCE_DIR}/Inputs\"")

option(TILE_BUILD_FUZZER
  "Build tile-parser-fuzzer, with libFuzzer, ASan and UBSan (needs clang)" OFF)
if(NOT TILE_BUILD_FUZZER)
  return()
endif()

tile_add_executable(tile-parser-fuzzer bin Parsers.cpp
  LINK TileBenchmark TileSimulator)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr
  -fno-sanitize-recover=all)
target_compile_options(tile-parser-fuzzer PRIVATE
  ${sanitizers} -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(tile-parser-fuzzer PRIVATE ${sanitizers})

# Compiles the sources of `library` that match `pattern` again, instrumented. The
# linker then needs only the library's other objects.
function(tile_instrument library pattern)
  get_target_property(folder ${library} SOURCE_DIR)
  get_target_property(sources ${library} SOURCES)
  list(FILTER sources INCLUDE REGEX "^(${pattern})\\.cpp$")
  list(TRANSFORM sources PREPEND "${folder}/")
  target_sources(tile-parser-fuzzer PRIVATE ${sources})
  target_include_directories(tile-parser-fuzzer PRIVATE
    "$<TARGET_PROPERTY:${library},BINARY_DIR>")
endfunction()

tile_instrument(TileBenchmark "Csv|Workload")
tile_instrument(TileLanguage "Checker|Diagnostics|Imports|Lexer|Parser")
tile_instrument(TileLibrary "Keys|Request|(Attention|Conv|Gemm|Rowwise|Tcgen05).*")
tile_instrument(TileParameters ".*")
tile_instrument(TileRuntime "[^C].*")
tile_instrument(TileSimulator ".*")
