//===- NibbleOps.td - The ops that are left of i4 -------------------------===//

#ifndef TILE_DIALECT_TILEGPU_IR_NIBBLEOPS_TD
#define TILE_DIALECT_TILEGPU_IR_NIBBLEOPS_TD

include "tile/Dialect/TileGPU/IR/TileGPUDialect.td"

def TileGPU_BytesOp : TileGPU_Op<"bytes", [
    NoMemoryEffect, ViewLikeOpInterface, Tile_PackedViewOpInterface]> {
  let summary = "the bytes that hold a memref of i4";
  let description = [{
    It stands on the host, and halves the size along `axis`. A launch checks
    that this axis has stride 1 and an even size, and that each row along it
    starts on a byte.

    ```mlir
    %bytes = tile_gpu.bytes %w axis 1 : memref<?x64xi4> -> memref<?x32xi8>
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

def TileGPU_UnpackOp : TileGPU_Op<"unpack", [Pure]> {
  let summary = "the values of a tile's nibbles";
  let description = [{
    Each byte gives two elements along `dim`, the low nibble first. They are
    signed unless it `is_unsigned`, and are converted to the result's type.

    ```mlir
    %w = tile_gpu.unpack %bytes dim 1 : tensor<64x32xi8> -> tensor<64x64xf16>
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

#endif // TILE_DIALECT_TILEGPU_IR_NIBBLEOPS_TD
