// RUN: tile-run %s --device=sim --check --arch=sm_90 --explain 2>&1 | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_90 --explain -DROWS=416 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FULL

// A pinned store is both the first and the last use of a producer's buffer.
// CHECK: store uses TMA
// CHECK: a producer warp loads ahead

// The program's own buffers leave no room to stage its result.
// FULL: store cannot use TMA: {{.*}} shared memory

$param ROWS = 64
!in = memref<64x128xf16>
!buffer = memref<64x64xf16, #tile.shared>
!large = memref<${ROWS}x128xf32, #tile.shared>
!acc = tensor<64x64xf32>
func.func @echo(%a: !in, %before: !in, %after: !in, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %large = tile.alloc : !large
    %ones = arith.constant dense<1.0> : !acc
    tile.store %ones, %large : !acc, !large
    %sum = scf.for %p = %c0 to %c128 step %c64 iter_args(%acc = %ones) -> !acc {
      tile.copy %a[%c0, %p] to %s : !in to !buffer
      tile.copy %s to %before[%c0, %p] via tma : !buffer to !in
      %next = tile.gemm %s, %s, %acc : !buffer, !buffer, !acc
      tile.copy %s to %after[%c0, %p] via tma : !buffer to !in
      scf.yield %next : !acc
    } {tile.stages = 2}
    %kept = tile.load %large : !large -> !acc
    %result = arith.addf %sum, %kept : !acc
    tile.store %result, %c : !acc, memref<64x64xf32>
  }
  return
}
