// A vector and a scalar scale each product, and come with its operands.

// DEFINE: %{arch} = sm_90
// DEFINE: %{check} = tile-run %s --device=sim --check --arch=%{arch} --explain

// More trips than slots, with a ragged vector; then one trip, and none.
// RUN: %{check} 2>&1 | FileCheck %s --check-prefixes=RING,PRODUCER
// RUN: %{check} -DTRIPS=1 && %{check} -DTRIPS=0
// RUN: tile-compile %s --emit=ptx | FileCheck %s --check-prefix=PTX
// RUN: %{check} 2>&1 | grep "load cannot use TMA: its buffer is laid out for the threads"

// RING-COUNT-2: load is prefetched through shared memory
// PRODUCER-COUNT-2: the producer copies it into a slot, on 32 threads
// PRODUCER-NOT: is pipelined
// PTX: cp.async.mbarrier.arrive.noinc

// cp.async cannot move single halves, nor fill with anything but zeros.
// RUN: %{check} -DSCALE=f16 -DM=61 2>&1 | FileCheck %s --check-prefixes=NARROW,EARLY
// RUN: %{check} -DSCALE=f16 -DM=61 -DTRIPS=0
// RUN: %{check} -DFILL=1 2>&1 | FileCheck %s --check-prefixes=FILL,EARLY

// NARROW: load does not join a ring: cp.async copies 4, 8 or 16 bytes, but this load allows only 2
// FILL: load does not join a ring: cp.async can fill only with zeros
// EARLY: load starts an iteration early

// A scaled sum is split only on request, since that regroups its additions.
// RUN: %{check} -DSPLIT=3 2>&1 | FileCheck %s --check-prefix=SPLIT
// RUN: tile-compile %s -DSPLIT=0 -DTRIPS=64 --explain -o %t 2>&1 | FileCheck %s --check-prefix=WHOLE

// SPLIT: the sum is split into 3 parts
// WHOLE: not split: it would regroup additions, which takes tile.split or fastmath<reassoc>

// REDEFINE: %{arch} = sm_100
// RUN: %{check} 2>&1 | FileCheck %s --check-prefixes=RING,PRODUCER
// REDEFINE: %{arch} = sm_80
// RUN: %{check} 2>&1 | FileCheck %s --check-prefixes=RING,LOOP
// REDEFINE: %{arch} = sm_75
// RUN: %{check} 2>&1 | FileCheck %s --check-prefix=EARLY

// LOOP: loop is pipelined in 3 stages

$param M = 60
$param TRIPS = 11
$param SCALE = f32
$param FILL = 0
$param SPLIT = 1
!x = memref<64x4096xf16>
!scales = memref<64x${M}x${SCALE}>
!buffer = memref<64x64xf16, #tile.shared>
!row = tensor<64x${SCALE}>
!spread = tensor<64x64x${SCALE}>
!acc = tensor<64x64xf32>

func.func @scaled(%a: !x, %b: !x, %rows: !scales, %steps: memref<64xf32>, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %trips = arith.constant ${TRIPS} : index
  %fill = arith.constant ${FILL}.0 : ${SCALE}
  tile.grid () to () step () {
    %sa = tile.alloc : !buffer
    %sb = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %i = %c0 to %trips step %c1 iter_args(%acc = %zero) -> (!acc) {
      %p = arith.muli %i, %c64 : index
      tile.copy %a[%c0, %p] to %sa : !x to !buffer
      tile.copy %b[%c0, %p] to %sb : !x to !buffer
      %row = tile.load %rows[%i, %c0] fill %fill : !scales -> !row
      %step = memref.load %steps[%i] : memref<64xf32>
      %term = tile.gemm %sa, %sb, %zero {transpose_b} : !buffer, !buffer, !acc
      %spread = tile.broadcast %row dim 1 : !row -> !spread
      $if SCALE != "f32"
      %wide = arith.extf %spread : !spread to !acc
      $end
      %all = tensor.splat %step : !acc
      %scale = arith.mulf ${SCALE == "f32" ? "%spread" : "%wide"}, %all : !acc
      %next = math.fma %term, %scale, %acc : !acc
      scf.yield %next : !acc
    $if SPLIT
    } {tile.stages = 3, tile.split = ${SPLIT}}
    $else
    } {tile.stages = 3}
    $end
    tile.store %sum, %c : !acc, memref<64x64xf32>
  }
  return
}
