tile_add_library(TileParameters
  ParameterExpression.cpp
  Parameters.cpp
  LINK Tile::MLIR)

tile_add_library(TileLanguage
  Builder/Accesses.cpp
  Builder/Arithmetic.cpp
  Builder/Builtins.cpp
  Builder/ControlFlow.cpp
  Builder/ControlFunctions.cpp
  Builder/Edges.cpp
  Builder/Emitter.cpp
  Builder/Expressions.cpp
  Builder/Grids.cpp
  Builder/IndexForms.cpp
  Builder/Kernels.cpp
  Builder/Literals.cpp
  Builder/MathFunctions.cpp
  Builder/MergedAxes.cpp
  Builder/Objects.cpp
  Builder/Places.cpp
  Builder/Products.cpp
  Builder/Reductions.cpp
  Builder/Settings.cpp
  Builder/Shapes.cpp
  Builder/Statements.cpp
  Builder/TileFunctions.cpp
  Builder/TileSizes.cpp
  Builder/Types.cpp
  Builder/UntypedTiles.cpp
  Checker.cpp
  Diagnostics.cpp
  Imports.cpp
  Language.cpp
  Lexer.cpp
  Parser.cpp
  Rephrase.cpp
  MLIR LINK TileParameters TileTransforms)
target_include_directories(TileLanguage PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
tile_embed_text(TileLanguage
  std/activations.tile std/random.tile std/softmax.tile std/topk.tile)
