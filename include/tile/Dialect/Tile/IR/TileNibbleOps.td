//===- TileNibbleOps.td - The ops that are left of i4 ------*- tablegen -*-===//

#ifndef TILE_DIALECT_TILE_IR_TILENIBBLEOPS_TD
#define TILE_DIALECT_TILE_IR_TILENIBBLEOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"
include "tile/Dialect/Tile/IR/TileAttrs.td"

def Tile_BytesOp : Tile_Op<"bytes", [NoMemoryEffect, ViewLikeOpInterface]> {
  let summary = "the bytes that hold a memref of i4";
  let description = [{
    It stands on the host, and halves the size along `axis`. A launch checks
    that this axis has stride 1 and an even size, and that each row along it
    starts on a byte.

    ```mlir
    %bytes = tile.bytes %w axis 1 : memref<?x64xi4> -> memref<?x32xi8>
    ```
  }];
  let arguments = (ins StridedMemRefOf<[I<4>]>:$source, I32Attr:$axis);
  let results = (outs StridedMemRefOf<[I8]>:$result);
  let assemblyFormat = [{
    $source `axis` $axis attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

def Tile_UnpackOp : Tile_Op<"unpack", [Pure]> {
  let summary = "the values of a tile's nibbles";
  let description = [{
    Each byte gives two elements along `dim`, the low nibble first. They are
    signed unless it `is_unsigned`, and are converted to the result's type.

    ```mlir
    %w = tile.unpack %bytes dim 1 : tensor<64x32xi8> -> tensor<64x64xf16>
    ```
  }];
  let arguments = (ins StaticShapeTensorOf<[I8]>:$source, I32Attr:$dim,
                       UnitAttr:$is_unsigned);
  let results = (outs Tile_Tensor:$result);
  let assemblyFormat = [{
    $source `dim` $dim attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

#endif // TILE_DIALECT_TILE_IR_TILENIBBLEOPS_TD
