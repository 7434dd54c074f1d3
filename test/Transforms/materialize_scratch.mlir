// RUN: tile-opt %s --tile-check-program=arch=sm_75 %{instructions} --tile-infer-layouts \
// RUN:   --tile-split-gemms --tile-materialize-scratch | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_75 --entry=across_warps
// RUN: tile-run %s --device=sim --check --arch=sm_75 --entry=rounds

// CHECK-LABEL: func @across_warps
// CHECK: %[[PARTS:.*]] = tile.reduce {{.*}} {partial} {{.*}} -> tensor<4xi32
// CHECK: tile.store %[[PARTS]], %[[SCRATCH:[0-9]+]]
// CHECK: %[[ALL:.*]] = tile.load %[[SCRATCH]]
// CHECK: tile.reduce <add> %[[ALL]]
func.func @across_warps(%x: memref<500xi32>, %y: memref<i32>) {
  tile.grid () to () step () warps 4 {
    %v = tile.load %x : memref<500xi32> -> tensor<500xi32>
    %s = tile.reduce <add> %v dim 0 : tensor<500xi32> -> tensor<i32>
    tile.store %s, %y : tensor<i32>, memref<i32>
  }
  return
}

// The tile is as large as all of shared memory, and goes through in halves.
// CHECK-LABEL: func @rounds
// CHECK: %[[SCRATCH:.*]] = tile.alloc : memref<64x128xi32
// CHECK: tile.store %{{.*}}, %[[SCRATCH]]
// CHECK: tile.load %[[SCRATCH]]
// CHECK: tile.store %{{.*}}, %[[SCRATCH]]
// CHECK: tile.load %[[SCRATCH]]
!tile = tensor<128x128xi32>
!matrix = memref<128x128xi32>
func.func @rounds(%x: !matrix, %y: !matrix) {
  tile.grid () to () step () warps 16 {
    %v = tile.load %x : !matrix -> !tile
    %t = tile.transpose %v [1, 0] : !tile -> !tile
    tile.store %t, %y : !tile, !matrix
  }
  return
}
