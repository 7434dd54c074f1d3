tile_add_unittest(TileCompilerTests
  FrontendTest.cpp
  HostArithmeticTest.cpp
  LaunchTest.cpp
  MLIR LINK TileCompiler)
target_include_directories(TileCompilerTests PRIVATE "${PROJECT_SOURCE_DIR}/lib")

tile_add_unittest(TileViewTests ViewTest.cpp LINK TileRunner TileSimulator)
