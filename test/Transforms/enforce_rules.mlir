// RUN: tile-opt %s --tile-check-program %{rules} --split-input-file --verify-diagnostics | FileCheck %s

// What facts prove costs nothing.
// CHECK-LABEL: func @proven
// CHECK-NOT: {{cf.assert|arith.select}}
// CHECK: return
!row = memref<8xf32, strided<[1], offset: ?>>
func.func @proven(%x: memref<?x8xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?x8xf32>
  tile.grid (%i) to (%n) step (1) {
    %row = memref.subview %x[%i, 0] [1, 8] [1, 1] : memref<?x8xf32> to !row
    %v = tile.load %row : !row -> tensor<8xf32>
    tile.store %v, %row : tensor<8xf32>, !row
  }
  return
}

// -----

// The host checks a step where the loop runs, and the loop stays as it is.
// CHECK-LABEL: func @checked
// CHECK-SAME: %[[N:[^:]*]]: index {{.*}}, %[[STEP:[^:]*]]: index
// CHECK: arith.cmpi sgt, %[[N]]
// CHECK-NEXT: scf.if
// CHECK: arith.cmpi sgt, %[[STEP]]
// CHECK-NEXT: cf.assert
// CHECK: tile.grid
// CHECK-NEXT: scf.for {{.*}} to %[[N]] step %[[STEP]]
func.func @checked(%n: index {tile.at_most = 100}, %step: index {tile.at_most = 100}) {
  tile.grid (%i) to (%n) step (1) {
    scf.for %j = %i to %n step %step { tile.print "j", %j : index }
  }
  return
}

// -----

!one = memref<f32, strided<[], offset: ?>>
func.func @chosen_scalar(%x: memref<4xf32>, %y: !one, %c: i1) {
  tile.grid (%i) to (8) step (1) {
    %one = memref.subview %x[%i] [1] [1] : memref<4xf32> to !one
    // expected-error @below {{cannot take a memref of rank 0 that is not sure to fit its parent}}
    %chosen = arith.select %c, %one, %y : !one
    %v = tile.load %chosen : !one -> tensor<f32>
    tile.print "v", %v : tensor<f32>
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
!part = memref<?xf32, strided<[1]>, #tile.shared>
func.func @fixed_size_of_a_part() {
  tile.grid (%i) to (8) step (1) {
    %buffer = tile.alloc : !buffer
    %part = memref.subview %buffer[0] [%i] [1] : !buffer to !part
    // expected-error @below {{takes a fixed size from a part of a buffer that may be smaller}}
    %four = memref.subview %part[0] [4] [1] : !part to memref<4xf32, strided<[1]>, #tile.shared>
    %v = tile.load %four : memref<4xf32, strided<[1]>, #tile.shared> -> tensor<4xf32>
    tile.print "v", %v : tensor<4xf32>
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
!part = memref<?xf32, strided<[1]>, #tile.shared>
func.func @cast_of_a_part() {
  tile.grid (%i) to (8) step (1) {
    %buffer = tile.alloc : !buffer
    %part = memref.subview %buffer[0] [%i] [1] : !buffer to !part
    // expected-error @below {{promises a size that only the device knows}}
    %four = memref.cast %part : !part to memref<4xf32, strided<[1]>, #tile.shared>
    %v = tile.load %four : memref<4xf32, strided<[1]>, #tile.shared> -> tensor<4xf32>
    tile.print "v", %v : tensor<4xf32>
  }
  return
}

// -----

!spaced = memref<4xf32, strided<[?]>>
func.func @hidden_stride(%x: !spaced, %y: !spaced, %c: i1) {
  tile.grid () to () step () {
    %chosen = arith.select %c, %x, %y : !spaced
    // expected-error @below {{promises a stride that control flow hides}}
    %dense = memref.cast %chosen : !spaced to memref<4xf32>
    %v = tile.load %dense : memref<4xf32> -> tensor<4xf32>
    tile.print "v", %v : tensor<4xf32>
  }
  return
}
