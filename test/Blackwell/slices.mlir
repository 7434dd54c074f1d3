// RUN: tile-run %s --arch=sm_100 --device=sim --check --explain 2>&1 | FileCheck %s
// RUN: tile-run %s --arch=sm_100 --device=sim --check -DSTAGES=3

// Products fill the quarters of one buffer, and a second buffer then takes over
// its columns.
// CHECK: grid uses 128 columns of tensor memory

// DEFINE: %{refuse} = not tile-compile %s --arch=sm_100
// RUN: %{refuse} -DROW=16 2>&1 | FileCheck %s --check-prefix=ROW
// ROW: slices.mlir:{{.*}} error: this slice breaks the layout: in datapath F {{.*}} multiples of 64 rows
// RUN: %{refuse} -DCOLUMN=4 2>&1 | FileCheck %s --check-prefix=COLUMN
// COLUMN: slices.mlir:{{.*}} error: this slice breaks the layout: {{.*}} multiples of 8 columns
// RUN: %{refuse} -DCOLUMN=40 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// OUTSIDE: slices.mlir:{{.*}} error: this slice of tensor memory is not known to lie inside its 64 columns
$param STAGES = 1
$param ROW = 64
$param COLUMN = 32

!a = memref<64x32xf16, #tile.shared>
!b = memref<32x32xf16, #tile.shared>
!acc = memref<128x64xf32, #tile.tmem>
!part = memref<64x32xf32, strided<[64, 1], offset: ?>, #tile.tmem>

func.func @slices(%a: memref<128x32xf16>, %b: memref<64x32xf16>,
                  %c: memref<128x64xf32>, %d: memref<64x32xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %row = arith.constant ${ROW} : index
  %column = arith.constant ${COLUMN} : index
  tile.grid () to () step () {
    %sa = tile.alloc : !a
    %sb = tile.alloc : !b
    %acc = tile.alloc : !acc
    scf.for %i = %c0 to %c128 step %c64 {
      scf.for %j = %c0 to %c64 step %c32 {
        tile.copy %a[%i, %c0] to %sa : memref<128x32xf16> to !a
        tile.copy %b[%j, %c0] to %sb : memref<64x32xf16> to !b
        %part = memref.subview %acc[%i, %j] [64, 32] [1, 1] : !acc to !part
        %first = tile.gemm_async %sa, %sb, %part {transpose_b, clear} : !a, !b, !part
        %second = tile.gemm_async %sa, %sb, %part : !a, !b, !part
        tile.wait %second : !tile.token
      } {tile.stages = ${STAGES}}
    }
    %corner = tile.load %acc[%row, %column] : !acc -> tensor<64x32xf32>
    tile.store %corner, %d : tensor<64x32xf32>, memref<64x32xf32>
    %all = tile.load %acc : !acc -> tensor<128x64xf32>
    %later = tile.alloc : !acc
    tile.store %all, %later : tensor<128x64xf32>, !acc
    tile.copy %later to %c : !acc to memref<128x64xf32>
  }
  return
}
