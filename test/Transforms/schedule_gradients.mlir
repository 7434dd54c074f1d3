// Five products in a loop, as in the backward pass of attention. One operand is
// read from registers and from shared memory, and one result is added to memory.

// DEFINE: %{explain} = tile-compile %s --explain -o /dev/null
// RUN: tile-fuzz %s
// RUN: %{explain} --arch=sm_90 2>&1 | FileCheck %s --implicit-check-not="pinned schedule"
// CHECK-DAG: atomic uses TMA
// CHECK-DAG: warpgroups hand the operand over by mbarriers
// CHECK-DAG: each iteration runs {{.*}}previous
// CHECK-DAG: a thread needs about {{[0-9]+}} of its {{[0-9]+}} registers, so expect no spills

// A pin overrules the model, and never changes a result.
// RUN: tile-fuzz %s --arch=sm_90,sm_100 -DLAST="tile.delay = 1"
// RUN: %{explain} --arch=sm_90 -DLAST="tile.delay = 1" 2>&1 | FileCheck %s --check-prefix=LATE
// RUN: tile-fuzz %s --arch=sm_90,sm_100 -DLAST="tile.delay = 0"
// RUN: %{explain} --arch=sm_90 -DLAST="tile.delay = 0" 2>&1 | FileCheck %s --check-prefix=PROMPT
// RUN: tile-fuzz %s --arch=sm_90,sm_100 -DFIRST="tile.order = 2" -DSECOND="tile.order = 1"
// RUN: %{explain} --arch=sm_90 -DFIRST="tile.order = 2" -DSECOND="tile.order = 1" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SWAPPED

// The last product needs the first.
// RUN: tile-fuzz %s --arch=sm_90 -DFIRST="tile.delay = 1" -DLAST="tile.delay = 0"
// RUN: %{explain} --arch=sm_90 -DFIRST="tile.delay = 1" -DLAST="tile.delay = 0" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FORBIDDEN
// FORBIDDEN: the pinned schedule is declined

// RUN: %{explain} --arch=sm_80 -DLAST="tile.delay = 1" 2>&1 | FileCheck %s --check-prefix=IDLE
// IDLE: the pinned schedule is declined: warps wait for this product

$param FIRST = "my.first"
$param SECOND = "my.second"
$param LAST = "my.last"
!x = memref<?x64xf16>
!sums = memref<?x64xf32>
!q_tile = memref<64x64xf16, #tile.shared>
!k_tile = memref<128x64xf16, #tile.shared>
!s = tensor<128x64xf32>
!s16 = tensor<128x64xf16>
!dq = tensor<64x64xf32>

func.func @gradients(%q: !x {tile.align = 16, fuzz.shape = [200, 64]},
                     %k: !x {tile.align = 16, fuzz.shape = [300, 64]},
                     %v: !x {tile.align = 16, fuzz.shape = [300, 64]},
                     %do: !x {tile.align = 16, fuzz.shape = [200, 64]},
                     %dq: !sums {tile.align = 16, fuzz.shape = [200, 64]},
                     %dk: !sums {tile.align = 16, fuzz.shape = [300, 64]},
                     %dv: !sums {tile.align = 16, fuzz.shape = [300, 64]}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %queries = memref.dim %q, %c0 : !x
  %keys = memref.dim %k, %c0 : !x
  tile.grid (%j) to (%keys) step (128) warps 8 {
    %sk = tile.alloc : !k_tile
    %sv = tile.alloc : !k_tile
    %sq = tile.alloc : !q_tile
    %sdo = tile.alloc : !q_tile
    tile.copy %k[%j, %c0] to %sk : !x to !k_tile
    tile.copy %v[%j, %c0] to %sv : !x to !k_tile
    %zero = arith.constant dense<0.0> : !s
    %one = arith.constant dense<1.0> : !s
    %none = arith.constant dense<0.0> : !dq
    %dk_sum, %dv_sum = scf.for %i = %c0 to %queries step %c64
        iter_args(%dk_old = %zero, %dv_old = %zero) -> (!s, !s) {
      tile.copy %q[%i, %c0] to %sq : !x to !q_tile
      tile.copy %do[%i, %c0] to %sdo : !x to !q_tile
      // SWAPPED: each iteration runs {{.*}}product@[[#@LINE+2]],{{.*}} product@[[#@LINE+1]],
      %s = tile.gemm %sk, %sq, %zero {transpose_b, ${FIRST}} : !k_tile, !q_tile, !s
      %dp = tile.gemm %sv, %sdo, %zero {transpose_b, ${SECOND}} : !k_tile, !q_tile, !s
      %is_seen = arith.cmpf ogt, %s, %zero : !s
      %p = arith.select %is_seen, %one, %zero : tensor<128x64xi1>, !s
      %ds = arith.mulf %p, %dp : !s
      %p16 = arith.truncf %p : !s to !s16
      %ds16 = arith.truncf %ds : !s to !s16
      %dv_new = tile.gemm %p16, %sdo, %dv_old : !s16, !q_tile, !s
      %dk_new = tile.gemm %ds16, %sq, %dk_old : !s16, !q_tile, !s
      // LATE: each iteration runs {{.*}}previous product@[[#@LINE+2]]
      // PROMPT: each iteration runs {{.*}}, product@[[#@LINE+1]]
      %part = tile.gemm %ds16, %sk, %none {transpose_a, ${LAST}} : !s16, !k_tile, !dq
      tile.atomic <add> %part, %dq[%i, %c0] : !dq, !sums
      scf.yield %dk_new, %dv_new : !s, !s
    }
    tile.store %dk_sum, %dk[%j, %c0] : !s, !sums
    tile.store %dv_sum, %dv[%j, %c0] : !s, !sums
  }
  return
}
