// DEFINE: %{run} = tile-run %s --device=sim --check --explain --arch=sm_90
// DEFINE: %{opt} = tile-opt %s --tile-check-program --tile-normalize \
// DEFINE:   --tile-pack-nibbles --tile-enforce-rules --tile-split-reductions

// Only the rows that exist are stored, and each gets a block to merge it.
// RUN: %{opt} | FileCheck %s
// CHECK-LABEL: func @decayed
// CHECK: memref.alloc() : memref<5x2x3x128xf32>
// CHECK: memref.alloc() : memref<5x2x3xf32>
// CHECK: tile.grid ({{.*}}) to (5, {{.*}})
// CHECK: tile.grid ({{.*}}) to ({{.*}}, 3) step (1, 1)
// CHECK-NOT: tile.merge
// CHECK-LABEL: func @centered

// Some parts are empty, one group of parts is short, and there are many groups.
// RUN: %{run} --entry=decayed --arg integers --arg integers --arg zeros 2>&1 | FileCheck %s --check-prefix=SPLIT
// RUN: %{run} --entry=decayed --arg integers --arg integers --arg zeros -DPARTS=1
// RUN: %{run} --entry=decayed --arg integers --arg integers --arg zeros -DPARTS=70 -DSTEPS=75 2>&1 | FileCheck %s --check-prefix=SPLIT
// RUN: %{run} --entry=decayed --arg integers:2x3x3x128 --arg integers:2x3x3 --arg zeros -DSTEPS=? 2>&1 | FileCheck %s --check-prefix=SPLIT
// SPLIT: parts, which are merged

// RUN: %{run} --entry=centered 2>&1 | FileCheck %s --check-prefixes=SPLIT,SHARED
// SHARED: the same blocks share this loop

$param PARTS = 5
$param STEPS = 12
!x = memref<2x${STEPS}x3x128xf32>
!signs = memref<2x${STEPS}x3xf32>
!tile = tensor<16x128xf32>
!row = tensor<16xf32>

// A linear recurrence, whose parts must be merged in their order.
func.func @decayed(%x: !x, %signs: !signs, %y: memref<2x3x128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %steps = memref.dim %x, %c1 : !x
  tile.grid (%b) to (%c2) step (1) {
    %zeros = arith.constant dense<0.0> : !tile
    %ones = arith.constant dense<1.0> : !row
    %state:2 = scf.for %t = %c0 to %steps step %c1
        iter_args(%sum = %zeros, %gain = %ones) -> (!tile, !row) {
      %term = tile.load %x[%b, %t, %c0, %c0] : !x -> !tile
      %loaded = tile.load %signs[%b, %t, %c0] : !signs -> !row
      %sign = math.copysign %ones, %loaded : !row
      %next:2 = func.call @then(%sum, %gain, %term, %sign)
        : (!tile, !row, !tile, !row) -> (!tile, !row)
      scf.yield %next#0, %next#1 : !tile, !row
    } {tile.split = ${PARTS}}
    %all:2 = tile.merge %state#0, %state#1 : !tile, !row {
    ^bb0(%a: !tile, %a_gain: !row, %later: !tile, %later_gain: !row):
      %both:2 = func.call @then(%a, %a_gain, %later, %later_gain)
        : (!tile, !row, !tile, !row) -> (!tile, !row)
      tile.yield %both#0, %both#1 : !tile, !row
    }
    tile.store %all#0, %y[%b, %c0, %c0] : !tile, memref<2x3x128xf32>
  }
  return
}

func.func private @then(%a: !tile, %a_gain: !row, %b: !tile, %b_gain: !row)
    -> (!tile, !row) {
  %spread = tile.broadcast %b_gain dim 1 : !row -> !tile
  %sum = math.fma %a, %spread, %b : !tile
  %gain = arith.mulf %a_gain, %b_gain : !row
  return %sum, %gain : !tile, !row
}

// The state is a scalar, and a second loop uses it.
func.func @centered(%x: memref<1000xf32>, %y: memref<1000xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 1000 : index
  %lowest = arith.constant 0xFF800000 : f32
  tile.grid () to () step () {
    %top = scf.for %j = %c0 to %n step %c64 iter_args(%old = %lowest) -> f32 {
      %v = tile.load %x[%j] fill %lowest : memref<1000xf32> -> tensor<64xf32>
      %here = tile.reduce <maximumf> %v dim 0 : tensor<64xf32> -> tensor<f32>
      %scalar = tensor.extract %here[] : tensor<f32>
      %new = arith.maximumf %old, %scalar : f32
      scf.yield %new : f32
    } {tile.split = ${PARTS}}
    %all = tile.merge %top : f32 {
    ^bb0(%a: f32, %b: f32):
      %larger = arith.maximumf %a, %b : f32
      tile.yield %larger : f32
    }
    scf.for %j = %c0 to %n step %c64 {
      %v = tile.load %x[%j] : memref<1000xf32> -> tensor<64xf32>
      %spread = tensor.splat %all : tensor<64xf32>
      %centered = arith.subf %v, %spread : tensor<64xf32>
      tile.store %centered, %y[%j] : tensor<64xf32>, memref<1000xf32>
    }
  }
  return
}
