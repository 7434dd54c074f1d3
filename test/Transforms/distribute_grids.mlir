// DEFINE: %{distribute} = %{waits} --tile-distribute-grids
// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{distribute} \
// RUN:   | FileCheck %s --implicit-check-not=tile.grid
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=fixed
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=any --general --arg zeros:9 --arg 7
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=any --general --arg zeros:9 --arg -7

// Two full bands and a short one reach every tile.
// RUN: tile-run %product --device=sim --check --arch=sm_80 -DTM=16 -DTN=8 -DWARPS=1 -DM=1100 -DN=24

// A persistent block loops over tiles, in each role.
// RUN: tile-opt %product -DSTAGES=2 -DM=192 --tile-check-program=arch=sm_90 %{distribute} \
// RUN:   | FileCheck %s --check-prefix=PERSISTENT
// PERSISTENT: tile_gpu.roles
// PERSISTENT-COUNT-2: scf.for
// PERSISTENT: tile_gpu.single_thread
// PERSISTENT-COUNT-2: scf.for

// CHECK-LABEL: func @fixed
// CHECK-NOT: scf.for
// CHECK: tile_gpu.launch blocks %c18{{[_ ]}}
func.func @fixed(%x: memref<2x3x20xi32>, %y: memref<2x3x20xi32>) {
  tile.grid (%b, %i, %j) to (2, 3, 20) step (1, 1, 8) {
    tile.copy %x[%b, %i, %j] to %y[%b, %i, %j] shape [8]
      : memref<2x3x20xi32> to memref<2x3x20xi32>
  }
  return
}

// There may be more tiles than one launch can have blocks.
// CHECK-LABEL: func @any
// CHECK: scf.for {{.*}} step %c2147483647
// CHECK: tile_gpu.launch
func.func @any(%y: memref<?xi32>, %n: index) {
  tile.grid (%i) to (%n) step (2) {
    %ones = arith.constant dense<1> : tensor<2xi32>
    tile.store %ones, %y[%i] : tensor<2xi32>, memref<?xi32>
  }
  return
}
