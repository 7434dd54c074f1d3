// DEFINE: %{insert} = %{schedule} --tile-allocate-shared --tile-retry-blocks \
// DEFINE:   --tile-schedule-products --tile-specialize-products \
// DEFINE:   --tile-insert-barriers
// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{insert} \
// RUN:   | FileCheck %s --implicit-check-not=tile_gpu.barrier
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=loop
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=separate
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=aliased --arg random:256 --arg same:0

// RUN: tile-opt %product --tile-check-program=arch=sm_90 %{insert} | FileCheck %s --check-prefix=PROXY
// PROXY: tile_gpu.await_copies
// PROXY-NEXT: tile_gpu.barrier {{.*}}proxy_fence
// PROXY-NEXT: tile.gemm

!vector = memref<256xi32>
!buffer = memref<256xi32, #tile.shared>
!tile = tensor<256xi32>

// One barrier guards the previous iteration's read, and one this one's.
// CHECK-LABEL: func @loop
// CHECK: scf.for
// CHECK-NEXT: tile_gpu.barrier
// CHECK-NEXT: tile.store
// CHECK-NEXT: tile_gpu.barrier
// CHECK-NEXT: tile.load
func.func @loop(%y: !vector) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %first = tile.iota dim 0 : !tile
    %last = scf.for %i = %c1 to %c4 step %c1 iter_args(%v = %first) -> !tile {
      tile.store %v, %s : !tile, !buffer
      %w = tile.load %s[%i] : !buffer -> !tile
      scf.yield %w : !tile
    }
    tile.store %last, %y : !tile, !vector
  }
  return
}

// CHECK-LABEL: func @separate
func.func @separate(%x: !vector, %y: !vector) {
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
    tile.copy %x[%c1] to %y : !vector to !vector
  }
  return
}

// CHECK-LABEL: func @aliased
// CHECK: tile.load
// CHECK-NEXT: tile_gpu.barrier
// CHECK-NEXT: tile.store
func.func @aliased(%x: !vector {tile.may_alias}, %y: !vector {tile.may_alias}) {
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
    tile.copy %x[%c1] to %y : !vector to !vector
  }
  return
}
