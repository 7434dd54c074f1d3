//===- Passes.td - The import of linalg --------------------*- tablegen -*-===//

#ifndef TILE_IMPORT_LINALG_PASSES_TD
#define TILE_IMPORT_LINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToTilePass
    : Pass<"convert-linalg-to-tile", "::mlir::ModuleOp"> {
  let summary = "Replaces linalg ops by the library's kernels";
  let description = [{
    Products, convolutions and softmax become the library's kernels. The
    elementwise op that sets their output first, and those that follow over the
    same elements, run in the kernel's registers before it stores. Other
    elementwise ops get a grid of their own. Any op that is left is an error.

    Functions on tensors are bufferized first, and their results become
    arguments after the others.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "\"sm_90\"",
           "The target that tile sizes are chosen for">
  ];
}

#endif // TILE_IMPORT_LINALG_PASSES_TD
