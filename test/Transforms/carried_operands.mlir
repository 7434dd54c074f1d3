// An operand's layout repeats elements in several warps. One carried tile would
// fit in it, but the three that are tied to it would not.

// RUN: tile-fuzz %s --arch=sm_80,sm_90

!x = memref<192x32xf32>
!tile = tensor<192x32xf32>
!half = tensor<192x32xf16>
!buffer = memref<192x32xf16, #tile.shared>
!acc = tensor<32x32xf32>
!large = tensor<128x128xf32>

func.func @rotate(%x: !x, %b: memref<192x32xf16>, %y: memref<32x32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  tile.grid () to () step () warps 4 {
    %s = tile.alloc : !buffer
    tile.copy %b to %s : memref<192x32xf16> to !buffer
    %one = arith.constant dense<1.0> : !tile
    %zero = arith.constant dense<0.0> : !acc
    %r:4 = scf.for %i = %c0 to %c5 step %c1
        iter_args(%sum = %zero, %oldest = %one, %older = %one, %old = %one) -> (!acc, !tile, !tile, !tile) {
      %a = arith.truncf %oldest : !tile to !half
      %next = tile.gemm %a, %s, %sum {transpose_a} : !half, !buffer, !acc
      %new = tile.load %x[%i, %c0] : !x -> !tile
      scf.yield %next, %older, %old, %new : !acc, !tile, !tile, !tile
    }
    tile.store %r#0, %y : !acc, memref<32x32xf32>
  }
  return
}

// Each of these tiles would fit four warps.
func.func @swap(%x: memref<3x128x128xf32>, %y: memref<128x128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  tile.grid () to () step () {
    %one = arith.constant dense<1.0> : !large
    %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%older = %one, %old = %one) -> (!large, !large) {
      %new = tile.load %x[%i, %c0, %c0] : memref<3x128x128xf32> -> !large
      scf.yield %old, %new : !large, !large
    }
    tile.store %r#0, %y : !large, memref<128x128xf32>
  }
  return
}
