// RUN: tile-fuzz %s

// One warp's worth of elements is written, and sixteen warps read it.
!row = memref<32xf32, #tile.shared>
func.func @read_by_every_warp(%x: memref<32xf32>, %y: memref<64x32xf32>) {
  tile.grid () to () step () warps 16 {
    %s = tile.alloc : !row
    tile.copy %x to %s : memref<32xf32> to !row
    %row = tile.load %s : !row -> tensor<32xf32>
    %rows = tile.broadcast %row dim 0 : tensor<32xf32> -> tensor<64x32xf32>
    tile.store %rows, %y : tensor<64x32xf32>, memref<64x32xf32>
  }
  return
}

// The zeros must not land after the copy.
!buffer = memref<64x128xf32, #tile.shared>
!tile = tensor<64x128xf32>
func.func @write_after_write(%x: memref<64x128xf32>, %means: memref<64xf32>) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !tile
    tile.store %zero, %s : !tile, !buffer
    tile.copy %x to %s : memref<64x128xf32> to !buffer
    %values = tile.load %s : !buffer -> !tile
    %sums = tile.reduce <add> %values dim 1 : !tile -> tensor<64xf32>
    %count = arith.constant dense<128.0> : tensor<64xf32>
    %mean = arith.divf %sums, %count : tensor<64xf32>
    tile.store %mean, %means : tensor<64xf32>, memref<64xf32>
  }
  return
}
