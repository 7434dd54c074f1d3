// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program --tile-normalize --tile-pack-nibbles

// expected-error @below {{the rows of a memref of i4 must be whole bytes}}
func.func @f(%x: memref<4x7xi4>) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<4x7xi4> -> tensor<4x8xi4>
    tile.store %v, %x : tensor<4x8xi4>, memref<4x7xi4>
  }
  return
}

// -----

func.func @f(%x: memref<4x8xi4>, %i: index) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<4x8xi4> -> tensor<4x8xi4>
    // expected-error @below {{i4 is written in whole bytes: along axis 1}}
    tile.store %v, %x[%i, %i] : tensor<4x8xi4>, memref<4x8xi4>
  }
  return
}

// -----

func.func @f(%x: memref<4x8xi4>) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<4x8xi4> -> tensor<4x8xi4>
    // expected-error @below {{does not compute in i4: convert to a wider type first}}
    %w = arith.addi %v, %v : tensor<4x8xi4>
    tile.store %w, %x : tensor<4x8xi4>, memref<4x8xi4>
  }
  return
}

// -----

func.func @f(%x: memref<4x8xi4>, %i: index) {
  tile.grid () to () step () {
    // expected-error @below {{a view of i4 must take whole bytes}}
    %y = memref.subview %x[0, %i] [4, 2] [1, 1] : memref<4x8xi4> to memref<4x2xi4, strided<[8, 1], offset: ?>>
    tile.copy %y to %x shape [4, 2] : memref<4x2xi4, strided<[8, 1], offset: ?>> to memref<4x8xi4>
  }
  return
}

// -----

func.func @f(%x: memref<8xi4>) {
  tile.grid () to () step () {
    %r = tile.iota dim 0 : tensor<4xi32>
    // expected-error @below {{rows of i4 cannot be counted along axis 0}}
    %v = tile.gather %x rows %r : memref<8xi4>, tensor<4xi32> -> tensor<4xi4>
    tile.store %v, %x : tensor<4xi4>, memref<8xi4>
  }
  return
}

// -----

func.func @f(%x: memref<4x8xi4>, %i: index) {
  tile.grid () to () step () {
    %s = tile.alloc : memref<4x8xi4, #tile.shared>
    // expected-error @below {{only registers can copy i4 other than byte for byte}}
    tile.copy %x[%i, %i] to %s via tma : memref<4x8xi4> to memref<4x8xi4, #tile.shared>
  }
  return
}

// -----

func.func @f(%x: memref<4x8xi4, strided<[1, 4]>>) {
  tile.grid () to () step () {
    // expected-error @below {{a cast cannot hide which axis}}
    %y = memref.cast %x : memref<4x8xi4, strided<[1, 4]>> to memref<4x8xi4, strided<[?, ?]>>
    tile.copy %y to %y : memref<4x8xi4, strided<[?, ?]>> to memref<4x8xi4, strided<[?, ?]>>
  }
  return
}
