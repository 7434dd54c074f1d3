// An integer that a loop carries has facts of its own, not those of the loop's index.
// RUN: tile-fuzz %s --arch=sm_70,sm_80,sm_90
// RUN: tile-compile %s --entry=useful --arch=sm_80 --explain -o %t 2>&1 | FileCheck %s

// The second load starts at column 8, outside the row.
func.func @reads(%x: memref<2x8xf32> {fuzz.data = 1},
    %y: memref<8xf32> {fuzz.expect = dense<[1., 1., 1., 1., 0., 0., 0., 0.]> : tensor<8xf32>}) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  tile.grid () to () step () {
    %r = scf.for %p = %c0 to %c8 step %c4 iter_args(%at = %c0) -> (index) {
      %v = tile.load %x[%c0, %at] : memref<2x8xf32> -> tensor<4xf32>
      tile.store %v, %y[%p] : tensor<4xf32>, memref<8xf32>
      %next = arith.addi %at, %c8 : index
      scf.yield %next : index
    }
  }
  return
}

func.func @writes(%x: memref<2x4xi32> {fuzz.data = 0,
    fuzz.expect = dense<[[7, 7, 0, 0], [0, 0, 0, 0]]> : tensor<2x4xi32>}) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  tile.grid () to () step () {
    %r = scf.for %p = %c0 to %c4 step %c2 iter_args(%at = %c0) -> (index) {
      %v = arith.constant dense<7> : tensor<2xi32>
      tile.store %v, %x[%c0, %at] : tensor<2xi32>, memref<2x4xi32>
      %next = arith.addi %at, %c4 : index
      scf.yield %next : index
    }
  }
  return
}

func.func @sums(%y: memref<i64> {fuzz.expect = 12000000000}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c12 = arith.constant 12 : index
  %big = arith.constant 1000000000 : index
  tile.grid () to () step () {
    %r = scf.for %p = %c0 to %c12 step %c1 iter_args(%sum = %c0) -> (index) {
      %next = arith.addi %sum, %big : index
      scf.yield %next : index
    }
    %w = arith.index_cast %r : index to i64
    memref.store %w, %y[] : memref<i64>
  }
  return
}

// It is not below the size that bounds the loop.
func.func @outruns_its_loop(%x: memref<?xi32> {fuzz.shape = [4], fuzz.data = 1},
                            %y: memref<4xi32> {fuzz.expect = dense<[1, 1, 0, 0]> : tensor<4xi32>}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %x, %c0 : memref<?xi32>
  tile.grid () to () step () {
    %r = scf.for %p = %c0 to %n step %c1 iter_args(%at = %c0) -> (index) {
      %v = memref.load %x[%at] : memref<?xi32>
      memref.store %v, %y[%p] : memref<4xi32>
      %next = arith.addi %at, %c3 : index
      scf.yield %next : index
    }
  }
  return
}

// 120 + 3 * 3 wraps to -127, which is no multiple of 3.
func.func @wraps(%y: memref<i8> {fuzz.expect = -1}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %first = arith.constant 120 : i8
  %three = arith.constant 3 : i8
  tile.grid () to () step () {
    %r = scf.for %p = %c0 to %c3 step %c1 iter_args(%sum = %first) -> (i8) {
      %next = arith.addi %sum, %three : i8
      scf.yield %next : i8
    }
    %rest = arith.remsi %r, %three : i8
    memref.store %rest, %y[] : memref<i8>
  }
  return
}

// The trips bound an offset that goes through two loops, and its divisor allows vectors.
// CHECK: load moves 16 bytes at a time, without guards
// CHECK: store moves 16 bytes at a time, without guards
func.func @useful(%x: memref<3072xf32> {tile.align = 16}, %y: memref<3072xf32> {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c512 = arith.constant 512 : index
  tile.grid () to () step () warps 4 {
    %end = scf.for %i = %c0 to %c2 step %c1 iter_args(%row = %c0) -> (index) {
      %after = scf.for %j = %c0 to %c3 step %c1 iter_args(%at = %row) -> (index) {
        %v = tile.load %x[%at] : memref<3072xf32> -> tensor<512xf32>
        tile.store %v, %y[%at] : tensor<512xf32>, memref<3072xf32>
        %next = arith.addi %at, %c512 : index
        scf.yield %next : index
      }
      scf.yield %after : index
    }
  }
  return
}
