// The stand-in's kernels add 1 to their first i32, which is right for one
// element and wrong for two.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{gpu} tile-run %s --arg zeros:1 --check --bench --print 0 | FileCheck %s --check-prefixes=ONCE,BENCH
// Under tuning too, the caller's buffers see one run only.
// RUN: %{gpu} TILE_CACHE_DIR=%t/cache tile-run %s --arg zeros:1 --tune --print 0 | FileCheck %s --check-prefixes=TUNED,ONCE
// RUN: %{gpu} TILE_CACHE_DIR=%t/cache tile-run %s --arg zeros:1 --tune --print 0 | FileCheck %s --check-prefixes=AGAIN,ONCE
// TUNED-COUNT-2: tried N={{32|64}}: 5.00 microseconds
// TUNED: tuned: N=
// AGAIN: remembered: N=
// ONCE:      ran count{{.*}} for sm_90 on the GPU, Stand-in A
// ONCE-NEXT: argument 0: 1xi32
// ONCE-NEXT: {{^}}1{{$}}
// BENCH-NEXT: check passed
// BENCH-NEXT: time: 5.00 microseconds

// RUN: %{gpu} not tile-run %s --arg zeros:2 --check --save 0=out.npy 2>&1 | FileCheck %s --check-prefix=WRONG
// RUN: not ls out.npy
// WRONG:      error: argument 0 of 'count' differs from the reference in 1 of 2 elements:
// WRONG-NEXT: [1] is 0, and should be 1

// RUN: %{gpu} tile-run %s --arg zeros:2 --arch=sm_120 --check | FileCheck %s --check-prefix=AUTO
// AUTO: for sm_120 on the simulator
// RUN: %{gpu} not tile-run %s --arg zeros:2 --arch=sm_120 --device=gpu 2>&1 | FileCheck %s --check-prefix=ARCH
// ARCH: error: the GPU is an sm_90, which cannot run code for sm_120

$param N = 32 in [32, 64]
!v = tensor<${N}xi32>

func.func @count(%x: memref<?xi32>) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<?xi32> -> !v
    %one = arith.constant dense<1> : !v
    %w = arith.addi %v, %one : !v
    tile.store %w, %x : !v, memref<?xi32>
  }
  return
}
