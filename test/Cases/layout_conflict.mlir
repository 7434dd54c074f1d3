// RUN: tile-fuzz %s

// Eight warps split the scores' columns, and the second product needs all of a
// row. Each score is an integer that f16 holds.
!matrix = memref<192x64xf16>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>
func.func @chained(%q: memref<64x64xf16>, %k: !matrix, %v: !matrix,
                   %o: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c192 = arith.constant 192 : index
  tile.grid () to () step () warps 8 {
    %sq = tile.alloc : !buffer
    %sk = tile.alloc : !buffer
    %sv = tile.alloc : !buffer
    tile.copy %q to %sq : memref<64x64xf16> to !buffer
    %zero = arith.constant dense<0.0> : !acc
    %out = scf.for %j = %c0 to %c192 step %c64 iter_args(%acc = %zero) -> !acc {
      tile.copy %k[%j, %c0] to %sk : !matrix to !buffer
      tile.copy %v[%j, %c0] to %sv : !matrix to !buffer
      %scores = tile.gemm %sq, %sk, %zero {transpose_b} : !buffer, !buffer, !acc
      %p = arith.truncf %scores : !acc to tensor<64x64xf16>
      %next = tile.gemm %p, %sv, %acc : tensor<64x64xf16>, !buffer, !acc
      scf.yield %next : !acc
    } {tile.stages = 2}
    tile.store %out, %o : !acc, memref<64x64xf32>
  }
  return
}
