// Each launch chooses how blocks share a loop. The costs here make any gain count.

// RUN: tile-opt %s --tile-check-program=arch=sm_90 %{rules} --tile-split-reductions \
// RUN:   | FileCheck %s --implicit-check-not=tile.split

// DEFINE: %{run} = tile-run %s --device=sim --check --general --explain --bench
// DEFINE: %{gemm} = %{run} --entry=gemm --arg integers:100x176 --arg integers:160x176 --arg integers:100x160

// Six tiles: a last wave in equal parts, ranges that cross tiles, and nothing to share.
// RUN: %{gemm} --arch=sm_80 --resident-blocks=4 2>&1 | FileCheck %s --check-prefix=TWO
// RUN: %{gemm} --arch=sm_90 --resident-blocks=4 2>&1 | FileCheck %s --check-prefix=TWO
// RUN: %{gemm} --arch=sm_90 --resident-blocks=11 2>&1 | FileCheck %s --check-prefix=TWO
// RUN: %{gemm} --arch=sm_100 --resident-blocks=11 2>&1 | FileCheck %s --check-prefix=TWO
// RUN: %{gemm} --arch=sm_90 --resident-blocks=6 2>&1 | FileCheck %s --check-prefix=ONE
// TWO-DAG: check passed
// TWO-DAG: each launch chooses how blocks share the loops
// TWO-DAG: launches{{ +}}2{{$}}
// ONE: check passed
// ONE: launches{{ +}}1{{$}}

// A launch also chooses its cache hints.
// RUN: tile-compile %s --arch=sm_90 --explain 2>&1 | FileCheck %s --check-prefix=HINT
// RUN: %{run} --entry=gemm --arg integers:64x192 --arg integers:128x192 --arg integers:64x128 --arch=sm_90
// HINT: copy is evicted first in a launch where no later block reads its tiles
// HINT: createpolicy.fractional.L2::evict_first

// Pairs of blocks, of which some have no tile of their own.
// DEFINE: %{pairs} = %{run} --entry=gemm -DBM=128 -DSTART=zero --arg integers:300x176 --arg integers:160x176 --arg integers:300x160
// RUN: %{pairs} --arch=sm_90 --resident-blocks=10 2>&1 | FileCheck %s --check-prefix=PAIRS
// RUN: %{pairs} --arch=sm_100 --resident-blocks=14 2>&1 | FileCheck %s --check-prefix=PAIRS
// PAIRS-DAG: check passed
// PAIRS-DAG: pairs of blocks
// PAIRS-DAG: launches{{ +}}2{{$}}

// More parts than the second launch loads at once.
// RUN: %{run} --entry=gemm --arg integers:9x720 --arg integers:9x720 --arg integers:9x9 \
// RUN:   --arch=sm_80 --resident-blocks=45 2>&1 | FileCheck %s --check-prefix=TWO

// RUN: %{run} --entry=centered --arg random:5x1000 --arg zeros:5x1000 --arg 1 --arch=sm_80 2>&1 | FileCheck %s --check-prefix=TWO
// RUN: %{run} --entry=centered --arg random:2x1000 --arg zeros:2x1000 --arg 1 --arch=sm_90 --resident-blocks=14 2>&1 | FileCheck %s --check-prefix=TWO

$param BM = 64
$param START = "old"
!a = memref<${BM}x16xf16, #tile.shared>
!b = memref<64x16xf16, #tile.shared>
!acc = tensor<${BM}x64xf32>

// There is one copy of the loop, and no branch round the epilogue. The starting
// value is added once.
// CHECK-LABEL: func @gemm
// CHECK:      %[[SHARED:.*]], %[[RANGES:.*]], %[[SEGMENTS:.*]], %[[JOINS:.*]] = tile_gpu.share_loop {{.*}} scope 3
// CHECK:      %[[STATES:.*]] = memref.alloc({{.*}} : memref<?x64x64xf32>
// CHECK:      tile.grid ({{.*}}) to (%[[SEGMENTS]],
// CHECK:        tile.gemm
// CHECK:        scf.if
// CHECK-NEXT:     arith.constant
// CHECK-NEXT:     tile.store %{{.*}}, %[[STATES]]
// CHECK-NEXT:   }
// CHECK-NEXT:   tile.store
// CHECK:      tile.grid ({{.*}}) to (%[[JOINS]], {{.*}}, 64) step (1, 64, 64, 2)
// CHECK-NOT:    tile.gemm
func.func @gemm(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %m = memref.dim %a, %c0 : memref<?x?xf16>
  %n = memref.dim %b, %c0 : memref<?x?xf16>
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  tile.grid (%i, %j) to (%m, %n) step (${BM}, 64) {
    %sa = tile.alloc : !a
    %sb = tile.alloc : !b
    %old = tile.load %c[%i, %j] : memref<?x?xf32> -> !acc
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %${START}) -> !acc {
      tile.copy %a[%i, %p] to %sa : memref<?x?xf16> to !a
      tile.copy %b[%j, %p] to %sb : memref<?x?xf16> to !b
      %next = tile.gemm %sa, %sb, %acc {transpose_b} : !a, !b, !acc
      scf.yield %next : !acc
    } {tile.split_costs = array<i64: 100000000, 0, 0, 0, 1000000, 0, 0, 1>}
    tile.store %sum, %c[%i, %j] : !acc, memref<?x?xf32>
  }
  return
}

// A merge, and a second loop, which only whole tiles run in the first launch.
// CHECK-LABEL: func @centered
// CHECK:      tile_gpu.share_loop {{.*}} scope 2
// CHECK:      tile.grid
// CHECK:        scf.for
// CHECK:        scf.if
// CHECK:        scf.if
// CHECK:          scf.for
// CHECK:      tile.grid
func.func @centered(%x: memref<?x?xf32>, %y: memref<?x?xf32>, %from: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  %n = memref.dim %x, %c1 : memref<?x?xf32>
  %lowest = arith.constant 0xFF800000 : f32
  tile.grid (%i) to (%rows) step (1) {
    %top = scf.for %j = %from to %n step %c64 iter_args(%old = %lowest) -> f32 {
      %v = tile.load %x[%i, %j] fill %lowest : memref<?x?xf32> -> tensor<64xf32>
      %here = tile.reduce <maximumf> %v dim 0 : tensor<64xf32> -> tensor<f32>
      %scalar = tensor.extract %here[] : tensor<f32>
      %new = arith.maximumf %old, %scalar : f32
      scf.yield %new : f32
    } {tile.split_costs = array<i64: 100000000, 0, 0, 0, 1000000, 0, 0, 1>}
    %all = tile.merge %top : f32 {
    ^bb0(%a: f32, %b: f32):
      %larger = arith.maximumf %a, %b : f32
      tile.yield %larger : f32
    }
    scf.for %j = %c0 to %n step %c64 {
      %v = tile.load %x[%i, %j] : memref<?x?xf32> -> tensor<64xf32>
      %spread = tensor.splat %all : tensor<64xf32>
      %centered = arith.subf %v, %spread : tensor<64xf32>
      tile.store %centered, %y[%i, %j] : tensor<64xf32>, memref<?x?xf32>
    }
  }
  return
}
