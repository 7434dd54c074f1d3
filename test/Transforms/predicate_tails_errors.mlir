// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program=arch=sm_80 %{accesses}

!buffer = memref<8xf32, #tile.shared>
func.func @f(%x: memref<6xf32>) {
  tile.grid () to () step () {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f32
    %s = tile.alloc : !buffer
    // expected-error @below {{cp.async can fill only with zeros}}
    tile.copy %x[%c0] to %s fill %one via cp_async : memref<6xf32> to !buffer
  }
  return
}

// -----

!buffer = memref<8xf32, #tile.shared>
func.func @f(%x: memref<4xf32>, %i: index) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    // expected-error @below {{cp.async needs a tile that is sure to lie inside its buffer}}
    tile.copy %x to %s[%i] via cp_async : memref<4xf32> to !buffer
  }
  return
}
