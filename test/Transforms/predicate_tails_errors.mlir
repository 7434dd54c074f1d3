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

// -----

// Words of this view would start at odd elements, because a pixel of padding
// has three.
!image = memref<8x12x3xf16>
!rows = memref<8x48xf16, #tile.view>
!buffer = memref<8x48xf16, #tile.shared>
func.func @f(%x: !image {tile.align = 16}) {
  %v = tile.view %x map affine_map<(h, e) -> (h, e floordiv 3 - 1, e mod 3)> : !image -> !rows
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    // expected-error @below {{cp.async copies 4, 8 or 16 bytes, but this copy allows only 2}}
    tile.copy %v to %s via cp_async : !rows to !buffer
  }
  return
}
