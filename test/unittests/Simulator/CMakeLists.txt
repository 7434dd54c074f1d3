tile_add_unittest(SimulatorTests
  BlackwellTest.cpp
  CheckTest.cpp
  CompiledPtxTest.cpp
  ForeignPtxTest.cpp
  GoldenTest.cpp
  GpuTest.cpp
  Harness.cpp
  HopperTest.cpp
  InstructionTest.cpp
  TensorCopyTest.cpp
  LINK TileRunner TileSimulator)
target_include_directories(SimulatorTests PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_compile_definitions(SimulatorTests PRIVATE
  TILE_EXAMPLES="${PROJECT_SOURCE_DIR}/examples"
  TILE_TEST_DATA="${TILE_TEST_DATA}")
# The time goes into the simulator, and -O0 builds faster.
target_compile_options(SimulatorTests PRIVATE -O0)
