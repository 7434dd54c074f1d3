// RUN: tile-fuzz %s

func.func @sum_of_48(%y: memref<1xf32> {fuzz.expect = 1176}) {
  tile.grid () to () step () {
    %from_zero = tile.iota dim 1 : tensor<1x48xi32>
    %one = arith.constant dense<1> : tensor<1x48xi32>
    %from_one = arith.addi %from_zero, %one : tensor<1x48xi32>
    %values = arith.sitofp %from_one : tensor<1x48xi32> to tensor<1x48xf32>
    %sum = tile.reduce <add> %values dim 1 : tensor<1x48xf32> -> tensor<1xf32>
    tile.store %sum, %y : tensor<1xf32>, memref<1xf32>
  }
  return
}

// The last of 128 values is NaN.
func.func @max_with_nan(%x: memref<127xf16> {fuzz.data = 3},
                        %keeps: memref<f16> {fuzz.expect = 0x7E00 : f16},
                        %ignores: memref<f16> {fuzz.expect = 3}) {
  %nan = arith.constant 0x7E00 : f16
  tile.grid () to () step () {
    %values = tile.load %x fill %nan : memref<127xf16> -> tensor<128xf16>
    %start = arith.constant dense<-1.0> : tensor<f16>
    %0 = tile.reduce <maximumf> %values dim 0 : tensor<128xf16> -> tensor<f16>
    %1 = arith.maximumf %start, %0 : tensor<f16>
    tile.store %1, %keeps : tensor<f16>, memref<f16>
    %2 = tile.reduce <maxnumf> %values dim 0 : tensor<128xf16> -> tensor<f16>
    %3 = arith.maxnumf %start, %2 : tensor<f16>
    tile.store %3, %ignores : tensor<f16>, memref<f16>
  }
  return
}

// Query i sees the keys before i, so the first sees none. All scores are equal
// and all values are 1, so each other row of the output is ones.
!operand = tensor<16x16xf16>
!scores = tensor<16x16xf32>
!rows = tensor<16xf32>
func.func @query_with_no_key(
    %x: memref<16x16xf16> {fuzz.data = 1},
    %o: memref<2x16xf32> {fuzz.expect = dense<[
      [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
      [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]]> : tensor<2x16xi32>}) {
  tile.grid () to () step () {
    %ones = tile.load %x : memref<16x16xf16> -> !operand
    %zero = arith.constant dense<0.0> : !scores
    %scores = tile.gemm %ones, %ones, %zero {transpose_b}
      : !operand, !operand, !scores
    %query = tile.iota dim 0 : tensor<16x16xi32>
    %key = tile.iota dim 1 : tensor<16x16xi32>
    %seen = arith.cmpi slt, %key, %query : tensor<16x16xi32>
    %lowest = arith.constant dense<0xFF800000> : !scores
    %masked = arith.select %seen, %scores, %lowest : tensor<16x16xi1>, !scores

    %max = tile.reduce <maximumf> %masked dim 1 : !scores -> !rows
    %least = arith.constant dense<-3.4e38> : !rows
    %finite = arith.maximumf %max, %least : !rows
    %maxes = tile.broadcast %finite dim 1 : !rows -> !scores
    %centered = arith.subf %masked, %maxes : !scores
    %weights = math.exp %centered : !scores
    %sum = tile.reduce <add> %weights dim 1 : !scores -> !rows
    %one = arith.constant dense<1.0> : !rows
    %divisor = arith.maximumf %sum, %one : !rows
    %divisors = tile.broadcast %divisor dim 1 : !rows -> !scores

    %p = arith.truncf %weights : !scores to !operand
    %weighted = tile.gemm %p, %ones, %zero : !operand, !operand, !scores
    %out = arith.divf %weighted, %divisors : !scores
    tile.store %out, %o : !scores, memref<2x16xf32>
  }
  return
}
