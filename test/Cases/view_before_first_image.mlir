// A tile whose first rows lie before the first image cannot be one walk of TMA.
// RUN: tile-run %s --arch=sm_90 --device=sim --check --explain 2>&1 | FileCheck %s
// CHECK: copy cannot use TMA: the rows do not count through the images from the first
// CHECK: check passed

!x = memref<2x8x8x64xf16>
!v = memref<128x192xf16, #tile.view>
!s = memref<64x64xf16, #tile.shared>
!a = tensor<64x64xf32>
func.func @f(%x: !x, %w: memref<64x192xf16>, %y: memref<128x64xf32>) {
  %v = tile.view %x map affine_map<(p, k) -> (p floordiv 64, p floordiv 8 mod 8, p mod 8 + k floordiv 64 - 1, k mod 64)> : !x -> !v
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c192 = arith.constant 192 : index
  %z = arith.constant dense<0.0> : !a
  tile.grid (%i) to (128) step (64) warps 4 {
    %s = tile.alloc : !s
    %t = tile.alloc : !s
    %r = arith.subi %i, %c1 : index
    %sum = scf.for %k = %c0 to %c192 step %c64 iter_args(%acc = %z) -> (!a) {
      tile.copy %v[%r, %k] to %s : !v to !s
      tile.copy %w[%c0, %k] to %t : memref<64x192xf16> to !s
      %n = tile.gemm %s, %t, %acc {transpose_b} : !s, !s, !a
      scf.yield %n : !a
    } {tile.stages = 3}
    tile.store %sum, %y[%i, %c0] : !a, memref<128x64xf32>
  }
  return
}
