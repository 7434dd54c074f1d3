// RUN: split-file %s %t
// DEFINE: %{case} =
// DEFINE: %{check} = not tile-fuzz --device=reference %t/%{case} \
// DEFINE:   | FileCheck %t/%{case}
// REDEFINE: %{case} = race
// RUN: %{check}
// REDEFINE: %{case} = different_atomics
// RUN: %{check}
// REDEFINE: %{case} = read_beside_atomics
// RUN: %{check}
// REDEFINE: %{case} = repeated_row
// RUN: %{check}
// REDEFINE: %{case} = read_by_all
// RUN: %{check}
// REDEFINE: %{case} = unwritten_shared
// RUN: %{check}
// REDEFINE: %{case} = unwritten_workspace
// RUN: %{check}
// REDEFINE: %{case} = branch_on_unwritten
// RUN: %{check}
// REDEFINE: %{case} = released_workspace
// RUN: %{check}
// REDEFINE: %{case} = assertion
// RUN: %{check}
// REDEFINE: %{case} = overhanging_subview
// RUN: %{check}
// REDEFINE: %{case} = overhanging_cast
// RUN: %{check}
// REDEFINE: %{case} = false_cast
// RUN: %{check}
// REDEFINE: %{case} = no_step
// RUN: %{check}
// REDEFINE: %{case} = endless_recursion
// RUN: %{check}
// REDEFINE: %{case} = odd_type
// RUN: %{check}

//--- race
func.func @race(%y: memref<9xf32>) {
  tile.grid (%i) to (8) step (4) {
    %v = arith.constant dense<1.0> : tensor<5xf32>
    // CHECK: :[[@LINE+1]]:{{.*}}'tile.store' races with another iteration of the grid
    tile.store %v, %y[%i] : tensor<5xf32>, memref<9xf32>
  }
  return
}

//--- read_by_all
func.func @read_by_all(%y: memref<2xf32>) {
  tile.grid (%i) to (2) step (1) {
    %v = tile.load %y : memref<2xf32> -> tensor<1xf32>
    %c0 = arith.constant 0 : index
    %is_last = arith.cmpi ne, %i, %c0 : index
    scf.if %is_last {
      // CHECK: :[[@LINE+1]]:{{.*}}'tile.store' races with another iteration of the grid
      tile.store %v, %y : tensor<1xf32>, memref<2xf32>
    }
  }
  return
}

//--- unwritten_shared
func.func @unwritten_shared(%y: memref<2x2xf32>) {
  tile.grid () to () step () {
    %s = tile.alloc : memref<2x2xf32, #tile.shared>
    %zero = arith.constant dense<0.0> : tensor<2x2xf32>
    %v = tile.gemm %zero, %s, %zero
      : tensor<2x2xf32>, memref<2x2xf32, #tile.shared>, tensor<2x2xf32>
    // CHECK: :[[@LINE+1]]:{{.*}}'tile.store' writes an undefined value to an argument
    tile.store %v, %y : tensor<2x2xf32>, memref<2x2xf32>
  }
  return
}

//--- unwritten_workspace
func.func @unwritten_workspace(%y: memref<2xf32>) {
  %w = memref.alloc() : memref<2xf32>
  tile.grid () to () step () {
    // CHECK: :[[@LINE+1]]:{{.*}}'tile.copy' writes an undefined value to an argument
    tile.copy %w to %y : memref<2xf32> to memref<2xf32>
  }
  return
}

//--- branch_on_unwritten
func.func @branch_on_unwritten() {
  %w = memref.alloc() : memref<i1>
  %c = memref.load %w[] : memref<i1>
  // CHECK: :[[@LINE+1]]:{{.*}}'scf.if' depends on an undefined value
  scf.if %c {}
  return
}

//--- released_workspace
func.func @released_workspace() {
  %w = memref.alloc() : memref<f32>
  memref.dealloc %w : memref<f32>
  // CHECK: :[[@LINE+1]]:{{.*}}'memref.load' uses a buffer that no longer exists
  %v = memref.load %w[] : memref<f32>
  return
}

//--- assertion
func.func @assertion(%holds: i1 {fuzz.value = 0}) {
  // CHECK: :[[@LINE+1]]:{{.*}}'cf.assert' failed: too wide
  cf.assert %holds, "too wide"
  return
}

//--- overhanging_subview
func.func @overhanging_subview(%x: memref<8xf32>, %i: index {fuzz.value = 5}) {
  // CHECK: :[[@LINE+1]]:{{.*}}takes 4 elements at offset 5 and step 1 from the 8 of axis 0
  %v = memref.subview %x[%i] [4] [1]
    : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>
  return
}

//--- overhanging_cast
func.func @overhanging_cast(%x: memref<8xf32>) {
  // CHECK: :[[@LINE+1]]:{{.*}}'memref.reinterpret_cast' reaches outside its buffer
  %v = memref.reinterpret_cast %x to offset: [0], sizes: [5], strides: [2]
    : memref<8xf32> to memref<5xf32, strided<[2]>>
  return
}

//--- false_cast
func.func @false_cast(%x: memref<?xf32> {fuzz.shape = [7]}) {
  // CHECK: :[[@LINE+1]]:{{.*}}sizes or strides that its result type does not allow
  %v = memref.cast %x : memref<?xf32> to memref<8xf32>
  return
}

//--- no_step
func.func @no_step(%n: index {fuzz.value = 0}) {
  // CHECK: :[[@LINE+1]]:{{.*}}'scf.for' needs a positive step
  scf.for %i = %n to %n step %n {}
  return
}

//--- endless_recursion
func.func @endless_recursion() {
  // CHECK: :[[@LINE+1]]:{{.*}}'func.call' nests calls too deeply
  func.call @endless_recursion() : () -> ()
  return
}

//--- odd_type
func.func @odd_type() {
  // CHECK: :[[@LINE+1]]:{{.*}}has no values of type 'i7'
  %v = arith.constant 1 : i7
  return
}

//--- different_atomics
// CHECK: races with another iteration of the grid
func.func @f(%y: memref<4xi32>) {
  tile.grid (%i) to (2) step (1) {
    %v = tile.iota dim 0 : tensor<4xi32>
    tile.atomic <add> %v, %y : tensor<4xi32>, memref<4xi32>
    tile.atomic <maxsi> %v, %y : tensor<4xi32>, memref<4xi32>
  }
  return
}

//--- read_beside_atomics
// CHECK: races with another iteration of the grid
func.func @f(%y: memref<4xi32>) {
  tile.grid (%i) to (2) step (1) {
    %v = tile.iota dim 0 : tensor<4xi32>
    tile.atomic <add> %v, %y : tensor<4xi32>, memref<4xi32>
    %w = tile.load %y : memref<4xi32> -> tensor<4xi32>
  }
  return
}

//--- repeated_row
// CHECK: 'tile.scatter' writes an element twice
func.func @f(%y: memref<4xi32>) {
  tile.grid () to () step () {
    %v = arith.constant dense<[0, 2, 0]> : tensor<3xi32>
    tile.scatter %v, %y rows %v : tensor<3xi32>, memref<4xi32>, tensor<3xi32>
  }
  return
}
