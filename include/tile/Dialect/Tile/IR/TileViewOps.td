//===- TileViewOps.td - Views that remap coordinates -------*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILEVIEWOPS_TD
#define TILE_DIALECT_TILE_IR_TILEVIEWOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"
include "tile/Dialect/Tile/IR/TileAttrs.td"

def Tile_ViewAttr : Tile_Attr<"View", "view"> {
  let summary = "the memory space of a `tile.view`";
}

def Tile_LocatedAttr : Tile_Attr<"Located", "located"> {
  let summary = "where each element of a tile lies in global memory";
  let description = [{
    Both maps take the tile's coordinates, and the symbols of `tile_gpu.locate`.
    `position` gives the coordinates in the memref. `guards` gives pairs of a
    value and its limit, and an element exists if each value is at least zero
    and below its limit. Only the first `cuts` guards can fail for part of a
    vector, which they end after as many elements as the value is below the
    limit. A symbol that divides is followed by its reciprocal, which is the
    largest unsigned number of `index_bits` divided by it.

    Quotients and guards are exact in `index_bits`, and offsets in
    `offset_bits`. Only with `is_signed` can a dividend be negative.
  }];
  let parameters = (ins "::mlir::AffineMapAttr":$position,
                        "::mlir::AffineMapAttr":$guards,
                        DefaultValuedParameter<"unsigned", "0">:$cuts,
                        "unsigned":$index_bits, "unsigned":$offset_bits,
                        DefaultValuedParameter<"bool", "false">:$is_signed);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_ViewOp : Tile_Op<"view", [
    Pure, AttrSizedOperandSegments, ViewLikeOpInterface,
    AllElementTypesMatch<["source", "result"]>]> {
  let summary = "global memory, seen through an index map";
  let description = [{
    The map takes the view's coordinates to those of `source`, which is a
    global memref or another view. It may multiply and divide by its `symbols`;
    a divisor must be positive. `sizes` are those that the result's type leaves
    dynamic, and must not be negative.

    `tile.copy`, `tile.load` and `tile.store` work through a view. An element
    is outside if it is outside the view, or if any map on the way takes it
    outside its source. What a tile stores to one element twice is undefined.

    ```mlir
    #windows = affine_map<(i, tap) -> (2 * i + tap - 1)>
    !windows = memref<4x3xf32, #tile.view>
    func.func @unfold(%x: memref<8xf32>, %y: memref<4x3xf32>) {
      %windows = tile.view %x map #windows : memref<8xf32> -> !windows
      tile.grid () to () step () {
        tile.copy %windows to %y : !windows to memref<4x3xf32>
      }
      return
    }
    ```
  }];
  let arguments = (ins Tile_MemRef:$source, Variadic<Index>:$sizes,
                       Variadic<Index>:$symbols, AffineMapAttr:$map);
  let results = (outs Tile_MemRef:$result);
  let assemblyFormat = [{
    $source (`sizes` `(` $sizes^ `)`)? `map` $map (`[` $symbols^ `]`)? attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
    ::llvm::SmallVector<::mlir::OpFoldResult> getMixedSizes();
  }];
}

#endif // TILE_DIALECT_TILE_IR_TILEVIEWOPS_TD
