// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{accesses} --tile-specialize-warps --tile-await-copies \
// RUN:   | FileCheck %s --implicit-check-not=tile_gpu.await_copies
// RUN: tile-run %s --device=sim --check --arch=sm_80

// Both copies share one wait, after the work that needs neither.
// CHECK-COUNT-2: via cp_async
// CHECK: arith.muli
// CHECK: tile_gpu.commit_copies
// CHECK-NEXT: tile_gpu.await_copies pending 0
// CHECK-NEXT: tile.load
!vector = memref<256xi32>
!buffer = memref<256xi32, #tile.shared>
!tile = tensor<256xi32>
func.func @late(%x: !vector, %y: !vector, %z: !vector) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %t = tile.alloc : !buffer
    tile.copy %x to %s : !vector to !buffer
    tile.copy %y to %t : !vector to !buffer
    %old = tile.load %z : !vector -> !tile
    %square = arith.muli %old, %old : !tile
    %u = tile.load %s : !buffer -> !tile
    %v = tile.load %t : !buffer -> !tile
    %sum = arith.addi %u, %v : !tile
    %new = arith.addi %sum, %square : !tile
    tile.store %new, %z : !tile, !vector
  }
  return
}
