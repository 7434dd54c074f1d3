// Operands of the type T, which has WIDTH bits, for the test that follows this
// text. Each of COUNT iterations gets two tiles of them.
$param T = f32
$param WIDTH = 32
$param FLOAT = 1
$param COUNT = 24
!tile = tensor<16x16x${T}>
!array = memref<${COUNT}x16x16x${T}>
!bits = tensor<16x16xi${WIDTH}>
!hashes = tensor<16x16xi64>

func.func private @hash(%seed: index) -> !hashes {
  %number = arith.index_cast %seed : index to i64
  %odd = arith.constant dense<0x1E3779B97F4A7C15> : !hashes
  %shift = arith.constant dense<29> : !hashes
  %seeds = tensor.splat %number : !hashes
  %rows = tile.iota dim 0 : !hashes
  %columns = tile.iota dim 1 : !hashes
  %0 = arith.muli %seeds, %odd : !hashes
  %1 = arith.addi %0, %rows : !hashes
  %2 = arith.muli %1, %odd : !hashes
  %3 = arith.xori %2, %columns : !hashes
  %4 = arith.muli %3, %odd : !hashes
  %5 = arith.shrui %4, %shift : !hashes
  %6 = arith.xori %4, %5 : !hashes
  %7 = arith.muli %6, %odd : !hashes
  %8 = arith.shrui %7, %shift : !hashes
  %9 = arith.xori %7, %8 : !hashes
  return %9 : !hashes
}

func.func private @any_bits(%seed: index) -> !bits {
  %hash = func.call @hash(%seed) : (index) -> !hashes
$if WIDTH == 64
  return %hash : !bits
$else
  %bits = arith.trunci %hash : !hashes to !bits
  return %bits : !bits
$end
}

// Clears some low bits and adds -1, 0 or 1: a value at or beside a tie.
func.func private @near_tie(%bits: !bits, %seed: index) -> !bits {
  %any = func.call @any_bits(%seed) : (index) -> !bits
  %one = arith.constant dense<1> : !bits
  %three = arith.constant dense<3> : !bits
  %most = arith.constant dense<${WIDTH - 6}> : !bits
  %count = arith.remui %any, %most : !bits
  %0 = arith.shrui %bits, %count : !bits
  %1 = arith.shli %0, %count : !bits
  %2 = arith.remui %any, %three : !bits
  %3 = arith.addi %1, %2 : !bits
  %4 = arith.subi %3, %one : !bits
  return %4 : !bits
}

// By the seed modulo 3: any bits, a moderate value, or one near a tie.
func.func private @sample(%seed: index) -> !tile {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c1000 = arith.constant 1000 : index
  %other = arith.addi %seed, %c1000 : index
  %any = func.call @any_bits(%seed) : (index) -> !bits
  %more = func.call @any_bits(%other) : (index) -> !bits
$if FLOAT && WIDTH > 16
  // Each of the 16 binades below 2^10 is equally likely.
  %keep = arith.constant dense<${WIDTH == 32 ? "0x87FFFFFF" : "0x80FFFFFFFFFFFFFF"}> : !bits
  %lowest = arith.constant dense<${WIDTH == 32 ? "0x3C800000" : "0x3F90000000000000"}> : !bits
  %kept = arith.andi %any, %keep : !bits
  %moderate = arith.addi %kept, %lowest : !bits
$else
  %mask = arith.constant dense<${WIDTH - 1}> : !bits
  %shift = arith.andi %more, %mask : !bits
  %moderate = arith.shrsi %any, %shift : !bits
$end
  %tie = func.call @near_tie(%moderate, %other) : (!bits, index) -> !bits
  %kind = arith.remui %seed, %c3 : index
  %is_any = arith.cmpi eq, %kind, %c0 : index
  %is_moderate = arith.cmpi eq, %kind, %c1 : index
  %0 = arith.select %is_moderate, %moderate, %tie : !bits
  %1 = arith.select %is_any, %any, %0 : !bits
  %2 = arith.bitcast %1 : !bits to !tile
  return %2 : !tile
}

func.func private @edges() -> tensor<16x${T}> {
$if FLOAT
  %edges = arith.constant dense<[
    0.0, -0.0, 1.0, -1.0, 0.5, -2.0, 3.0, -3.0, 2.5, 1.0e-40, 5.0e-324, 3.4e38,
    -3.4e38, 0x7FF0000000000000, 0xFFF0000000000000, 0x7FF8000000000000
  ]> : tensor<16xf64>
$else
  %edges = arith.constant dense<[
    0, 1, -1, 2, -2, 3, 7, -7, 127, -128, 32767, -32768, 2147483647,
    -2147483648, 0x7FFFFFFFFFFFFFFF, 0x8000000000000000
  ]> : tensor<16xi64>
$end
$if WIDTH == 64
  return %edges : tensor<16x${T}>
$else
  %narrow = arith.${FLOAT ? "truncf" : "trunci"} %edges
    : tensor<16x${FLOAT ? "f64" : "i64"}> to tensor<16x${T}>
  return %narrow : tensor<16x${T}>
$end
}

// The first iteration has every pair of edge cases.
func.func private @operands(%i: index) -> (!tile, !tile) {
  %c0 = arith.constant 0 : index
  %c300 = arith.constant 300 : index
  %j = arith.addi %i, %c300 : index
  %x = func.call @sample(%i) : (index) -> !tile
  %y = func.call @sample(%j) : (index) -> !tile
  %edges = func.call @edges() : () -> tensor<16x${T}>
  %rows = tile.broadcast %edges dim 0 : tensor<16x${T}> -> !tile
  %columns = tile.broadcast %edges dim 1 : tensor<16x${T}> -> !tile
  %is_first = arith.cmpi eq, %i, %c0 : index
  %0 = arith.select %is_first, %rows, %x : !tile
  %1 = arith.select %is_first, %columns, %y : !tile
  return %0, %1 : !tile, !tile
}

