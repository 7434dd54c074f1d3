// RUN: tile-fuzz %s

// tf32 would drop the 2^-12, and give 32.
!matrix = memref<32x32xf32>
!buffer = memref<32x32xf32, #tile.shared>
func.func @f32_means_f32(%a: !matrix {fuzz.data = 1},
                         %b: !matrix {fuzz.data = 1.000244140625},
                         %c: !matrix {fuzz.expect = 32.0078125}) {
  tile.grid () to () step () {
    %sa = tile.alloc : !buffer
    %sb = tile.alloc : !buffer
    tile.copy %a to %sa : !matrix to !buffer
    tile.copy %b to %sb : !matrix to !buffer
    %zero = arith.constant dense<0.0> : tensor<32x32xf32>
    %product = tile.gemm %sa, %sb, %zero : !buffer, !buffer, tensor<32x32xf32>
    tile.store %product, %c : tensor<32x32xf32>, !matrix
  }
  return
}
