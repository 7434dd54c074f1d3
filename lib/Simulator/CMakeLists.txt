tile_add_library(TileSimulator
  Access.cpp
  Counters.cpp
  Decoder.cpp
  GlobalMemory.cpp
  Instructions/AsyncCopy.cpp
  Instructions/Barrier.cpp
  Instructions/BulkCopy.cpp
  Instructions/Collective.cpp
  Instructions/Combine.cpp
  Instructions/Control.cpp
  Instructions/Float.cpp
  Instructions/Integer.cpp
  Instructions/Matrix.cpp
  Instructions/Mbarrier.cpp
  Instructions/Memory.cpp
  Instructions/Mma.cpp
  Instructions/Move.cpp
  Instructions/Print.cpp
  Instructions/TensorMemory.cpp
  Instructions/TensorProduct.cpp
  Instructions/Wgmma.cpp
  Launch.cpp
  Layouts.cpp
  Lexer.cpp
  Numeric.cpp
  Ordering.cpp
  Parser.cpp
  Program.cpp
  Shadow.cpp
  Simulator.cpp
  SpecialRegisters.cpp
  Team.cpp
  TensorMaps.cpp
  Warp.cpp
  LINK Threads::Threads)

# Results must not depend on whether the host fuses a multiply with an add.
target_compile_options(TileSimulator PRIVATE -ffp-contract=off
  $<$<NOT:$<CONFIG:Debug>>:-O2>)
