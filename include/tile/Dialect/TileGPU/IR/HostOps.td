//===- HostOps.td - What the host does for a compiled program -------------===//

#ifndef TILE_DIALECT_TILEGPU_IR_HOSTOPS_TD
#define TILE_DIALECT_TILEGPU_IR_HOSTOPS_TD

include "tile/Dialect/TileGPU/IR/TileGPUDialect.td"

def TileGPU_CallKernelOp : TileGPU_Op<"call_kernel"> {
  let summary = "launches an outlined kernel";
  let description = [{
    Launches `blocks` blocks along x, or nothing if that is not positive. Every
    kernel copes with fewer blocks than it asks for, where that can matter: the
    count is lowered to the hardware's limit, and for a `persistent` kernel to
    what the device runs at once, in whole clusters.

    A memref is passed as the address of its first element, then each size that
    its type leaves dynamic, then each such stride in elements, all in 64 bits.
    So is an `index`. An `i1` takes a byte, and a tensor map 128.

    ```mlir
    tile_gpu.call_kernel @kernels::@fill blocks %n (%y : memref<?xf32>)
      {threads = 128, shared_bytes = 0}
    ```
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Index:$blocks,
                       Variadic<AnyType>:$arguments,
                       I64Attr:$threads, I64Attr:$shared_bytes,
                       DefaultValuedAttr<I64Attr, "1">:$cluster_size,
                       UnitAttr:$persistent, UnitAttr:$starts_early);
  let assemblyFormat = [{
    $kernel `blocks` $blocks (` ` `(` $arguments^ `:` type($arguments) `)`)?
    attr-dict
  }];
}

def TileGPU_MultiprocessorsOp : TileGPU_Op<"multiprocessors", [Pure]> {
  let summary = "the number of multiprocessors of the launch's device";
  let description = [{
    ```mlir
    %count = tile_gpu.multiprocessors
    ```
  }];
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def TileGPU_ShareLoopOp : TileGPU_Op<"share_loop"> {
  let summary = "chooses at launch how blocks share the loops of a grid";
  let description = [{
    Of `tiles` loops with `trips` each, the last `shared` are laid end to end
    and cut into `ranges`, or both are zero. `costs` and `scope` are the
    arguments of the runtime's `chooseSharing`.

    The last two results only mark grids, as the bound of their first index,
    and distributing the grids gives that index its values. A grid over
    `segments` runs each whole tile, and each part of a range that lies in one
    tile. One over `joins` runs each shared tile.

    ```mlir
    %shared, %ranges, %segments, %joins = tile_gpu.share_loop %n, %n, %n
      costs [600000, 0, 900000, 2000000, 90000, 40000, 2000000] scope 3
    ```
  }];
  let arguments = (ins Index:$tiles, Index:$trips, Index:$resident_blocks,
      ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<7>]>:$costs,
      ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<3>]>:$scope);
  let results = (outs Index:$shared, Index:$ranges, Index:$segments,
                      Index:$joins);
  let assemblyFormat = [{
    $tiles `,` $trips `,` $resident_blocks `costs` $costs `scope` $scope
    attr-dict
  }];
}

def TileGPU_TensorMapOp : TileGPU_Op<"tensor_map", [
    NoMemoryEffect, ViewLikeOpInterface]> {
  let summary = "describes a global memref to TMA";
  let description = [{
    `axes` lists all the memref's axes, starting with the one of stride 1, and
    `box` how many elements of each one instruction moves. `swizzle` is in
    bytes, or 0, and moves 32 bytes at a time with `wide_atoms`. A map that is
    `written` is the target of stores, and one that `adds` of sums.

    ```mlir
    %map = tile_gpu.tensor_map %a axes [1, 0] box [64, 128] swizzle 128
      : memref<?x?xf16>
    ```
  }];
  let arguments = (ins Tile_MemRef:$memref, DenseI64ArrayAttr:$axes,
                       DenseI64ArrayAttr:$box, I64Attr:$swizzle,
                       UnitAttr:$written, UnitAttr:$wide_atoms, UnitAttr:$adds);
  let results = (outs TileGPU_TensorMapType:$result);
  let assemblyFormat = [{
    $memref `axes` $axes `box` $box `swizzle` $swizzle attr-dict
    `:` type($memref)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getMemref(); }
  }];
}

def TileGPU_Im2colMapOp : TileGPU_Op<"im2col_map", [
    NoMemoryEffect, ViewLikeOpInterface]> {
  let summary = "describes an image to TMA, for loads in im2col mode";
  let description = [{
    `axes` lists the memref's channels, its spatial axes from the innermost,
    and its batch. Along a spatial axis of size `n`, a load walks in `steps`
    from `lower` to `n - 1 + upper`. `box` is its channels and its pixels.

    ```mlir
    %map = tile_gpu.im2col_map %x axes [3, 2, 1, 0] lower [-1, -1] upper [%u, %u]
      steps [1, 1] box [64, 128] swizzle 128 : memref<8x56x56x64xf16>
    ```
  }];
  let arguments = (ins Tile_MemRef:$memref, DenseI64ArrayAttr:$axes,
                       DenseI64ArrayAttr:$lower, Variadic<Index>:$upper,
                       DenseI64ArrayAttr:$steps, DenseI64ArrayAttr:$box,
                       I64Attr:$swizzle);
  let results = (outs TileGPU_TensorMapType:$result);
  let assemblyFormat = [{
    $memref `axes` $axes `lower` $lower `upper` ` ` `[` $upper `]` `steps` $steps
    `box` $box `swizzle` $swizzle attr-dict `:` type($memref)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getMemref(); }
  }];
}

#endif // TILE_DIALECT_TILEGPU_IR_HOSTOPS_TD
