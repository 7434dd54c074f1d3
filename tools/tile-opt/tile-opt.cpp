//===- tile-opt.cpp - Runs passes on tile programs ------------------------===//

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tile/Compiler/Pipeline.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  tile::registerCompilerDialects(registry);
  tile::registerCompilerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "tile optimizer\n", registry));
}
