// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program=arch=sm_80 %{instructions} --tile-infer-layouts

func.func @f(%x: memref<256x256xf32>) {
  tile.grid () to () step () warps 4 {
    // expected-error @below {{needs 512 registers in each thread, but the limit with 4 warps is 255}}
    %v = tile.load %x : memref<256x256xf32> -> tensor<256x256xf32>
    tile.store %v, %x : tensor<256x256xf32>, memref<256x256xf32>
  }
  return
}

// -----

!tile = tensor<128x128xf32>
func.func @f(%x: memref<128x128xf32>, %n: index) {
  tile.grid () to () step () warps 4 {
    %v = tile.load %x : memref<128x128xf32> -> !tile
    // expected-error @below {{needs 256 registers in each thread, but the limit with 4 warps is 255}}
    %r:2 = scf.for %i = %n to %n step %n iter_args(%p = %v, %q = %v)
        -> (!tile, !tile) {
      scf.yield %q, %p : !tile, !tile
    }
  }
  return
}
