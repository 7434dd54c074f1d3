// A warp that only multiplies, like the producer's, repeats its part when a masked
// product makes its block start again.

// RUN: tile-fuzz %s --arch=sm_90,sm_100
// RUN: tile-fuzz %s --arch=sm_90,sm_100 -DLAST=1.0
$param LAST = "0x7F800000"
!t = memref<128x64xf16, #tile.shared>
!acc = tensor<128x128xf32>
func.func @epilogue(%a: memref<256x256xf16>, %b: memref<128x256xf16>, %c: memref<256x128xf32>, %x: memref<256x16xf32>, %y: memref<256x16xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  tile.grid (%i) to (128) step (128) warps 4 {
    %sa = tile.alloc : !t
    %sb = tile.alloc : !t
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %c256 step %c64 iter_args(%acc = %zero) -> !acc {
      tile.copy %a[%i, %p] to %sa : memref<256x256xf16> to !t
      tile.copy %b[%c0, %p] to %sb : memref<128x256xf16> to !t
      %n = tile.gemm %sa, %sb, %acc {transpose_b} : !t, !t, !acc
      scf.yield %n : !acc
    } {tile.stages = 2}
    tile.store %sum, %c[%i, %c0] : !acc, memref<256x128xf32>
    %v = tile.load %x[%i, %c0] : memref<256x16xf32> -> tensor<16x16xf32>
    %r = tile.iota dim 0 : tensor<16x16xi32>
    %k = tile.iota dim 1 : tensor<16x16xi32>
    %m = arith.cmpi sle, %k, %r : tensor<16x16xi32>
    %z = arith.constant dense<0.0> : tensor<16x16xf32>
    %last = arith.constant dense<15> : tensor<16x16xi32>
    %is_last = arith.cmpi eq, %r, %last : tensor<16x16xi32>
    %special = arith.constant dense<${LAST}> : tensor<16x16xf32>
    %w = arith.select %is_last, %special, %v : tensor<16x16xi1>, tensor<16x16xf32>
    %o = tile.gemm %v, %w, %z mask %m : tensor<16x16xf32>, tensor<16x16xf32>, tensor<16x16xf32>, tensor<16x16xi1>
    tile.store %o, %y[%i, %c0] : tensor<16x16xf32>, memref<256x16xf32>
  }
  return
}
