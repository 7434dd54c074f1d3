//===- InitAll.cpp - Registers all of tile, from C++ and from C -----------===//

#include "tile/InitAll.h"

#include "mlir/CAPI/Registration.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "tile-c/Dialect.h"
#include "tile/Compiler/Pipeline.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "tile/Import/Linalg/Passes.h"

#include <mutex>

void tile::registerAllDialects(mlir::DialectRegistry &registry) {
  registerCompilerDialects(registry);
  registry.insert<mlir::linalg::LinalgDialect>();
}

void tile::registerAllPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerCompilerPasses();
    registerLinalgToTilePasses();
  });
}

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Tile, tile, tile::TileDialect)

void tileRegisterAllDialects(MlirDialectRegistry registry) {
  tile::registerAllDialects(*unwrap(registry));
}

void tileRegisterAllPasses() { tile::registerAllPasses(); }
