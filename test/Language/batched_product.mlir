// RUN: %{on-all} %s
// RUN: tile-compile %s --arch=sm_90 --entry=buffers --explain -o /dev/null 2>&1 | FileCheck %s

func.func @by_hand(
    %a: memref<2x1x2xi32> {fuzz.data = dense<[[[1, 2]], [[3, 4]]]> : tensor<2x1x2xi32>},
    %b: memref<2x2x1xi32> {fuzz.data = dense<[[[5], [6]], [[7], [8]]]> : tensor<2x2x1xi32>},
    %c: memref<2x1x1xi32> {fuzz.data = 100, fuzz.expect = dense<[[[117]], [[153]]]> : tensor<2x1x1xi32>}) {
  tile.grid () to () step () {
    %x = tile.load %a : memref<2x1x2xi32> -> tensor<2x1x2xi32>
    %y = tile.load %b : memref<2x2x1xi32> -> tensor<2x2x1xi32>
    %z = tile.load %c : memref<2x1x1xi32> -> tensor<2x1x1xi32>
    %r = tile.gemm %x, %y, %z : tensor<2x1x2xi32>, tensor<2x2x1xi32>, tensor<2x1x1xi32>
    tile.store %r, %c : tensor<2x1x1xi32>, memref<2x1x1xi32>
  }
  return
}

// CHECK: gemm uses wgmma
// CHECK-NOT: layout conversion goes through shared memory
!left = memref<2x64x32xf16, #tile.shared>
!right = memref<2x48x32xf16, #tile.shared>
!sums = tensor<2x64x48xf32>
func.func @buffers(%a: memref<2x64x96xf16> {tile.align = 16}, %b: memref<2x48x96xf16> {tile.align = 16},
                   %c: memref<2x64x48xf32> {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c96 = arith.constant 96 : index
  tile.grid () to () step () {
    %x = tile.alloc : !left
    %y = tile.alloc : !right
    %zero = arith.constant dense<0.0> : !sums
    %r = scf.for %k = %c0 to %c96 step %c32 iter_args(%sum = %zero) -> !sums {
      tile.copy %a[%c0, %c0, %k] to %x : memref<2x64x96xf16> to !left
      tile.copy %b[%c0, %c0, %k] to %y : memref<2x48x96xf16> to !right
      %next = tile.gemm %x, %y, %sum {transpose_b} : !left, !right, !sums
      scf.yield %next : !sums
    } {tile.stages = 2}
    tile.store %r, %c : !sums, memref<2x64x48xf32>
  }
  return
}

!tiles = tensor<2x2x16x16xf16>
!wide = tensor<2x2x16x16xf32>
func.func @two_batches_masked(%a: memref<2x2x16x16xf16>, %c: memref<2x2x16x16xf32>) {
  tile.grid () to () step () warps 1 {
    %x = tile.load %a : memref<2x2x16x16xf16> -> !tiles
    %none = arith.constant dense<0.0> : !tiles
    %seen = arith.cmpf ogt, %x, %none : !tiles
    %zero = arith.constant dense<0.0> : !wide
    %token = tile.gemm_async %x, %x, %zero mask %seen {transpose_a}
      : !tiles, !tiles, !wide, tensor<2x2x16x16xi1>
    %r = tile.wait %token : !tile.token -> !wide
    tile.store %r, %c : !wide, memref<2x2x16x16xf32>
  }
  return
}
