// One operand's rows come out of a table that is read in the loop.

// DEFINE: %{arch} = sm_90
// DEFINE: %{check} = tile-run %s --device=sim --check --arch=%{arch} --explain

// RUN: %{check} 2>&1 | FileCheck %s --check-prefix=PRODUCER -DTHREADS=128
// RUN: %{check} -DTRIPS=1 && %{check} -DTRIPS=0
// RUN: tile-opt %s --tile-lower-to-nvvm --mlir-print-ir-after=tile-specialize-warps \
// RUN:   -o %t 2>&1 | FileCheck %s

// PRODUCER-DAG: the producer gathers it into a slot, on [[THREADS]] threads
// PRODUCER-DAG: load starts an iteration early

// The consumers only multiply.
// CHECK: tile_gpu.channel {{.*}}copy_warps = 4
// CHECK: tile_gpu.roles
// CHECK-NOT: tile.gather
// CHECK: tile_gpu.receive
// CHECK-NEXT: tile_gpu.proxy_fence
// CHECK-NOT: tile.gather
// CHECK: tile_gpu.on_warps 8 count 4
// CHECK: tile_gpu.acquire
// CHECK: tile_gpu.tma_load
// CHECK: tile.gather_copy
// CHECK: tile_gpu.signal_copies

// Both rings give up the same number of slots.
// RUN: %{check} -DSTAGES=12 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: 12 stages do not fit in shared memory: all buffers share 232448 bytes, which leaves this ring 8

// REDEFINE: %{arch} = sm_100
// RUN: %{check} 2>&1 | FileCheck %s --check-prefix=PRODUCER -DTHREADS=64
// REDEFINE: %{arch} = sm_120
// RUN: %{check} 2>&1 | FileCheck %s --check-prefix=PRODUCER -DTHREADS=128

// REDEFINE: %{arch} = sm_80
// RUN: %{check} 2>&1 | FileCheck %s --check-prefix=LOOP
// RUN: %{check} -DTRIPS=1 && %{check} -DTRIPS=2 && %{check} -DTRIPS=0
// LOOP-NOT: not pipelined
// LOOP: load starts an iteration early
// LOOP-NOT: not pipelined
// LOOP: loop is pipelined in 3 stages

$param TRIPS = 10
$param STAGES = 3
!x = memref<128x64xf16>
!w = memref<64x640xf16>
!x_tile = memref<128x64xf16, #tile.shared>
!w_tile = memref<64x64xf16, #tile.shared>
!rows = tensor<128xi32>
!acc = tensor<128x64xf32>

func.func @gathered(%x: !x, %table: memref<10x8xi32>, %w: !w, %y: memref<128x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %trips = arith.constant ${TRIPS} : index
  tile.grid () to () step () warps 8 {
    %sx = tile.alloc : !x_tile
    %sw = tile.alloc : !w_tile
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %i = %c0 to %trips step %c1 iter_args(%acc = %zero) -> (!acc) {
      %places = tile.iota dim 0 : !rows
      %sixteen = arith.constant dense<16> : !rows
      %pages = arith.divui %places, %sixteen : !rows
      %shifts = tile.gather %table[%i, %c0] rows %pages : memref<10x8xi32>, !rows -> !rows
      %rows = arith.addi %places, %shifts : !rows
      tile.gather_copy %x rows %rows to %sx : !x, !rows to !x_tile
      %p = arith.muli %i, %c64 : index
      tile.copy %w[%c0, %p] to %sw : !w to !w_tile
      %next = tile.gemm %sx, %sw, %acc {transpose_b} : !x_tile, !w_tile, !acc
      scf.yield %next : !acc
    } {tile.stages = ${STAGES}}
    tile.store %sum, %y : !acc, memref<128x64xf32>
  }
  return
}
