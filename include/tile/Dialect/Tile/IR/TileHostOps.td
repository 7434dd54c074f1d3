//===- TileHostOps.td - What the host does for a compiled program ---------===//

#ifndef TILE_DIALECT_TILE_IR_TILEHOSTOPS_TD
#define TILE_DIALECT_TILE_IR_TILEHOSTOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/Tile/IR/TileAttrs.td"

def Tile_CallKernelOp : Tile_Op<"call_kernel"> {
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
    tile.call_kernel @kernels::@fill blocks %n (%y : memref<?xf32>)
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

def Tile_TensorMapOp : Tile_Op<"tensor_map", [NoMemoryEffect]> {
  let summary = "describes a global memref to TMA";
  let description = [{
    `axes` lists all the memref's axes, starting with the one of stride 1, and
    `box` how many elements of each one instruction moves. `swizzle` is in
    bytes, or 0, and moves 32 bytes at a time with `wide_atoms`. A map that is
    `written` is the target of stores.

    ```mlir
    %map = tile.tensor_map %a axes [1, 0] box [64, 128] swizzle 128
      : memref<?x?xf16>
    ```
  }];
  let arguments = (ins Tile_MemRef:$memref, DenseI64ArrayAttr:$axes,
                       DenseI64ArrayAttr:$box, I64Attr:$swizzle,
                       UnitAttr:$written, UnitAttr:$wide_atoms);
  let results = (outs Tile_TensorMapType:$result);
  let assemblyFormat = [{
    $memref `axes` $axes `box` $box `swizzle` $swizzle attr-dict
    `:` type($memref)
  }];
}

#endif // TILE_DIALECT_TILE_IR_TILEHOSTOPS_TD
