tile_add_unittest(TileRunnerTests CheckTest.cpp LINK TileRunner)
