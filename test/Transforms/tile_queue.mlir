// Tiles whose lengths are loaded are dealt out while the launch runs. Each must
// be taken once, also by a second launch that finds the counter used.

// RUN: tile-fuzz %s
// RUN: tile-fuzz %s --arch=sm_90,sm_100 -DWARPS=8
// DEFINE: %{check} = tile-run %s --device=sim --check --explain --arg integers:256x64 \
// DEFINE:   --arg fill=100,0,7,256,-3,64,129:23 --arg ones:23x128x64
// RUN: %{check} --arch=sm_90 --resident-blocks=1 2>&1 | FileCheck %s
// RUN: %{check} --arch=sm_90 --resident-blocks=3 2>&1 | FileCheck %s
// RUN: %{check} --arch=sm_100 --resident-blocks=2 2>&1 | FileCheck %s

// Only one of the producer's warps takes part, or also one that multiplies.
// RUN: %{check} --arch=sm_90 --resident-blocks=2 -DSCALED=1 2>&1 | FileCheck %s --check-prefixes=CHECK,COPIES
// RUN: %{check} --arch=sm_100 --resident-blocks=2 -DSCALED=1 2>&1 | FileCheck %s --check-prefixes=CHECK,COPIES
// RUN: %{check} --arch=sm_100 --resident-blocks=2 -DSTART=zero 2>&1 | FileCheck %s --check-prefixes=CHECK,ALONE
// COPIES-DAG: the producer copies it into a slot, on 32 threads
// ALONE-DAG: one warp multiplies the next tile
// CHECK-DAG: tiles have loaded lengths, and are taken from a queue
// CHECK: check passed

// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DTILES=5 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ONE-WAVE --implicit-check-not="from a queue"
// ONE-WAVE: a producer warp loads ahead

$param TILES = ?
$param WARPS = 4
$param SCALED = 0
$param START = old
!x = memref<256x64xf16>
!lengths = memref<${TILES}xi32>
!y = memref<${TILES}x128x64xf32>
!a = memref<128x64xf16, #tile.shared>
!b = memref<64x64xf16, #tile.shared>
!acc = tensor<128x64xf32>

func.func @uneven(%x: !x {tile.align = 16},
                  %lengths: !lengths {fuzz.shape = [9], fuzz.data = dense<[256, 0, 1, 65, -7, 128, 3, 200, 64]> : tensor<9xi32>},
                  %y: !y {tile.align = 16, fuzz.shape = [9, 128, 64]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %tiles = memref.dim %lengths, %c0 : !lengths
  scf.for %pass = %c0 to %c2 step %c1 {
    tile.grid (%t) to (%tiles) step (1) warps ${WARPS} {
      %a = tile.alloc : !a
      %b = tile.alloc : !b
      %word = memref.load %lengths[%t] : !lengths
      %length = arith.index_cast %word : i32 to index
      %old = tile.load %y[%t, %c0, %c0] : !y -> !acc
      %zero = arith.constant dense<0.0> : !acc
      %sum = scf.for %j = %c0 to %length step %c64 iter_args(%acc = %${START}) -> (!acc) {
        tile.copy %x[%t, %c0] to %a : !x to !a
        tile.copy %x[%j, %c0] to %b : !x to !b
        $if SCALED
        %row = tile.load %x[%j, %c0] : !x -> tensor<64xf16>
        %wide = arith.extf %row : tensor<64xf16> to tensor<64xf32>
        %scales = tile.broadcast %wide dim 0 : tensor<64xf32> -> !acc
        %part = tile.gemm %a, %b, %zero : !a, !b, !acc
        %next = math.fma %part, %scales, %acc : !acc
        $else
        %next = tile.gemm %a, %b, %acc : !a, !b, !acc
        $end
        scf.yield %next : !acc
      } {tile.split = 1}
      tile.store %sum, %y[%t, %c0, %c0] : !acc, !y
    }
  }
  return
}
