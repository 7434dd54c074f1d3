tile_add_library(TileToolCommon Progress.cpp Tool.cpp LINK TileCompiler)
target_include_directories(TileToolCommon PUBLIC "${PROJECT_SOURCE_DIR}/tools")
target_compile_definitions(TileToolCommon PRIVATE
  TILE_VERSION="${PROJECT_VERSION}")
