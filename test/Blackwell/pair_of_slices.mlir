// One instruction serves both blocks of a pair, so they cannot differ in where
// they read A.
// RUN: tile-run %s --arch=sm_100 --device=sim --check --explain \
// RUN:   --arg integers --arg integers --arg integers 2>&1 | FileCheck %s
// CHECK: at the same places in their buffers
// CHECK: check passed

!b = memref<64x128xf16>
!c = memref<256x64xf32>
!sa = memref<256x64xf16, #tile.shared>
!va = memref<128x64xf16, strided<[64, 1], offset: ?>, #tile.shared>
!sb = memref<64x64xf16, #tile.shared>
func.func @sliced(%a: memref<256x128xf16>, %b: !b, %c: !c) {
  %c0 = arith.constant 0 : index
  %k = arith.constant 128 : index
  %step = arith.constant 64 : index
  tile.grid (%i) to (256) step (128) warps 4 {
    %sa = tile.alloc : !sa
    %sb = tile.alloc : !sb
    %z = arith.constant dense<0.0> : tensor<128x64xf32>
    %r = scf.for %p = %c0 to %k step %step iter_args(%acc = %z) -> tensor<128x64xf32> {
      tile.copy %a[%c0, %p] to %sa : memref<256x128xf16> to !sa
      tile.copy %b[%c0, %p] to %sb : !b to !sb
      %v = memref.subview %sa[%i, 0] [128, 64] [1, 1] : !sa to !va
      %n = tile.gemm %v, %sb, %acc {transpose_b} : !va, !sb, tensor<128x64xf32>
      scf.yield %n : tensor<128x64xf32>
    } {tile.stages = 2}
    tile.store %r, %c[%i, %c0] : tensor<128x64xf32>, !c
  }
  return
}
