// Every conversion from FROM to each type, on every target: by a copy, by arith
// as signed and as unsigned, through index or a bitcast, and by an atomic.
// RUN: tile-fuzz %s -DFROM=i1
// RUN: tile-fuzz %s -DFROM=i4
// RUN: tile-fuzz %s -DFROM=i8
// RUN: tile-fuzz %s -DFROM=i16
// RUN: tile-fuzz %s -DFROM=i32
// RUN: tile-fuzz %s -DFROM=i64
// RUN: tile-fuzz %s -DFROM=f8E4M3FN
// RUN: tile-fuzz %s -DFROM=f8E5M2
// RUN: tile-fuzz %s -DFROM=f16
// RUN: tile-fuzz %s -DFROM=bf16
// RUN: tile-fuzz %s -DFROM=f32
// RUN: tile-fuzz %s -DFROM=f64

$param FROM = f32
$let WIDTH = bits(FROM)
$let FLOAT = FROM != "i" + WIDTH
!source = memref<64x${FROM}>
!from = tensor<64x${FROM}>
!indices = tensor<64xindex>

// Each type's limits, the ties beside them, and values that two roundings would
// get wrong.
$if FLOAT
#values = dense<[
  0.0, -0.0, 0.5, -0.5, 0.99999999999, -0.99999999999, 1.0, -1.0,
  1.5, -1.5, 2.0, 2.5, 7.5, 8.0, -8.5, -9.0,
  15.5, 16.0, 127.5, 128.0, -128.5, -129.0, 255.5, 256.0,
  448.0, 464.0, 465.0, -480.0, 32767.5, 32768.0, -32769.0, 57344.0,
  61440.0, 65504.0, 65519.999, 65520.0, 65536.0, 2147483647.5, 2147483648.0, -2147483649.0,
  4294967296.0, 9223372036854775808.0, -9.3e18, 18446744073709551616.0, 3.39e38, 3.4e38, 3.5e38, -1.0e300,
  0.001953125, 0.0009765625, 0.00097656251, 1.52587890625e-5, 7.62939453125e-6, 5.9604644775390625e-8, 2.98023223876953125e-8, 1.0e-40,
  -1.4e-45, 5.0e-324, 1.0625000001, 1.0039062501, 1.00048828126, 0x7FF0000000000000, 0xFFF0000000000000, 0x7FF8000000000000
]> : tensor<64xf64>
$else
#values = dense<[
  0, 1, -1, 2, -2, 3, 7, 8,
  -8, -9, 15, 16, 17, 19, 127, 128,
  -128, -129, 255, 256, 257, 259, 448, 464,
  465, -480, 2049, 2051, 32767, 32768, -32768, -32769,
  57344, 61440, 65504, 65519, 65520, 65535, 65536, -65520,
  16777217, 16777219, 16842753, -16842753, 2147483647, 2147483648, -2147483648, -2147483649,
  4294967295, 4294967296, 0x80800001, 0x80000081, 9007199254740993, 9007199254740995, 0x100000010000001, 0x101000000000001,
  0x7FFFFFFFFFFFFFFF, 0x8000000000000000, 0x8000000000000001, 0x8000000000000401, 0x8000008000000001, 0x8080000000000001, 0xFFFFFFFF00000000, 0xFF7FFFFFFFFFFFFF
]> : tensor<64xi64>
$end

func.func @convert(
    %x: !source {fuzz.data = #values},
    %to_i1: memref<6x64xi1> {fuzz.data = 1},
    %to_i4: memref<6x64xi4> {fuzz.data = 1},
    %to_i8: memref<6x64xi8> {fuzz.data = 1},
    %to_i16: memref<6x64xi16> {fuzz.data = 1},
    %to_i32: memref<6x64xi32> {fuzz.data = 1},
    %to_i64: memref<6x64xi64> {fuzz.data = 1},
    %to_f8E4M3FN: memref<6x64xf8E4M3FN> {fuzz.data = 1},
    %to_f8E5M2: memref<6x64xf8E5M2> {fuzz.data = 1},
    %to_f16: memref<6x64xf16> {fuzz.data = 1},
    %to_bf16: memref<6x64xbf16> {fuzz.data = 1},
    %to_f32: memref<6x64xf32> {fuzz.data = 1},
    %to_f64: memref<6x64xf64> {fuzz.data = 1}) {
  $repeat ROW to 6: %c${ROW} = arith.constant ${ROW} : index
  tile.grid () to () step () warps 2 {
    %v = tile.load %x : !source -> !from
  $if !FLOAT
    %signed = arith.index_cast %v : !from to !indices
    %unsigned = arith.index_castui %v : !from to !indices
  $end
$repeat N to 12
  $let INTEGER = "i" + (N == 0 ? 1 : N == 1 ? 4 : N == 2 ? 8 : N == 3 ? 16 : N == 4 ? 32 : 64)
  $let REAL = N == 6 ? "f8E4M3FN" : N == 7 ? "f8E5M2" : N == 8 ? "f16" : N == 9 ? "bf16" : N == 10 ? "f32" : "f64"
  $let TO_FLOAT = N >= 6
  $let TO = TO_FLOAT ? REAL : INTEGER
  $let TILE = "tensor<64x" + TO + ">"
  $let ARRAY = "memref<6x64x" + TO + ">"
  $let WIDENS = bits(TO) > WIDTH
    tile.copy %x to %to_${TO}[%c0, %c0] : !source to ${ARRAY}
  $repeat SIGN to 2
    $let S = SIGN ? "ui" : "si"
    $let ALIKE = FLOAT ? (WIDENS ? "extf" : "truncf") : WIDENS ? "ext" + S : "trunci"
    $let CAST = FLOAT == TO_FLOAT ? ALIKE : FLOAT ? "fpto" + S : S + "tofp"
    $if FLOAT != TO_FLOAT || bits(TO) != WIDTH
    %${S}_${TO} = arith.${CAST} %v : !from to ${TILE}
    tile.store %${S}_${TO}, %to_${TO}[%c${1 + SIGN}, %c0] : ${TILE}, ${ARRAY}
    $end
    $if !FLOAT && !TO_FLOAT
    %index_${S}_${TO} = arith.index_cast${SIGN ? "ui %unsigned" : " %signed"} : !indices to ${TILE}
    tile.store %index_${S}_${TO}, %to_${TO}[%c${3 + SIGN}, %c0] : ${TILE}, ${ARRAY}
    $end
  $end
  $if FLOAT != TO_FLOAT && bits(TO) == WIDTH
    %bits_${TO} = arith.bitcast %v : !from to ${TILE}
    tile.store %bits_${TO}, %to_${TO}[%c3, %c0] : ${TILE}, ${ARRAY}
  $end
  $if bits(TO) >= 16
    tile.atomic <mul> %v, %to_${TO}[%c5, %c0] : !from, ${ARRAY}
  $end
$end
  }
  return
}
