// RUN: tile-opt %s --tile-check-program --tile-normalize \
// RUN:   | FileCheck %s --implicit-check-not='{{token|tile.wait|gemm_async|memref.load|memref.store}}'
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=scalars
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=carried
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=narrow_loop

// CHECK-LABEL: func @scalars
// CHECK-NOT: tile.iota
// CHECK: tile.grid ({{.*}}) to (
// CHECK: tile.iota
// CHECK: %[[TILE:.*]] = tile.load {{.*}} -> tensor<i32>
// CHECK: tensor.extract %[[TILE]][]
// CHECK: tile.store {{.*}} : tensor<i32>
func.func @scalars(%x: memref<3xi32>, %y: memref<3xi32>, %z: memref<3x5xi32>) {
  %c0 = arith.constant 0 : index
  %counts = tile.iota dim 0 : tensor<5xi32>
  tile.grid (%i) to (3) step (1) {
    %v = memref.load %x[%i] : memref<3xi32>
    memref.store %v, %y[%i] : memref<3xi32>
    tile.store %counts, %z[%i, %c0] : tensor<5xi32>, memref<3x5xi32>
  }
  return
}

// CHECK-LABEL: func @carried
// CHECK: %[[FIRST:.*]] = tile.gemm
// CHECK: scf.for {{.*}} iter_args(%[[SUM:.*]] = %[[FIRST]]) -> (tensor<8x8xi32>)
// CHECK: tile.gemm %{{.*}}, %{{.*}}, %[[SUM]]
!tile = tensor<8x8xi32>
func.func @carried(%a: memref<8x8xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  tile.grid () to () step () {
    %x = tile.load %a : memref<8x8xi32> -> !tile
    %first = tile.gemm_async %x, %x, %x : !tile, !tile, !tile
    %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %first) -> !tile.token {
      %sum = tile.wait %t : !tile.token -> !tile
      %next = tile.gemm_async %x, %x, %sum : !tile, !tile, !tile
      scf.yield %next : !tile.token
    }
    %result = tile.wait %last : !tile.token -> !tile
    tile.store %result, %a : !tile, memref<8x8xi32>
  }
  return
}

// In 8 bits, the step from 100 would wrap to below the bound.
// CHECK-LABEL: func @narrow_loop
// CHECK: scf.for {{.*}} step %c100{{[_0-9]*}} {
func.func @narrow_loop(%y: memref<i8>) {
  %first = arith.constant 0 : i8
  %end = arith.constant 127 : i8
  %step = arith.constant 100 : i8
  tile.grid () to () step () {
    scf.for %i = %first to %end step %step : i8 {
      memref.store %i, %y[] : memref<i8>
    }
  }
  return
}
