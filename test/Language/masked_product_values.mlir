// What a mask means, on products that are small enough to work out.

// RUN: %{on-all} %s
!square = tensor<2x2xf32>

// A visible zero of either sign still makes a NaN of an infinity.
func.func @specials(%c: memref<4x2xf32> {
    fuzz.expect = dense<[[6.0, 8.0], [0x7F800000, 13.0], [0x7FC00000, 0.0], [0.0, 0.0]]> : tensor<4x2xf32>}) {
  tile.grid () to () step () {
    %a = arith.constant dense<[[2.0, 0x7FC00000], [2.0, 1.0], [7.0, -0.0], [0x7F800000, 1.0]]> : tensor<4x2xf32>
    %b = arith.constant dense<[[3.0, 4.0], [0x7F800000, 5.0]]> : !square
    %mask = arith.constant dense<[[true, false], [true, true], [false, true], [false, false]]> : tensor<4x2xi1>
    %zero = arith.constant dense<0.0> : tensor<4x2xf32>
    %sum = tile.gemm %a, %b, %zero mask %mask : tensor<4x2xf32>, !square, tensor<4x2xf32>, tensor<4x2xi1>
    tile.store %sum, %c : tensor<4x2xf32>, memref<4x2xf32>
  }
  return
}

func.func @integers(%a: memref<64x32xi8> {fuzz.data = 2}, %c: memref<64x64xi32> {fuzz.expect = 20}) {
  tile.grid () to () step () {
    %x = tile.load %a : memref<64x32xi8> -> tensor<64x32xi8>
    %terms = tile.iota dim 1 : tensor<64x32xi32>
    %five = arith.constant dense<5> : tensor<64x32xi32>
    %mask = arith.cmpi ult, %terms, %five : tensor<64x32xi32>
    %zero = arith.constant dense<0> : tensor<64x64xi32>
    %token = tile.gemm_async %x, %x, %zero mask %mask {transpose_b}
      : tensor<64x32xi8>, tensor<64x32xi8>, tensor<64x64xi32>, tensor<64x32xi1>
    %sum = tile.wait %token : !tile.token -> tensor<64x64xi32>
    tile.store %sum, %c : tensor<64x64xi32>, memref<64x64xi32>
  }
  return
}

// One truth value stands for all terms.
func.func @scalar(%a: memref<64x32xf16> {fuzz.data = 1}, %c: memref<64x64xf32> {fuzz.expect = 32},
                  %n: index {fuzz.value = 1}) attributes {fuzz.general} {
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
    %yes = arith.cmpi eq, %n, %c1 : index
    %no = arith.cmpi ne, %n, %c1 : index
    %x = tile.load %a : memref<64x32xf16> -> tensor<64x32xf16>
    %nans = arith.constant dense<0x7E00> : tensor<64x32xf16>
    %zero = arith.constant dense<0.0> : tensor<64x64xf32>
    %once = tile.gemm %x, %x, %zero mask %yes {transpose_b} : tensor<64x32xf16>, tensor<64x32xf16>, tensor<64x64xf32>, i1
    %sum = tile.gemm %x, %nans, %once mask %no {transpose_b} : tensor<64x32xf16>, tensor<64x32xf16>, tensor<64x64xf32>, i1
    tile.store %sum, %c : tensor<64x64xf32>, memref<64x64xf32>
  }
  return
}

// From its ninth term on, the limit has wrapped round and hides everything.
func.func @wrapping_limit(%a: memref<16x16xf32> {fuzz.data = 1}, %c: memref<16x16xf32> {fuzz.expect = 8},
                          %start: i8 {fuzz.value = 120}) attributes {fuzz.general} {
  tile.grid () to () step () {
    %x = tile.load %a : memref<16x16xf32> -> tensor<16x16xf32>
    %terms = tile.iota dim 1 : tensor<16x16xi8>
    %starts = tensor.splat %start : tensor<16x16xi8>
    %limits = arith.addi %terms, %starts : tensor<16x16xi8>
    %none = arith.constant dense<0> : tensor<16x16xi8>
    %mask = arith.cmpi sgt, %limits, %none : tensor<16x16xi8>
    %zero = arith.constant dense<0.0> : tensor<16x16xf32>
    %sum = tile.gemm %x, %x, %zero mask %mask : tensor<16x16xf32>, tensor<16x16xf32>, tensor<16x16xf32>, tensor<16x16xi1>
    tile.store %sum, %c : tensor<16x16xf32>, memref<16x16xf32>
  }
  return
}

// Hidden NaNs do not make an f16 sum stop at 2048, as it would term by term.
func.func @half_sum(%c: memref<64x64xf16> {fuzz.expect = 2096}) {
  tile.grid () to () step () {
    %ones = arith.constant dense<1.0> : tensor<64x64xf16>
    %nans = arith.constant dense<0x7E00> : tensor<64x64xf16>
    %start = arith.constant dense<2048.0> : tensor<64x64xf16>
    %limit = arith.constant dense<48> : tensor<64x64xi32>
    %rows = tile.iota dim 0 : tensor<64x64xi32>
    %columns = tile.iota dim 1 : tensor<64x64xi32>
    %is_real = arith.cmpi slt, %rows, %limit : tensor<64x64xi32>
    %mask = arith.cmpi slt, %columns, %limit : tensor<64x64xi32>
    %b = arith.select %is_real, %ones, %nans : tensor<64x64xi1>, tensor<64x64xf16>
    %shared = tile.alloc : memref<64x64xf16, #tile.shared>
    tile.store %b, %shared : tensor<64x64xf16>, memref<64x64xf16, #tile.shared>
    %sum = tile.gemm %ones, %shared, %start mask %mask
      : tensor<64x64xf16>, memref<64x64xf16, #tile.shared>, tensor<64x64xf16>, tensor<64x64xi1>
    tile.store %sum, %c : tensor<64x64xf16>, memref<64x64xf16>
  }
  return
}
