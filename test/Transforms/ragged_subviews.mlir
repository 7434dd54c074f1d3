// TMA stops at the end of a subview that is made in the grid. The sequences have
// 3, 70, 0 and 128 rows, and the last two do not fit. All other rows hold NaN.

// RUN: tile-fuzz %s --arch=sm_90
// RUN: tile-fuzz %s --arch=sm_100
// RUN: tile-fuzz %s --arch=sm_120
// RUN: tile-fuzz %s --arch=sm_80
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null 2>&1 | FileCheck %s
// CHECK: copy uses TMA, up to the subview's end
// CHECK-DAG: store uses TMA
// CHECK-DAG: a producer warp loads ahead

// The map has two more axes than the memref.
// RUN: tile-opt %s --tile-lower-to-nvvm=arch=sm_90 -o /dev/null \
// RUN:   --mlir-print-ir-after=tile-specialize-warps 2>&1 | FileCheck %s --check-prefix=MAP
// MAP: tile_gpu.tensor_map {{.*}} axes [2, 0, 4, 3, 1] box [64, 64, 1, 1, 1]

// RUN: tile-fuzz %s --arch=sm_90 -DFIRST=-8
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null -DFIRST=-8 2>&1 | FileCheck %s --check-prefix=BEFORE
// BEFORE: copy cannot use TMA: the tile may start before the subview does

$param FIRST = 0
!x = memref<256x2x64xf16>
!one = memref<?x2x64xf16, strided<[128, 64, 1], offset: ?>>
!y = memref<12x80x64xf32>
!some = memref<?x64xf32, strided<[64, 1], offset: ?>>
!table = memref<6xi32>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>

func.func @ragged(%x: !x {tile.align = 16},
                  %starts: !table {fuzz.data = dense<[0, 5, 100, 128, -1, 200]> : tensor<6xi32>},
                  %lengths: !table {fuzz.data = dense<[3, 70, 0, 128, 9, 57]> : tensor<6xi32>},
                  %y: !y {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c64 = arith.constant 64 : index
  %c75 = arith.constant 75 : index
  %c192 = arith.constant 192 : index
  %first = arith.constant ${FIRST} : index
  tile.grid () to () step () {
    %few = arith.constant dense<0x7E00> : tensor<2x2x64xf16>
    %many = arith.constant dense<0x7E00> : tensor<53x2x64xf16>
    tile.store %few, %x[%c3, %c0, %c0] : tensor<2x2x64xf16>, !x
    tile.store %many, %x[%c75, %c0, %c0] : tensor<53x2x64xf16>, !x
  }
  tile.grid (%b, %h) to (6, 2) step (1, 1) {
    %start32 = memref.load %starts[%b] : !table
    %length32 = memref.load %lengths[%b] : !table
    %start = arith.index_cast %start32 : i32 to index
    %length = arith.index_cast %length32 : i32 to index
    %one = memref.subview %x[%start, 0, 0] [%length, 2, 64] [1, 1, 1] : !x to !one
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %j = %first to %c192 step %c64 iter_args(%acc = %zero) -> (!acc) {
      tile.copy %one[%j, %h, %c0] dims [0, 2] to %s : !one to !buffer
      %next = tile.gemm %s, %s, %acc {transpose_a} : !buffer, !buffer, !acc
      scf.yield %next : !acc
    } {tile.stages = 2, tile.split = 1}
    %twice = arith.addi %b, %b : index
    %own = arith.addi %twice, %h : index
    %some = memref.subview %y[%own, 1, 0] [1, %length, 64] [1, 1, 1] : !y to !some
    tile.store %sum, %some[%c0, %c0] : !acc, !some
  }
  return
}
