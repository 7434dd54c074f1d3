// A sum that one product starts and the next one continues, an iteration later.
// RUN: tile-run %s --device=sim --check --arch=sm_90

!g = memref<256x256xf16>
!o = memref<256x128xf32>
!acc = tensor<64x128xf32>
!at = tensor<64x64xf16>
!bt = tensor<128x64xf16>
!as = memref<64x64xf16, #tile.shared>
func.func @f(%a: !g, %b: !g, %y: !o) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c192 = arith.constant 192 : index
  tile.grid (%i) to (256) step (64) warps 4 {
    %zero = arith.constant dense<0.0> : !acc
    %ones = arith.constant dense<1.0> : !at
    %buf = tile.alloc : !as
    tile.store %ones, %buf : !at, !as
    %r, %sum = scf.for %p = %c0 to %c192 step %c64 iter_args(%prev = %zero, %o = %zero) -> (!acc, !acc) {
      %x = tile.load %a[%i, %p] : !g -> !at
      %x2 = arith.addf %x, %x : !at
      %w = tile.load %b[%c0, %p] : !g -> !bt
      %s = tile.gemm %x2, %w, %zero {transpose_b} : !at, !bt, !acc
      %t = tile.gemm %buf, %w, %s {transpose_b, tile.delay = 1} : !as, !bt, !acc
      %n = arith.addf %o, %prev : !acc
      scf.yield %t, %n : !acc, !acc
    } {tile.stages = 2}
    %z = arith.subf %r, %sum : !acc
    tile.store %z, %y[%i, %c0] : !acc, !o
  }
  return
}
