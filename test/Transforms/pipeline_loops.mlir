// DEFINE: %{arch} = sm_80
// DEFINE: %{opt} = tile-opt %s --tile-check-program=arch=%{arch} %{accesses} --tile-specialize-warps --tile-pipeline-loops
// DEFINE: %{check} = tile-run %s --device=sim --check --arch=%{arch} --explain

// Trip counts below, at and above the depth.
// DEFINE: %{sum} = %{check} --entry=sum --arg random:9x256 --arg zeros:256 --arg
// DEFINE: %{every-count} = %{sum} -1 && %{sum} 0 && %{sum} 1 && %{sum} 2 && %{sum} 3 && %{sum} 8
// RUN: %{opt} | FileCheck %s
// RUN: %{every-count}
// RUN: %{check} --entry=recurrence 2>&1 | FileCheck %s --check-prefix=WRITTEN
// RUN: tile-run %product --device=sim --check --arch=sm_86 --explain -DTK=128 -DK=512 -DSTAGES=4 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SHORT

// REDEFINE: %{arch} = sm_70
// RUN: %{opt} | FileCheck %s --check-prefix=REGISTERS
// RUN: %{every-count}

// SHORT: 4 stages do not fit in shared memory
// SHORT: loop is pipelined in 3 stages

// CHECK-LABEL: func @sum
// CHECK: tile.alloc slots 3
// CHECK-COUNT-2: tile_gpu.commit_copies
// CHECK: tile_gpu.await_copies pending 1
// CHECK-NEXT: tile_gpu.barrier
// CHECK: scf.for
// CHECK: tile.copy
// CHECK: arith.xori
// CHECK: tile_gpu.await_copies pending 1
// CHECK-NEXT: tile_gpu.barrier

// Without cp.async, the next tile waits in registers during this one's work.
// REGISTERS-LABEL: func @sum
// REGISTERS: tile.alloc slots 2
// REGISTERS: scf.for
// REGISTERS: tile.load %arg0
// REGISTERS: arith.xori
// REGISTERS: tile.store {{.*}}#tile.shared
// REGISTERS: tile_gpu.barrier
!rows = memref<9x256xi32>
!buffer = memref<256xi32, #tile.shared>
!row = tensor<256xi32>
func.func @sum(%x: !rows, %y: memref<256xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0> : !row
    // The copy's row is itself carried by the loop.
    %r:2 = scf.for %i = %c0 to %n step %c1
        iter_args(%sum = %zero, %row = %c0) -> (!row, index) {
      tile.copy %x[%row, %c0] to %s : !rows to !buffer
      %v = tile.load %s[%c1] : !buffer -> !row
      %next = arith.xori %sum, %v : !row
      %below = arith.addi %row, %i : index
      scf.yield %next, %below : !row, index
    } {tile.stages = 3}
    tile.store %r#0, %y : !row, memref<256xi32>
  }
  return
}

// CHECK-LABEL: func @recurrence
// CHECK-NOT: slots
// WRITTEN: copy is not pipelined: its source may be written meanwhile
func.func @recurrence(%x: !rows) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    scf.for %i = %c0 to %c8 step %c1 {
      tile.copy %x[%i, %c0] to %s : !rows to !buffer
      %v = tile.load %s[%c1] : !buffer -> !row
      %below = arith.addi %i, %c1 : index
      tile.store %v, %x[%below, %c0] : !row, !rows
    } {tile.stages = 3}
  }
  return
}
