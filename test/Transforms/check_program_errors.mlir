// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program=arch=sm_80

// expected-error @below {{a program is one block that returns nothing}}
func.func @f(%x: i32) -> i32 {
  return %x : i32
}

// -----

// expected-error @below {{a program is one block that returns nothing}}
func.func @f() {
  return
^next:
  return
}

// -----

// expected-error @below {{arguments are global memrefs and scalars, not 'tensor<4xf32>'}}
func.func @f(%x: tensor<4xf32>) {
  return
}

// -----

// expected-error @below {{tile programs have no type 'i7'}}
func.func @f(%x: i7) {
  return
}

// -----

// expected-error @below {{a memref must be strided, global or shared, and of integers or floats}}
func.func @f(%x: memref<4xindex>) {
  return
}

// -----

// expected-error @below {{cannot stand outside a func.func}}
memref.global "private" @table : memref<4xf32>

// -----

func.func private @helper()
func.func @f() {
  // expected-error @below {{cannot inline this call: a helper needs a body}}
  func.call @helper() : () -> ()
  return
}

// -----

func.func @f(%x: memref<4xf32>) {
  // expected-error @below {{must stand inside a tile.grid}}
  %v = tile.load %x : memref<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @f() {
  tile.grid () to () step () {
    // expected-error @below {{must stand outside a tile.grid}}
    %w = memref.alloc() : memref<4xf32>
  }
  return
}

// -----

func.func @f() {
  tile.grid () to () step () {
    // expected-error @below {{is not part of the tile language}}
    %v = tensor.empty() : tensor<4xf32>
  }
  return
}

// -----

func.func @f() {
  tile.grid () to () step () {
    // expected-error @below {{tile programs have no type 'vector<4xf32>'}}
    %v = arith.constant dense<0.0> : vector<4xf32>
  }
  return
}

// -----

func.func @f(%x: f32, %n: index) {
  tile.grid () to () step () {
    // expected-error @below {{a tile needs static, positive sizes}}
    %v = tensor.splat %x[%n] : tensor<?xf32>
  }
  return
}

// -----

func.func @f(%x: f32) {
  tile.grid () to () step () {
    // expected-error @below {{a tile has at most 4194304 elements, and rank at most 8}}
    %v = tensor.splat %x : tensor<4096x4096xf32>
  }
  return
}

// -----

func.func @f(%x: f32) {
  tile.grid () to () step () {
    // expected-error @below {{must be a #tile.layout of that shape}}
    %v = tensor.splat %x : tensor<4xf32, "rows">
  }
  return
}

// -----

#half = #tile.layout<[16], lane = [d0 mod 16]>
func.func @f(%x: f32) {
  tile.grid () to () step () {
    // expected-error @below {{a register layout has 32 lanes, and no offset or swizzle}}
    %v = tensor.splat %x : tensor<16xf32, #half>
  }
  return
}

// -----

#twice = #tile.layout<[32], register = [any 2], lane = [d0 mod 32]>
func.func @f(%x: f32) {
  tile.grid () to () step () {
    // expected-error @below {{a layout cannot repeat elements among registers}}
    %v = tensor.splat %x : tensor<32xf32, #twice>
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{shared memory comes only from tile.alloc}}
  %s = memref.alloc() : memref<8xf32, #tile.shared>
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
func.func @f(%n: index) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    // expected-error @below {{a view of shared memory needs constant, positive steps}}
    %v = memref.subview %s[0] [2] [%n]
      : !buffer to memref<2xf32, strided<[?]>, #tile.shared>
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
func.func @f(%c: i1) {
  tile.grid () to () step () {
    %outer = tile.alloc : !buffer
    // expected-error @below {{a shared buffer cannot leave the region that allocates it}}
    %s = scf.if %c -> !buffer {
      %inner = tile.alloc : !buffer
      scf.yield %inner : !buffer
    } else {
      scf.yield %outer : !buffer
    }
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
!view = memref<4xf32, strided<[1]>, #tile.shared>
func.func @f(%c: i1) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %t = tile.alloc : memref<9xf32, #tile.shared>
    %u = memref.subview %s[0] [4] [1] : !buffer to !view
    %v = memref.subview %t[0] [4] [1] : memref<9xf32, #tile.shared> to !view
    // expected-error @below {{chooses between buffers of different types}}
    %w = arith.select %c, %u, %v : !view
  }
  return
}

// -----

func.func @f(%n: index) {
  %v = arith.constant dense<0.0> : tensor<4xf32>
  // expected-error @below {{control flow outside a grid cannot carry tiles}}
  %w = scf.for %i = %n to %n step %n iter_args(%t = %v) -> tensor<4xf32> {
    scf.yield %t : tensor<4xf32>
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
func.func @f() {
  tile.grid () to () step () {
    // expected-error @below {{only the compiler may set: remove 'offset'}}
    %s = tile.alloc offset 0 : !buffer
  }
  return
}

// -----

func.func @f(%i: index) {
  tile.grid () to () step () {
    %v = tile.iota dim 0 : tensor<4xi32>
    // expected-error @below {{takes only a tile of rank 0: reduce it first}}
    %e = tensor.extract %v[%i] : tensor<4xi32>
  }
  return
}

// -----

func.func @f(%x: memref<?x?xf32>, %i: index) {
  tile.grid () to () step () {
    // expected-error @below {{needs a constant that names an axis}}
    %n = memref.dim %x, %i : memref<?x?xf32>
  }
  return
}

// -----

func.func @f(%y: memref<4xi32>) {
  tile.grid () to () step () {
    %v = tile.iota dim 0 : tensor<4xi32>
    // expected-error @below {{has an attribute that only the compiler may set}}
    tile.store %v, %y {staged} : tensor<4xi32>, memref<4xi32>
  }
  return
}

// -----

func.func @f() {
  tile.grid () to () step () {
    // expected-error @below {{must give a tile's elements as dense<...>}}
    %v = arith.constant sparse<[[1]], [5]> : tensor<4xi32>
  }
  return
}

// -----

func.func @f() {
  tile.grid () to () step () {
    // expected-error @below {{cannot make a memref}}
    %v = arith.constant dense<1> : memref<4xi32>
  }
  return
}

// -----

func.func @f() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  tile.grid () to () step () {
    // expected-error @below {{needs a positive step}}
    scf.for %i = %c0 to %c8 step %c0 {
    }
  }
  return
}

// -----

func.func @f(%x: memref<8xf32>, %i: index) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<8xf32> -> tensor<8xf32>
    %r = tile.combine %v dim 0 : tensor<8xf32> -> tensor<f32> {
    ^bb0(%a: f32, %b: f32):
      // expected-error @below {{cannot stand in a combiner, which holds only arith and math ops on scalars}}
      %c = memref.load %x[%i] : memref<8xf32>
      tile.yield %c : f32
    }
  }
  return
}

// -----

func.func @f(%x: memref<8xi4>) {
  // expected-error @below {{cannot remap i4, whose elements share bytes}}
  %odd = tile.view %x map affine_map<(i) -> (2 * i + 1)>
    : memref<8xi4> -> memref<4xi4, #tile.view>
  return
}
