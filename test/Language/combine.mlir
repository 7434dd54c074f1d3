// RUN: %{on-all} %s

// The first of equal maxima wins. Padding, which holds zeros, must not.
!values = tensor<2x700xf32>
!places = tensor<2x700xi32>
func.func @argmax(%max: memref<2xf32> {fuzz.expect = -1},
                  %at: memref<2xi32> {fuzz.expect = dense<[332, 331]> : tensor<2xi32>}) {
  tile.grid () to () step () warps 8 {
    %row = tile.iota dim 0 : !places
    %column = tile.iota dim 1 : !places
    %period = arith.constant dense<333> : !places
    %shifted = arith.addi %row, %column : !places
    %rising = arith.remui %shifted, %period : !places
    %negative = arith.subi %rising, %period : !places
    %v = arith.sitofp %negative : !places to !values
    %top, %place = tile.combine %v, %column dim 1
        : !values, !places -> tensor<2xf32>, tensor<2xi32> {
    ^bb0(%a: f32, %i: i32, %b: f32, %j: i32):
      %wins = func.call @wins(%a, %i, %b, %j) : (f32, i32, f32, i32) -> i1
      %value = arith.select %wins, %a, %b : f32
      %index = arith.select %wins, %i, %j : i32
      tile.yield %value, %index : f32, i32
    }
    tile.store %top, %max : tensor<2xf32>, memref<2xf32>
    tile.store %place, %at : tensor<2xi32>, memref<2xi32>
  }
  return
}

func.func private @wins(%a: f32, %i: i32, %b: f32, %j: i32) -> i1 {
  %larger = arith.cmpf ogt, %a, %b : f32
  %tie = arith.cmpf oeq, %a, %b : f32
  %earlier = arith.cmpi slt, %i, %j : i32
  %wins = arith.select %tie, %earlier, %larger : i1
  return %wins : i1
}

// 1000 to 1255 have the mean 1127.5, and squared deviations of 256 * (256^2 - 1) / 12.
// Halves of equal length meet in every step, so nothing rounds.
!line = tensor<256xf64>
func.func @mean_and_variance(%mean: memref<f64> {fuzz.expect = 1127.5},
                             %squares: memref<f64> {fuzz.expect = 1398080}) {
  tile.grid () to () step () {
    %from_zero = tile.iota dim 0 : tensor<256xi32>
    %real = arith.sitofp %from_zero : tensor<256xi32> to !line
    %base = arith.constant dense<1000.0> : !line
    %x = arith.addf %real, %base : !line
    %ones = arith.constant dense<1.0> : !line
    %zeros = arith.constant dense<0.0> : !line
    %r:3 = tile.combine %ones, %x, %zeros dim 0
        : !line, !line, !line -> tensor<f64>, tensor<f64>, tensor<f64> {
    ^bb0(%na: f64, %ma: f64, %sa: f64, %nb: f64, %mb: f64, %sb: f64):
      %n = arith.addf %na, %nb : f64
      %gap = arith.subf %mb, %ma : f64
      %share = arith.divf %nb, %n : f64
      %step = arith.mulf %gap, %share : f64
      %m = arith.addf %ma, %step : f64
      %spread = arith.mulf %gap, %step : f64
      %within = arith.addf %sa, %sb : f64
      %s = math.fma %spread, %na, %within : f64
      tile.yield %n, %m, %s : f64, f64, f64
    }
    tile.store %r#1, %mean : tensor<f64>, memref<f64>
    tile.store %r#2, %squares : tensor<f64>, memref<f64>
  }
  return
}

// The region uses a scalar from outside, along the columns of a product.
!acc = tensor<64x24xf32>
func.func @after_product(%a: memref<64x16xf16>, %b: memref<16x24xf16>,
                         %cap: f32 {fuzz.value = 50}, %y: memref<24xf32>) {
  tile.grid () to () step () {
    %p = tile.load %a : memref<64x16xf16> -> tensor<64x16xf16>
    %q = tile.load %b : memref<16x24xf16> -> tensor<16x24xf16>
    %zero = arith.constant dense<0.0> : !acc
    %c = tile.gemm %p, %q, %zero : tensor<64x16xf16>, tensor<16x24xf16>, !acc
    %top = tile.combine %c dim 0 : !acc -> tensor<24xf32> {
    ^bb0(%u: f32, %v: f32):
      %larger = arith.maximumf %u, %v : f32
      %capped = arith.minimumf %larger, %cap : f32
      tile.yield %capped : f32
    }
    tile.store %top, %y : tensor<24xf32>, memref<24xf32>
  }
  return
}
