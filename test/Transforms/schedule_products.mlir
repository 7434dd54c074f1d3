// DEFINE: %{opt} = tile-opt %s --tile-check-program %{barriers}
// DEFINE: %{check} = tile-run %s --device=sim --arch=sm_90 --resident-blocks=2 --check \
// DEFINE:   --explain --arg integers:640x32 --arg integers:640x32 \
// DEFINE:   --arg integers:640x32 --arg zeros:640x32
// RUN: %{opt} | FileCheck %s

// Any trip count is right, also if it differs among a block's tiles.
// RUN: %{check} --arg 0
// RUN: %{check} --arg 32
// RUN: %{check} --arg 100 2>&1 | FileCheck %s --check-prefix=DELAYED
// DELAYED: each iteration runs {{.*}}previous product
// DELAYED: check passed
// RUN: %{check} --arg -100 -DUNEVEN=1 2>&1 | FileCheck %s --check-prefix=UNEVEN
// UNEVEN: tiles differ in length, and are dealt out evenly
// UNEVEN: check passed

// The two products may share a buffer.
// RUN: %{check} --arg 100 -DB=sk 2>&1 | FileCheck %s --check-prefix=DELAYED

$param B = sv
$param UNEVEN = 0
!rows = memref<640x32xf16>
!q_tile = memref<128x32xf16, #tile.shared>
!k_tile = memref<32x32xf16, #tile.shared>
!acc = tensor<128x32xf32>

// CHECK:      tile_gpu.pass_turn groups 2 {outermost}
// CHECK:      scf.if
// CHECK:        tile.gemm
// CHECK:        tile_gpu.await_gemms pending 0
// CHECK:        scf.for
// CHECK:          tile_gpu.take_turn groups 2
// CHECK-NEXT:     %[[LATE:.*]] = tile.gemm
// CHECK-NOT:      tile_gpu.await_gemms
// CHECK:          %[[EARLY:.*]] = tile.gemm {{.*}}transpose_b
// CHECK-NEXT:     tile_gpu.pass_turn groups 2
// CHECK:          tile_gpu.await_gemms pending 1 for %[[LATE]]
// CHECK:          arith.negf
// CHECK:          tile_gpu.await_gemms pending 0 for %[[EARLY]]
// CHECK:          arith.maximumf
// CHECK:          arith.truncf
// CHECK:          scf.yield
// CHECK:        tile.gemm
// CHECK:      tile_gpu.take_turn groups 2 {outermost}
func.func @two_products(%q: !rows {tile.align = 16}, %k: !rows {tile.align = 16},
                        %v: !rows {tile.align = 16}, %o: memref<640x32xf32>,
                        %n: index {tile.at_most = 1024}) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  tile.grid (%i) to (640) step (128) warps 8 {
    %sq = tile.alloc : !q_tile
    %sk = tile.alloc : !k_tile
    %sv = tile.alloc : !k_tile
    tile.copy %q[%i, %c0] to %sq : !rows to !q_tile
    %zero = arith.constant dense<0.0> : !acc
    %one = arith.constant dense<1.0> : !acc
    %end = arith.addi %n, ${UNEVEN ? "%i" : "%c0"} : index
    %sum = scf.for %j = %c0 to %end step %c32 iter_args(%acc = %one) -> (!acc) {
      tile.copy %k[%j, %c0] to %sk : !rows to !k_tile
      $if B == "sv"
      tile.copy %v[%j, %c0] to %sv : !rows to !k_tile
      $end
      %s = tile.gemm %sq, %sk, %zero {transpose_b} : !q_tile, !k_tile, !acc
      %negated = arith.negf %acc : !acc
      %positive = arith.maximumf %s, %zero : !acc
      %p = arith.truncf %positive : !acc to tensor<128x32xf16>
      %next = tile.gemm %p, %${B}, %negated : tensor<128x32xf16>, !k_tile, !acc
      scf.yield %next : !acc
    } {tile.stages = 2}
    tile.store %sum, %o[%i, %c0] : !acc, memref<640x32xf32>
  }
  return
}
