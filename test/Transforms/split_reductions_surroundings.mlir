// Splitting a sum keeps the rest of its grid, and its pins, working.
// RUN: tile-fuzz %s --arch=sm_90,sm_100
// RUN: tile-compile %s --arch=sm_90 --explain -o /dev/null 2>&1 | FileCheck %s

!g = memref<64x256xf16>
!s = memref<64x32xf16, #tile.shared>
!acc = tensor<64x64xf32>

// Both loops use the same buffers.
// CHECK: the sum is split into 2 parts
func.func @second_of_two_sums(%a: !g, %b: !g, %d: !g, %e: !g, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %k = arith.constant 256 : index
  tile.grid () to () step () {
    %sa = tile.alloc : !s
    %sb = tile.alloc : !s
    %zero = arith.constant dense<0.0> : !acc
    %first = scf.for %p = %c0 to %k step %c32 iter_args(%acc = %zero) -> (!acc) {
      tile.copy %a[%c0, %p] to %sa : !g to !s
      tile.copy %b[%c0, %p] to %sb : !g to !s
      %n = tile.gemm %sa, %sb, %acc {transpose_b} : !s, !s, !acc
      scf.yield %n : !acc
    }
    %sum = scf.for %p = %c0 to %k step %c32 iter_args(%acc = %first) -> (!acc) {
      tile.copy %d[%c0, %p] to %sa : !g to !s
      tile.copy %e[%c0, %p] to %sb : !g to !s
      %n = tile.gemm %sa, %sb, %acc {transpose_b} : !s, !s, !acc
      scf.yield %n : !acc
    } {tile.split = 2}
    tile.store %sum, %c : !acc, memref<64x64xf32>
  }
  return
}

// Each part still knows that its index fits the 32 bits of TMA.
// CHECK: the sum is split into 2 parts
func.func @pinned_with_any_step(%a: memref<?x?xf16> {fuzz.shape = [64, 256]},
    %c: memref<64x64xf32>, %step: index {fuzz.value = 32, tile.multiple_of = 8}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  tile.grid () to () step () {
    %s = tile.alloc : !s
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %step iter_args(%acc = %zero) -> (!acc) {
      tile.copy %a[%c0, %p] to %s via tma : memref<?x?xf16> to !s
      %n = tile.gemm %s, %s, %acc {transpose_b} : !s, !s, !acc
      scf.yield %n : !acc
    } {tile.split = 2}
    tile.store %sum, %c : !acc, memref<64x64xf32>
  }
  return
}

// TMA cannot give this fill, which only the loop's own bound shows to be unused.
// CHECK: the sum is not split: a pinned copy in the loop may rely on its bound
func.func @pinned_with_a_fill(%a: memref<64x?xf16> {fuzz.shape = [64, 256], tile.multiple_of = 32},
                              %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f16
  %k = memref.dim %a, %c1 : memref<64x?xf16>
  tile.grid () to () step () {
    %s = tile.alloc : !s
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %c32 iter_args(%acc = %zero) -> (!acc) {
      tile.copy %a[%c0, %p] to %s fill %one via tma : memref<64x?xf16> to !s
      %n = tile.gemm %s, %s, %acc {transpose_b} : !s, !s, !acc
      scf.yield %n : !acc
    } {tile.split = 2}
    tile.store %sum, %c : !acc, memref<64x64xf32>
  }
  return
}
