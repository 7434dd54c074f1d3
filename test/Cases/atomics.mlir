// RUN: tile-fuzz %s

!tile = tensor<64x64xf32>
func.func @two_blocks(%halves: memref<64x64xf16> {fuzz.data = 0, fuzz.expect = 3},
                      %brains: memref<64x64xbf16> {fuzz.data = 0, fuzz.expect = 3}) {
  tile.grid (%i) to (2) step (1) {
    %v = arith.constant dense<1.5> : !tile
    tile.atomic <add> %v, %halves : !tile, memref<64x64xf16>
    tile.atomic <add> %v, %brains : !tile, memref<64x64xbf16>
  }
  return
}

// Neighbours in one thread's registers name the same element.
!places = tensor<256xi32>
func.func @pairs(%y: memref<128xf32> {fuzz.data = 0, fuzz.expect = 2},
                 %z: memref<128xf16> {fuzz.data = 0, fuzz.expect = 2}) {
  tile.grid () to () step () warps 1 {
    %i = tile.iota dim 0 : !places
    %two = arith.constant dense<2> : !places
    %half = arith.divui %i, %two : !places
    %ones = arith.constant dense<1.0> : tensor<256xf32>
    tile.atomic <add> %ones, %y rows %half : tensor<256xf32>, memref<128xf32>, !places
    tile.atomic <add> %ones, %z rows %half : tensor<256xf32>, memref<128xf16>, !places
  }
  return
}

// Every thread holds a small tile, and only one may add it.
func.func @replicas(%y: memref<i32> {fuzz.data = 0, fuzz.expect = 15}) {
  tile.grid (%i) to (5) step (1) warps 8 {
    %v = arith.constant dense<3> : tensor<i32>
    tile.atomic <add> %v, %y : tensor<i32>, memref<i32>
  }
  return
}

// NaN wins or loses as in arith, whether it is in memory or arrives.
func.func @max_with_nan(
    %keeps: memref<3xf32> {fuzz.data = dense<[0xFFC00000, -1.0, -5.0]> : tensor<3xf32>,
                           fuzz.expect = dense<[0x7FC00000, 0x7FC00000, -2.0]> : tensor<3xf32>},
    %ignores: memref<3xf32> {fuzz.data = dense<[0x7FC00000, -1.0, -5.0]> : tensor<3xf32>,
                             fuzz.expect = dense<[3.0, -1.0, -2.0]> : tensor<3xf32>}) {
  tile.grid (%i) to (2) step (1) {
    %v = arith.constant dense<[3.0, 0x7FC00000, -2.0]> : tensor<3xf32>
    tile.atomic <maximumf> %v, %keeps : tensor<3xf32>, memref<3xf32>
    tile.atomic <maxnumf> %v, %ignores : tensor<3xf32>, memref<3xf32>
  }
  return
}
