// RUN: tile-run %s --arch=sm_80 --device=sim --print 0 | FileCheck %s

// No point from -8 to 8 is further than 10^-6 from the accurate function.
// CHECK: {{^ *\[?0\]?$}}

!tile = tensor<4096xf32>

func.func @fast_erf(%misses: memref<1xi32>) {
  tile.grid () to () step () warps 32 {
    %place = tile.iota dim 0 : tensor<4096xi32>
    %count = arith.sitofp %place : tensor<4096xi32> to !tile
    %step = arith.constant dense<0.00390625> : !tile
    %least = arith.constant dense<-8.0> : !tile
    %x = math.fma %count, %step, %least : !tile
    %factor = arith.constant dense<1.5> : !tile
    %scaled = arith.mulf %x, %factor : !tile
    %magnitude = math.absf %x : !tile
    %scaled_magnitude = arith.mulf %magnitude, %factor : !tile
    %a = func.call @count_misses(%x) : (!tile) -> i32
    %b = func.call @count_misses(%scaled) : (!tile) -> i32
    %c = func.call @count_misses(%scaled_magnitude) : (!tile) -> i32
    %ab = arith.addi %a, %b : i32
    %all = arith.addi %ab, %c : i32
    %c0 = arith.constant 0 : index
    memref.store %all, %misses[%c0] : memref<1xi32>
  }
  return
}

func.func private @count_misses(%x: !tile) -> i32 {
  %fast = math.erf %x fastmath<afn> : !tile
  %accurate = math.erf %x : !tile
  %difference = arith.subf %fast, %accurate : !tile
  %error = math.absf %difference : !tile
  %limit = arith.constant dense<1.0e-6> : !tile
  %is_miss = arith.cmpf ugt, %error, %limit : !tile
  %ones = arith.extui %is_miss : tensor<4096xi1> to tensor<4096xi32>
  %sum = tile.reduce <add> %ones dim 0 : tensor<4096xi32> -> tensor<i32>
  %scalar = tensor.extract %sum[] : tensor<i32>
  return %scalar : i32
}
