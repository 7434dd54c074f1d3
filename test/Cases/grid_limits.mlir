// RUN: tile-fuzz %s --arch=sm_80

// The batch exceeds what a launch's second and third dimensions allow. Only the
// first row of each product is kept, which keeps the test small.
!operand = tensor<16x16xf16>
!acc = tensor<16x16xf32>
func.func @batched(%a: memref<65539x1x16xf16>, %b: memref<16x16xf16>,
                   %c: memref<65539x1x16xf32>) {
  tile.grid (%i, %batch, %j) to (16, 65539, 16) step (16, 1, 16) warps 1 {
    %x = tile.load %a[%batch, %i, %j] : memref<65539x1x16xf16> -> !operand
    %y = tile.load %b : memref<16x16xf16> -> !operand
    %zero = arith.constant dense<0.0> : !acc
    %z = tile.gemm %x, %y, %zero : !operand, !operand, !acc
    tile.store %z, %c[%batch, %i, %j] : !acc, memref<65539x1x16xf32>
  }
  return
}
