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

// Pins that disagree meet in one op, and through a value that has none.
#by_lane = #tile.layout<[64], register = [d0 div 32 mod 2], lane = [d0 mod 32]>
#in_pairs = #tile.layout<[64], register = [d0 mod 2], lane = [d0 div 2 mod 32]>
!one = tensor<64xi32, #by_lane>
!other = tensor<64xi32, #in_pairs>
func.func @two_pins(%x: memref<64xi32>, %y: memref<i32>) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<64xi32> -> !one
    %free = tile.scan <add> %v dim 0 : !one -> tensor<64xi32>
    %w = tile.scan <maxsi> %free dim 0 : tensor<64xi32> -> !other
    tile.store %w, %x : !other, memref<64xi32>
    %r:2 = tile.combine %v, %w dim 0 : !one, !other -> tensor<i32>, tensor<i32> {
    ^bb0(%a: i32, %b: i32, %c: i32, %d: i32):
      %first = arith.addi %a, %c : i32
      %second = arith.addi %b, %d : i32
      tile.yield %first, %second : i32, i32
    }
    %both = arith.subi %r#0, %r#1 : tensor<i32>
    tile.store %both, %y : tensor<i32>, memref<i32>
  }
  return
}
