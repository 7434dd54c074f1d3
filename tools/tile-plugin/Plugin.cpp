//===- Plugin.cpp - tile's dialect and passes, for a stock mlir-opt -------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "tile/InitAll.h"

/// Loading it as a dialect plugin gives the passes as well.
extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tile", TILE_VERSION,
          [](mlir::DialectRegistry *registry) {
            tile::registerAllDialects(*registry);
            tile::registerAllPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tile", TILE_VERSION,
          tile::registerAllPasses};
}
