tile_add_library(TileRunner
  ArgumentParser.cpp
  Arrays.cpp
  Check.cpp
  Noise.cpp
  Run.cpp
  MLIR LINK TileCompiler TileReference)
