add_subdirectory(Dialect/Tile/IR)
add_subdirectory(Layout)
add_subdirectory(Target)
add_subdirectory(Compiler)
