//===- tile-lsp-server.cpp - Serves tile IR to editors --------------------===//

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "tile/InitAll.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  tile::registerAllDialects(registry);
  return llvm::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
