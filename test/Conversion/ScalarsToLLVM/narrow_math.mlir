// Narrow types compute in f32, and must overflow, and give infinities and NaNs,
// exactly where the reference does. The operands include every fp8 value.
// RUN: tile-fuzz %s --arch=sm_70,sm_89 -DT=f8E4M3FN
// RUN: tile-fuzz %s --arch=sm_70,sm_89 -DT=f8E5M2
// RUN: tile-fuzz %s --arch=sm_70,sm_90 -DT=f16
// RUN: tile-fuzz %s --arch=sm_70,sm_80,sm_90 -DT=bf16

$param T = f16
// From 256 on, every value of a type, or every pair of fp8 values.
$param COUNT = 8
$let I = "i" + bits(T)
!tile = tensor<256x${T}>
!words = tensor<256xi16>
!results = memref<18x${COUNT}x256x${T}>
!flags = memref<18x${COUNT}x256xi1>

func.func private @from_high_bits(%words: !words) -> !tile {
$if I == "i8"
  %eight = arith.constant dense<8> : !words
  %high = arith.shrui %words, %eight : !words
  %bits = arith.trunci %high : !words to tensor<256xi8>
  %values = arith.bitcast %bits : tensor<256xi8> to !tile
$else
  %values = arith.bitcast %words : !words to !tile
$end
  return %values : !tile
}

func.func @functions(%results: !results {fuzz.ulps = 1}, %infinite: !flags) {
  $repeat N to 18: %c${N} = arith.constant ${N} : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    // %x has every high byte. The low one, and %y, change with the iteration.
    %number = arith.index_cast %i : index to i16
    %odd = arith.constant 223 : i16
    %mixed = arith.muli %number, %odd : i16
    %seeds = tensor.splat %mixed : !words
    %eight = arith.constant dense<8> : !words
    %places = tile.iota dim 0 : !words
    %high = arith.shli %places, %eight : !words
    %y_bits = arith.shli %seeds, %eight : !words
    %low = arith.shrui %y_bits, %eight : !words
    %x_bits = arith.ori %high, %low : !words
    %x = func.call @from_high_bits(%x_bits) : (!words) -> !tile
    %y = func.call @from_high_bits(%y_bits) : (!words) -> !tile
    %r0 = math.exp %x : !tile
    %r1 = math.exp2 %x : !tile
    %r2 = math.expm1 %x : !tile
    %r3 = math.log %x : !tile
    %r4 = math.log2 %x : !tile
    %r5 = math.log10 %x : !tile
    %r6 = math.log1p %x : !tile
    %r7 = math.powf %x, %y : !tile
    %r8 = math.rsqrt %x : !tile
    %r9 = math.sinh %x : !tile
    %r10 = math.cosh %x : !tile
    %r11 = math.tanh %x : !tile
    %r12 = math.erf %x : !tile
    %r13 = math.sin %x : !tile
    %r14 = math.cos %x : !tile
    %r15 = math.tan %x : !tile
    %r16 = math.atan2 %x, %y : !tile
    %r17 = math.powf %y, %x : !tile
$repeat N to 18
    tile.store %r${N}, %results[%c${N}, %i, %c0] : !tile, !results
    %is_infinite${N} = math.isinf %r${N} : !tile
    tile.store %is_infinite${N}, %infinite[%c${N}, %i, %c0] : tensor<256xi1>, !flags
$end
  }
  return
}
