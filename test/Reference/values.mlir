// RUN: tile-fuzz %s --device=reference

// The reference judges everything else, so these results are worked out from
// the ops' definitions.

#matrix = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
!matrix = memref<2x3xi32>
!tile = tensor<2x3xi32>

func.func @windows(
    %x: !matrix {fuzz.data = #matrix},
    %filled: !matrix {fuzz.expect = dense<[[9, 4, 5], [9, 9, 9]]> : !tile},
    %swapped: !matrix {fuzz.expect = dense<[[2, 5, 0], [3, 6, 0]]> : !tile},
    %clipped: !matrix {fuzz.data = 7,
                       fuzz.expect = dense<[[7, 4, 5], [7, 7, 7]]> : !tile},
    %shifted: !matrix {fuzz.data = #matrix,
                       fuzz.expect = dense<[[1, 1, 2], [4, 4, 5]]> : !tile}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %back = arith.constant -1 : index
  %nine = arith.constant 9 : i32
  tile.grid () to () step () {
    %0 = tile.load %x[%c1, %back] fill %nine : !matrix -> !tile
    tile.store %0, %filled : !tile, !matrix
    tile.copy %x[%c0, %c1] dims [1, 0] to %swapped : !matrix to !matrix
    tile.copy %x to %clipped[%back, %c1] : !matrix to !matrix
    tile.copy %shifted to %shifted[%c0, %c1] : !matrix to !matrix
  }
  return
}

func.func @converting_copy(
    %x: memref<4xf32> {fuzz.data = dense<[-2.9, 2049.0, 1.0e9, 0x7FC00000]>
                                     : tensor<4xf32>},
    %bytes: memref<4xi8> {fuzz.expect = dense<[-2, 127, 127, 0]> : tensor<4xi8>},
    %fp8: memref<3xf8E4M3FN> {fuzz.expect = dense<[-3, 448, 448]>
                                              : tensor<3xi32>}) {
  %c0 = arith.constant 0 : index
  tile.grid () to () step () {
    tile.copy %x to %bytes : memref<4xf32> to memref<4xi8>
    tile.copy %x[%c0] to %fp8 : memref<4xf32> to memref<3xf8E4M3FN>
  }
  return
}

func.func @products(
    %x: !matrix {fuzz.data = #matrix},
    %outer: memref<2x2xi32> {fuzz.expect = dense<[[15, 33], [33, 78]]>
                                             : tensor<2x2xi32>},
    %inner: !matrix {fuzz.expect = dense<[[17, 22, 27], [22, 29, 36]]> : !tile},
    %wrapped: memref<1x1xi8> {fuzz.expect = 32}) {
  tile.grid () to () step () {
    %s = tile.alloc : memref<2x3xi32, #tile.shared>
    tile.copy %x to %s : !matrix to memref<2x3xi32, #tile.shared>
    %t = tile.load %x : !matrix -> !tile
    %ones = arith.constant dense<1> : tensor<2x2xi32>
    %token = tile.gemm_async %s, %t, %ones {transpose_b}
      : memref<2x3xi32, #tile.shared>, !tile, tensor<2x2xi32>
    %zeros = arith.constant dense<0> : tensor<3x3xi32>
    tile.store %zeros, %s : tensor<3x3xi32>, memref<2x3xi32, #tile.shared>
    %0 = tile.wait %token : !tile.token -> tensor<2x2xi32>
    tile.store %0, %outer : tensor<2x2xi32>, memref<2x2xi32>

    %1 = tile.gemm %t, %t, %zeros {transpose_a} : !tile, !tile, tensor<3x3xi32>
    tile.store %1, %inner : tensor<3x3xi32>, !matrix

    %large = arith.constant dense<-100> : tensor<1x2xi8>
    %zero = arith.constant dense<0> : tensor<1x1xi8>
    %2 = tile.gemm %large, %large, %zero {transpose_b}
      : tensor<1x2xi8>, tensor<1x2xi8>, tensor<1x1xi8>
    tile.store %2, %wrapped : tensor<1x1xi8>, memref<1x1xi8>
  }
  return
}

func.func @rearrangements(
    %sums: !matrix {fuzz.expect = dense<[[6, 6, 6], [15, 15, 15]]> : !tile},
    %products: memref<3xi32> {fuzz.expect = dense<[4, 10, 18]> : tensor<3xi32>},
    %part: memref<2x2xi32> {fuzz.expect = dense<[[2, 5], [3, 6]]>
                                            : tensor<2x2xi32>},
    %columns: !matrix {fuzz.expect = dense<[[6, 7, 8], [6, 7, 8]]> : !tile}) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  tile.grid () to () step () {
    %x = arith.constant #matrix
    %0 = tile.reduce <add> %x dim 1 : !tile -> tensor<2xi32>
    %1 = tile.broadcast %0 dim 1 : tensor<2xi32> -> !tile
    tile.store %1, %sums : !tile, !matrix
    %2 = tile.reduce <mul> %x dim 0 : !tile -> tensor<3xi32>
    tile.store %2, %products : tensor<3xi32>, memref<3xi32>
    %3 = tile.transpose %x [1, 0] : !tile -> tensor<3x2xi32>
    %4 = tile.slice %3 [1, 0] : tensor<3x2xi32> -> tensor<2x2xi32>
    tile.store %4, %part : tensor<2x2xi32>, memref<2x2xi32>
    %5 = tensor.extract %x[%c1, %c2] : !tile
    %6 = tensor.splat %5 : !tile
    %7 = tile.iota dim 1 : !tile
    %8 = arith.addi %6, %7 : !tile
    tile.store %8, %columns : !tile, !matrix
  }
  return
}

!pair = memref<2xi32>
func.func @views(
    %x: !matrix {fuzz.data = #matrix},
    %stepped: !pair {fuzz.expect = dense<[4, 6]> : tensor<2xi32>},
    %flipped: !pair {fuzz.expect = dense<[1, 4]> : tensor<2xi32>},
    %reshaped: !pair {fuzz.expect = dense<[3, 4]> : tensor<2xi32>},
    %reread: !pair {fuzz.expect = dense<[2, 6]> : tensor<2xi32>}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = memref.subview %x[1, 0] [1, 2] [1, 2]
    : !matrix to memref<2xi32, strided<[2], offset: 3>>
  %1 = memref.transpose %x (i, j) -> (j, i)
    : !matrix to memref<3x2xi32, strided<[1, 3]>>
  %flat = memref.collapse_shape %x [[0, 1]] : !matrix into memref<6xi32>
  %2 = memref.expand_shape %flat [[0, 1]] output_shape [3, 2]
    : memref<6xi32> into memref<3x2xi32>
  %3 = memref.reinterpret_cast %0 to offset: [1], sizes: [2], strides: [4]
    : memref<2xi32, strided<[2], offset: 3>>
    to memref<2xi32, strided<[4], offset: 1>>
  tile.grid () to () step () {
    tile.copy %0 to %stepped : memref<2xi32, strided<[2], offset: 3>> to !pair
    tile.copy %1[%c0, %c0] to %flipped
      : memref<3x2xi32, strided<[1, 3]>> to !pair
    tile.copy %2[%c1, %c0] to %reshaped : memref<3x2xi32> to !pair
    tile.copy %3 to %reread : memref<2xi32, strided<[4], offset: 1>> to !pair
  }
  return
}

func.func private @steps_to_one(%start: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %result:2 = scf.while (%n = %start, %steps = %c0) : (i32, i32) -> (i32, i32) {
    %goes_on = arith.cmpi ne, %n, %c1 : i32
    scf.condition(%goes_on) %n, %steps : i32, i32
  } do {
  ^body(%n: i32, %steps: i32):
    %is_odd = arith.trunci %n : i32 to i1
    %next = scf.if %is_odd -> i32 {
      %triple = arith.muli %n, %c3 : i32
      %more = arith.addi %triple, %c1 : i32
      scf.yield %more : i32
    } else {
      %half = arith.shrui %n, %c1 : i32
      scf.yield %half : i32
    }
    %count = arith.addi %steps, %c1 : i32
    scf.yield %next, %count : i32, i32
  }
  return %result#1 : i32
}

// Iteration i counts Collatz steps for the sum of 1, 3, ... up to i + 2.
func.func @control_flow(%y: memref<5xi32> {
    fuzz.data = -1, fuzz.expect = dense<[0, -1, 2, -1, 19]> : tensor<5xi32>}) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  tile.grid (%i) to (5) step (2) {
    %number = arith.index_cast %i : index to i32
    %end = arith.addi %number, %c2 : i32
    %sum = scf.for %j = %c1 to %end step %c2 iter_args(%s = %c0) -> i32 : i32 {
      %next = arith.addi %s, %j : i32
      scf.yield %next : i32
    }
    %steps = func.call @steps_to_one(%sum) : (i32) -> i32
    memref.store %steps, %y[%i] : memref<5xi32>
  }
  return
}

// Undefined values are harmless until they reach an argument.
func.func @masked_garbage(%y: memref<4xi32> {
    fuzz.expect = dense<[5, 5, 0, 0]> : tensor<4xi32>}) {
  tile.grid () to () step () {
    %s = tile.alloc : memref<4xi32, #tile.shared>
    %fives = arith.constant dense<5> : tensor<2xi32>
    tile.store %fives, %s : tensor<2xi32>, memref<4xi32, #tile.shared>
    %all = tile.load %s : memref<4xi32, #tile.shared> -> tensor<4xi32>
    %mask = arith.constant dense<[true, true, false, false]> : tensor<4xi1>
    %zeros = arith.constant dense<0> : tensor<4xi32>
    %kept = arith.select %mask, %all, %zeros : tensor<4xi1>, tensor<4xi32>
    tile.store %kept, %y : tensor<4xi32>, memref<4xi32>
  }
  return
}
