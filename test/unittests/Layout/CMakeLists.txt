tile_add_unittest(LayoutTests AlgebraTest.cpp SharedTest.cpp LINK TileLayout)
