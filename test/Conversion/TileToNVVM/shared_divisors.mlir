// A row's quotients come from one reciprocal, and have the bits of a division.
// RUN: tile-compile %s --arch=sm_80 | FileCheck %s
// CHECK: rcp.rn.f32
// CHECK: fma.rn.f32
// CHECK: div.rn.f32

// Each row has numbers of about one magnitude, out of all that there are. With
// a wide SPREAD it has zeros, infinities and subnormal numbers among them.
// RUN: tile-run %s --device=sim --check --arch=sm_80 --arg zeros:256x1024
// RUN: tile-run %s --device=sim --check --arch=sm_80 --arg zeros:32x1024 -DSPREAD=-1
// RUN: tile-run %s --device=sim --check --arch=sm_80 --arg zeros:32x1024 -DKEPT=-2147483648

$param SPREAD = -2113929217  // The sign, the fraction and two bits of the exponent.
$param KEPT = -1
!bits = tensor<4x1024xi32>
!reals = tensor<4x1024xf32>
!row_bits = tensor<4xi32>

func.func private @hash(%x: !bits) -> !bits {
  %odd = arith.constant dense<-1640531535> : !bits
  %half = arith.constant dense<15> : !bits
  %a = arith.muli %x, %odd : !bits
  %high = arith.shrui %a, %half : !bits
  %b = arith.xori %a, %high : !bits
  %c = arith.muli %b, %odd : !bits
  return %c : !bits
}

func.func @quotients(%y: memref<?x1024xi32>) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %y, %c0 : memref<?x1024xi32>
  tile.grid (%i) to (%rows) step (4) {
    %first = arith.index_cast %i : index to i32
    %firsts = tensor.splat %first : !bits
    %places = tile.iota dim 0 : !bits
    %row = arith.addi %firsts, %places : !bits
    %magnitude = func.call @hash(%row) : (!bits) -> !bits
    %column = tile.iota dim 1 : !bits
    %seed = arith.addi %magnitude, %column : !bits
    %noise = func.call @hash(%seed) : (!bits) -> !bits
    %spread = arith.constant dense<${SPREAD}> : !bits
    %varied = arith.andi %noise, %spread : !bits
    %any = arith.xori %magnitude, %varied : !bits
    %kept = arith.constant dense<${KEPT}> : !bits
    %dividend_bits = arith.andi %any, %kept : !bits
    %dividends = arith.bitcast %dividend_bits : !bits to !reals

    %divisor_bits = tile.reduce <add> %noise dim 1 : !bits -> !row_bits
    %divisor = arith.bitcast %divisor_bits : !row_bits to tensor<4xf32>
    %divisors = tile.broadcast %divisor dim 1 : tensor<4xf32> -> !reals
    %quotients = arith.divf %dividends, %divisors : !reals
    %is_nan = arith.cmpf uno, %quotients, %quotients : !reals
    %result = arith.bitcast %quotients : !reals to !bits
    %ones = arith.constant dense<-1> : !bits
    %plain = arith.select %is_nan, %ones, %result : tensor<4x1024xi1>, !bits
    tile.store %plain, %y[%i, %c0] : !bits, memref<?x1024xi32>
  }
  return
}
