tile_add_unittest(TileCTests CompileTest.cpp HostTest.cpp LaunchTest.cpp
  LINK TileC Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(TileCTests TileStandInDriver)
target_include_directories(TileCTests PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_compile_definitions(TileCTests PRIVATE
  STAND_IN_DRIVER="$<TARGET_FILE:TileStandInDriver>")

tile_add_unittest(TileCStaticTests DialectTest.cpp IsolationTest.cpp
  LINK TileCCompilerObjects TileCRuntimeObjects TileRegistration)
target_include_directories(TileCStaticTests PRIVATE "${PROJECT_SOURCE_DIR}/lib")
