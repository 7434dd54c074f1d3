// RUN: tile-run %s --entry=copy --device=sim --check --arch=sm_80
// RUN: tile-run %s --entry=cast_operand --device=sim --check --arch=sm_80 \
// RUN:   --arg integers --arg integers --arg zeros

// Whole, this tile would take 280 registers in each thread.
func.func @copy(%x: memref<67x250xf64>, %y: memref<70x256xf64>) {
  tile.grid () to () step () warps 4 {
    tile.copy %x to %y shape [70, 256] : memref<67x250xf64> to memref<70x256xf64>
  }
  return
}

// The operand's layout repeats each element in many threads, which the wider
// elements that it is cast from have no room for.
!b = memref<64x32xf8E5M2, #tile.shared>
func.func @cast_operand(%a: memref<128x32xi32>, %b: memref<64x32xf8E5M2>,
                        %c: memref<128x64xf16>) {
  tile.grid () to () step () {
    %wide = tile.load %a : memref<128x32xi32> -> tensor<128x32xi32>
    %x = arith.sitofp %wide : tensor<128x32xi32> to tensor<128x32xf8E5M2>
    %y = tile.alloc : !b
    tile.copy %b to %y : memref<64x32xf8E5M2> to !b
    %zero = arith.constant dense<0.0> : tensor<128x64xf16>
    %z = tile.gemm %x, %y, %zero {transpose_b}
      : tensor<128x32xf8E5M2>, !b, tensor<128x64xf16>
    tile.store %z, %c : tensor<128x64xf16>, memref<128x64xf16>
  }
  return
}
