//===- Passes.td - The rewrites that need no target -----------------------===//

#ifndef TILE_DIALECT_TILE_TRANSFORMS_PASSES_TD
#define TILE_DIALECT_TILE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Tile_Pass<string flag> : PassBase<flag, "::tile::PhasePass"> {
  let dependentDialects = ["::tile::TileDialect"];
}

def CheckProgramPass : Tile_Pass<"tile-check-program"> {
  let summary = "Sets the target, and refuses what cannot be compiled";
  let description = [{
    Checks what no single op's verifier can. Ops and attributes must be those
    of the language, and not ones that only passes write. Once it has inlined
    the helpers, it checks which ops and types may stand on the host and which
    in a grid, and that buffers stay within their regions.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "\"sm_90\"", "The target">
  ];
}

def NormalizePass : Tile_Pass<"tile-normalize"> {
  let summary = "Rewrites a program into fewer forms";
  let description = [{
    Tiles that the host defines move into the grids that use them. Scalar loads
    and stores become those of tiles of rank 0, splits become slices, and
    `tile.gather_copy` a gather and a store. `tile.gemm_async` becomes
    `tile.gemm`, and its token the result: `--tile-schedule-products` later lets
    every product run until it is needed, which is never before its wait.
  }];
}

def FoldExponentsPass : Tile_Pass<"tile-fold-exponents"> {
  let summary = "Leaves one instruction before each exponential of a softmax";
  let description = [{
    Applies to `math.exp` with `fastmath<afn, contract>` of a tile less the
    maxima of its rows. The maxima are taken before a constant factor, which
    joins log2(e) in one `math.fma`. Infinities keep their meaning, and no
    score is too large.
  }];
}

def RaiseAccessesPass : Tile_Pass<"tile-raise-accesses"> {
  let summary = "Turns index tiles that only count into windows and views";
  let description = [{
    Applies to gathers, scatters and atomics whose rows are sums of multiples of
    `tile.iota` that cannot wrap. A mask that keeps the start of each coordinate
    becomes the size of a subview, or of the view.
  }];
}

def EnforceRulesPass : Tile_Pass<"tile-enforce-rules"> {
  let summary = "Checks steps, divisors and views that no fact proves right";
  let description = [{
    Where the host knows the values, and whether the op runs, it gets a
    `cf.assert` that names them. Elsewhere the op is given its meaning for any
    value: a loop makes no trip, and a view holds nothing. Later passes may
    assume that steps and divisors are positive, and that subviews fit.
  }];
  let dependentDialects = ["::tile::TileDialect",
                           "::mlir::cf::ControlFlowDialect"];
}

def FoldViewsPass : Tile_Pass<"tile-fold-views"> {
  let summary = "Turns accesses through views into plain ones, where it can";
  let description = [{
    A tile of a view is often just a window of the memref behind it, once axes
    that are contiguous count as one. Such an access needs no index map, and
    can use every instruction that a plain one can.
  }];
}

#endif // TILE_DIALECT_TILE_TRANSFORMS_PASSES_TD
