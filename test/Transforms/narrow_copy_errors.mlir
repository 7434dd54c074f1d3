// RUN: tile-opt %s --tile-lower-to-nvvm=arch=sm_80 --verify-diagnostics
// RUN: sed 's/ via cp_async :/ :/' %s \
// RUN:   | tile-run - --device=sim --check --arch=sm_80 --explain 2>&1 | FileCheck %s

// CHECK: copy goes through registers: cp.async copies 4, 8 or 16 bytes, but this copy allows only 2
// CHECK: load moves 2 bytes at a time, with guards at the edges

// A row of 27 f16 values is 54 bytes, so every second row starts 2 bytes off a 4-byte boundary.
// Without `via cp_async` this compiles, with guarded loads and zero fill.
!tile_buffer = memref<64x32xf16, #tile.shared>

func.func @narrow_copy(%weights: memref<50x27xf16>, %padded: memref<64x32xf16>) {
  tile.grid (%i, %j) to (64, 32) step (64, 32) {
    %buffer = tile.alloc : !tile_buffer
    // expected-error @below {{cp.async copies 4, 8 or 16 bytes, but this copy allows only 2}}
    tile.copy %weights[%i, %j] to %buffer via cp_async : memref<50x27xf16> to !tile_buffer
    tile.copy %buffer to %padded[%i, %j] : !tile_buffer to memref<64x32xf16>
  }
  return
}
