tile_add_unittest(TargetTests TargetTest.cpp LINK TileTarget)
target_compile_definitions(TargetTests PRIVATE
  TILE_TEST_DATA="${TILE_TEST_DATA}")
