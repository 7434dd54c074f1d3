tile_add_unittest(TileLanguageTests
  CandidatesTest.cpp
  FeaturesTest.cpp
  Harness.cpp
  KernelsTest.cpp
  StandardLibraryTest.cpp
  TuningTest.cpp
  LINK TileRunner TileSimulator)
set_source_files_properties(Harness.cpp PROPERTIES
  COMPILE_DEFINITIONS "TILE_EXAMPLES=\"${PROJECT_SOURCE_DIR}/examples\"")
