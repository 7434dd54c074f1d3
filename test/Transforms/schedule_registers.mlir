// A running product owns its A and its accumulator, whatever the loop does to them.
// DEFINE: %{check} = tile-run %s --arch=sm_90 --device=sim --check --explain \
// DEFINE:   --arg integers --arg integers --arg integers
// RUN: %{check} -DSUM=acc -DKEPT=other 2>&1 | FileCheck %s
// RUN: %{check} -DSUM=s -DKEPT=s 2>&1 | FileCheck %s
// RUN: %{check} -DSUM=other -DKEPT=acc 2>&1 | FileCheck %s
// CHECK: each iteration runs {{.*}}previous product
// CHECK: check passed

$param SUM = acc
$param KEPT = other
!rows = memref<128x32xf16>
!q_tile = memref<64x32xf16, #tile.shared>
!k_tile = memref<32x32xf16, #tile.shared>
!acc = tensor<64x32xf32>
!h = tensor<64x32xf16>
func.func @f(%q: !rows {tile.align = 16}, %k: !rows {tile.align = 16}, %v: !rows {tile.align = 16}, %o: memref<128x32xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %n = arith.constant 128 : index
  tile.grid (%i) to (128) step (64) warps 4 {
    %sq = tile.alloc : !q_tile
    %sk = tile.alloc : !k_tile
    %sv = tile.alloc : !k_tile
    tile.copy %q[%i, %c0] to %sq : !rows to !q_tile
    tile.copy %v[%c0, %c0] to %sv : !rows to !k_tile
    %zero = arith.constant dense<0.0> : !acc
    %r:2 = scf.for %j = %c0 to %n step %c32 iter_args(%acc = %zero, %other = %zero) -> (!acc, !acc) {
      tile.copy %k[%j, %c0] to %sk : !rows to !k_tile
      %s = tile.gemm %sq, %sk, %zero {transpose_b} : !q_tile, !k_tile, !acc
      %relu = arith.maximumf %s, %zero : !acc
      %p = arith.truncf %relu : !acc to !h
      %next = tile.gemm %p, %sv, %${SUM} : !h, !k_tile, !acc
      scf.yield %next, %${KEPT} : !acc, !acc
    } {tile.stages = 2}
    %t = arith.addf %r#0, %r#1 : !acc
    tile.store %t, %o[%i, %c0] : !acc, memref<128x32xf32>
  }
  return
}
