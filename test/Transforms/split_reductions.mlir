// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{rules} --tile-split-reductions --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=tile.split

// DEFINE: %{check} = tile-run %s --device=sim --check --arch
// RUN: %{check}=sm_80 --entry=bias
// RUN: %{check}=sm_90 --entry=bias
// RUN: %{check}=sm_80 --entry=row_sums
// RUN: %{check}=sm_80 --entry=shifted
// RUN: %{check}=sm_80 --entry=automatic
// RUN: %{check}=sm_80 --entry=small_tile
// RUN: %{check}=sm_80 --entry=many_parts
// RUN: %{check}=sm_80 --entry=dynamic --arg random:70x200 --arg random:70x70 --arg 16
// RUN: %{check}=sm_80 --entry=dynamic --arg random:70x17 --arg random:70x70 --arg 0
// RUN: %{check}=sm_80 --entry=dynamic --arg random:70x17 --arg random:70x70 --arg 100
// RUN: %{check}=sm_80 --entry=dynamic --arg zeros:0x17 --arg zeros:0x0 --arg 0

!in = tensor<64x16xi8>
!acc = tensor<64x64xi32>
!buffer = memref<64x16xi8, #tile.shared>

// An elementwise epilogue runs on bands of the tile.
// CHECK-LABEL: func @bias
// CHECK:      %[[PARTS:.*]] = memref.alloc() : memref<3x4x64x64xi32>
// CHECK:      tile.grid (%[[PART:[a-z0-9]*]], {{.*}}) to (3, 100, 70) step (1, 64, 64) warps 8
// CHECK:        scf.for
// CHECK:          tile.gemm
// CHECK:        tile.stages = 2
// CHECK:        tile.store %{{.*}}, %[[PARTS]][%[[PART]],
// CHECK:      tile.grid ({{.*}}) to (100, 70, 64) step (64, 64, 16) warps 4
// CHECK-NOT:    tile.alloc
// CHECK-COUNT-3: tile.load %[[PARTS]]{{.*}} -> tensor<16x64xi32>
// CHECK:        tile.broadcast {{.*}} tensor<64xi32> -> tensor<16x64xi32>
// CHECK:        tile.broadcast {{.*}} tensor<16xi32> -> tensor<16x64xi32>
// CHECK:      memref.dealloc %[[PARTS]]
func.func @bias(%a: memref<100x150xi8>, %b: memref<70x150xi8>, %x: memref<70xi32>,
                %y: memref<100xi32>, %c: memref<100x70xi32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %k = arith.constant 150 : index
  tile.grid (%i, %j) to (100, 70) step (64, 64) warps 8 {
    %sa = tile.alloc : !buffer
    %sb = tile.alloc : !buffer
    %zero = arith.constant dense<0> : !acc
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %zero) -> (!acc) {
      tile.copy %a[%i, %p] to %sa : memref<100x150xi8> to !buffer
      tile.copy %b[%j, %p] to %sb : memref<70x150xi8> to !buffer
      %next = tile.gemm %sa, %sb, %acc {transpose_b} : !buffer, !buffer, !acc
      scf.yield %next : !acc
    } {tile.split = 3, tile.stages = 2}
    %row = tile.load %x[%j] : memref<70xi32> -> tensor<64xi32>
    %rows = tile.broadcast %row dim 0 : tensor<64xi32> -> !acc
    %column = tile.load %y[%i] : memref<100xi32> -> tensor<64xi32>
    %columns = tile.broadcast %column dim 1 : tensor<64xi32> -> !acc
    %shifted = arith.addi %sum, %rows : !acc
    %scaled = arith.muli %shifted, %columns : !acc
    %positive = arith.maxsi %scaled, %zero : !acc
    tile.store %positive, %c[%i, %j] : !acc, memref<100x70xi32>
  }
  return
}

// Any other epilogue keeps its tile. Two sums, one from a nested loop, have a
// workspace each, and a buffer filled before the loop stays out of the epilogue.
// CHECK-LABEL: func @row_sums
// CHECK-COUNT-2: memref.alloc() : memref<5x1x64x64xi32>
// CHECK:      tile.grid (%{{.*}}) to (5) step (1)
// CHECK:      tile.grid () to () step ()
// CHECK-NOT:    tile.copy
// CHECK:        tile.reduce
func.func @row_sums(%a: memref<64x16xi8>, %b: memref<64x224xi8>, %y: memref<64xi32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %k = arith.constant 224 : index
  tile.grid () to () step () {
    %sa = tile.alloc : !buffer
    tile.copy %a to %sa : memref<64x16xi8> to !buffer
    %one = arith.constant dense<1> : !acc
    %sums:2 = scf.for %p = %c0 to %k step %c32 iter_args(%u = %one, %v = %one) -> (!acc, !acc) {
      %inner = scf.for %q = %c0 to %c32 step %c16 iter_args(%acc = %u) -> (!acc) {
        %at = arith.addi %p, %q : index
        %x = tile.load %b[%c0, %at] : memref<64x224xi8> -> !in
        %next = tile.gemm %sa, %x, %acc {transpose_b} : !buffer, !in, !acc
        scf.yield %next : !acc
      }
      %square = tile.gemm %sa, %sa, %v {transpose_b} : !buffer, !buffer, !acc
      scf.yield %inner, %square : !acc, !acc
    } {tile.split = 5}
    %both = arith.subi %sums#0, %sums#1 : !acc
    %total = tile.reduce <add> %both dim 1 : !acc -> tensor<64xi32>
    tile.store %total, %y : tensor<64xi32>, memref<64xi32>
  }
  return
}

// One band would read rows that another one stores, so there are no bands. Nor
// are there more parts than trips.
// CHECK-LABEL: func @shifted
// CHECK:      tile.grid (%{{.*}}) to (2) step (1)
// CHECK:      tile.grid () to () step ()
func.func @shifted(%a: memref<64x32xi8>, %c: memref<64x64xi32>) {
  %c0 = arith.constant 0 : index
  %up = arith.constant -1 : index
  %c16 = arith.constant 16 : index
  %k = arith.constant 32 : index
  tile.grid () to () step () {
    %old = tile.load %c[%up, %c0] : memref<64x64xi32> -> !acc
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %old) -> (!acc) {
      %x = tile.load %a[%c0, %p] : memref<64x32xi8> -> !in
      %next = tile.gemm %x, %x, %acc {transpose_b} : !in, !in, !acc
      scf.yield %next : !acc
    } {tile.split = 8}
    tile.store %sum, %c : !acc, memref<64x64xi32>
  }
  return
}

// CHECK-LABEL: func @automatic
// CHECK:      tile.grid (%{{.*}}) to (14) step (1)
func.func @automatic(%a: memref<64x3100xi8>, %c: memref<64x64xi32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %k = arith.constant 3100 : index
  tile.grid () to () step () {
    %zero = arith.constant dense<0> : !acc
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %zero) -> (!acc) {
      %x = tile.load %a[%c0, %p] : memref<64x3100xi8> -> !in
      %next = tile.gemm %x, %x, %acc {transpose_b} : !in, !in, !acc
      scf.yield %next : !acc
    }
    tile.store %sum, %c : !acc, memref<64x64xi32>
  }
  return
}

// Parts may be empty, and the starting value is added once, in place.
// CHECK-LABEL: func @dynamic
// CHECK:      memref.alloc(%{{.*}}) : memref<20x?x64x64xi32>
// CHECK:      tile.grid ({{.*}}) to (%{{.*}}, %{{.*}}, 64) step (64, 64, 8) warps 4
// CHECK-COUNT-20: tile.load {{.*}} -> tensor<8x64xi32>
func.func @dynamic(%a: memref<?x?xi8>, %c: memref<?x?xi32>, %from: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %m = memref.dim %a, %c0 : memref<?x?xi8>
  %k = memref.dim %a, %c1 : memref<?x?xi8>
  tile.grid (%i, %j) to (%m, %m) step (64, 64) {
    %old = tile.load %c[%i, %j] : memref<?x?xi32> -> !acc
    %sum = scf.for %p = %from to %k step %c16 iter_args(%acc = %old) -> (!acc) {
      %x = tile.load %a[%i, %p] : memref<?x?xi8> -> !in
      %y = tile.load %a[%j, %p] : memref<?x?xi8> -> !in
      %next = tile.gemm %x, %y, %acc {transpose_b} : !in, !in, !acc
      scf.yield %next : !acc
    } {tile.split = 20}
    tile.store %sum, %c[%i, %j] : !acc, memref<?x?xi32>
  }
  return
}

// With many parts a band is one row, whose warps add them in several rounds.
// CHECK-LABEL: func @many_parts
// CHECK:      tile.grid (%{{.*}}) to (16) step (1) warps 8
// CHECK:        scf.for
// CHECK:          tile.load {{.*}} -> tensor<64x1x256xi32>
// CHECK:          tile.reduce
func.func @many_parts(%a: memref<16x1120xi8>, %b: memref<9x1120xi8>, %c: memref<16x9xi32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %k = arith.constant 1120 : index
  tile.grid () to () step () {
    %zero = arith.constant dense<0> : tensor<16x256xi32>
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %zero) -> (tensor<16x256xi32>) {
      %x = tile.load %a[%c0, %p] : memref<16x1120xi8> -> tensor<16x16xi8>
      %y = tile.load %b[%c0, %p] : memref<9x1120xi8> -> tensor<256x16xi8>
      %next = tile.gemm %x, %y, %acc {transpose_b} : tensor<16x16xi8>, tensor<256x16xi8>, tensor<16x256xi32>
      scf.yield %next : tensor<16x256xi32>
    } {tile.split = 70}
    tile.store %sum, %c : tensor<16x256xi32>, memref<16x9xi32>
  }
  return
}

// Warps also share out the parts of a tile that is too small to cut. A part of one trip is no loop.
// CHECK-LABEL: func @small_tile
// CHECK:      tile.grid (%{{.*}}) to (100)
// CHECK-NOT:    scf.for
// CHECK:      tile.grid
// CHECK:        tile.load {{.*}} -> tensor<99x8xi32>
// CHECK:        tile.reduce
func.func @small_tile(%a: memref<100x8xi32>, %c: memref<8xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant 100 : index
  tile.grid () to () step () {
    %zero = arith.constant dense<0> : tensor<8xi32>
    %sum = scf.for %row = %c0 to %rows step %c1 iter_args(%acc = %zero) -> (tensor<8xi32>) {
      %x = tile.load %a[%row, %c0] : memref<100x8xi32> -> tensor<8xi32>
      %next = arith.addi %acc, %x : tensor<8xi32>
      scf.yield %next : tensor<8xi32>
    } {tile.split = 100}
    tile.store %sum, %c : tensor<8xi32>, memref<8xi32>
  }
  return
}
