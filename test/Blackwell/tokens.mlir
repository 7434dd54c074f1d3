// A loop carries the token of a product in tensor memory, while the operands
// are overwritten.
// DEFINE: %{run} = tile-run %s --arch=sm_100 --device=sim --check
// RUN: %{run} -DSTAGES=1
// RUN: %{run} -DSTAGES=3

// RUN: not %{run} -DYIELDS=1 2>&1 | FileCheck %s
// CHECK: tokens.mlir:{{.*}} error: {{.*}} yields nothing for a product in tensor memory
$param STAGES = 1
$param YIELDS = 0

!matrix = memref<128x320xbf16>
!tile = memref<128x64xbf16, #tile.shared>
!acc = memref<128x128xf32, #tile.tmem>

func.func @gram(%a: !matrix, %c: memref<128x128xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %k = arith.constant 320 : index
  tile.grid () to () step () {
    %head = tile.alloc : !tile
    %s = tile.alloc : !tile
    %acc = tile.alloc : !acc
    tile.copy %a[%c0, %c0] to %head : !matrix to !tile
    %first = tile.gemm_async %head, %head, %acc {transpose_b, clear} : !tile, !tile, !acc
    %last = scf.for %p = %c64 to %k step %c64 iter_args(%token = %first) -> !tile.token {
      tile.copy %a[%c0, %p] to %s : !matrix to !tile
      tile.wait %token : !tile.token
      %next = tile.gemm_async %s, %s, %acc {transpose_b} : !tile, !tile, !acc
      scf.yield %next : !tile.token
    } {tile.stages = ${STAGES}}
    $if YIELDS
    %sum = tile.wait %last : !tile.token -> tensor<128x128xf32>
    $else
    tile.wait %last : !tile.token
    $end
    tile.copy %acc to %c : !acc to memref<128x128xf32>
  }
  return
}
