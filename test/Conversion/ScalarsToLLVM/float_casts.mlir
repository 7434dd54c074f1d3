// DEFINE: %{check} = cat %S/Inputs/samples.mlir %s | tile-fuzz -
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f8E4M3FN -DWIDTH=8
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f8E5M2 -DWIDTH=8
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f16 -DWIDTH=16
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=bf16 -DWIDTH=16
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f32 -DWIDTH=32
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f64 -DWIDTH=64

func.func @casts(
$if WIDTH != 8
    %e4m3_out: memref<${COUNT}x16x16xf8E4M3FN>,
$end
$if WIDTH != 8
    %e5m2_out: memref<${COUNT}x16x16xf8E5M2>,
$end
$if WIDTH != 16
    %f16_out: memref<${COUNT}x16x16xf16>,
$end
$if WIDTH != 16
    %bf16_out: memref<${COUNT}x16x16xbf16>,
$end
$if WIDTH != 32
    %f32_out: memref<${COUNT}x16x16xf32>,
$end
$if WIDTH != 64
    %f64_out: memref<${COUNT}x16x16xf64>,
$end
    %i8_out: memref<${COUNT}x16x16xi8>,
    %i16_out: memref<${COUNT}x16x16xi16>,
    %i32_out: memref<${COUNT}x16x16xi32>,
    %i64_out: memref<${COUNT}x16x16xi64>,
    %u8_out: memref<${COUNT}x16x16xi8>,
    %u16_out: memref<${COUNT}x16x16xi16>,
    %u32_out: memref<${COUNT}x16x16xi32>,
    %u64_out: memref<${COUNT}x16x16xi64>) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
$if WIDTH != 8
    %e4m3 = arith.truncf %x : !tile to tensor<16x16xf8E4M3FN>
    tile.store %e4m3, %e4m3_out[%i, %c0, %c0]
      : tensor<16x16xf8E4M3FN>, memref<${COUNT}x16x16xf8E4M3FN>
$end
$if WIDTH != 8
    %e5m2 = arith.truncf %x : !tile to tensor<16x16xf8E5M2>
    tile.store %e5m2, %e5m2_out[%i, %c0, %c0]
      : tensor<16x16xf8E5M2>, memref<${COUNT}x16x16xf8E5M2>
$end
$if WIDTH != 16
    %f16 = arith.${WIDTH < 16 ? "extf" : "truncf"} %x : !tile to tensor<16x16xf16>
    tile.store %f16, %f16_out[%i, %c0, %c0]
      : tensor<16x16xf16>, memref<${COUNT}x16x16xf16>
$end
$if WIDTH != 16
    %bf16 = arith.${WIDTH < 16 ? "extf" : "truncf"} %x : !tile to tensor<16x16xbf16>
    tile.store %bf16, %bf16_out[%i, %c0, %c0]
      : tensor<16x16xbf16>, memref<${COUNT}x16x16xbf16>
$end
$if WIDTH != 32
    %f32 = arith.${WIDTH < 32 ? "extf" : "truncf"} %x : !tile to tensor<16x16xf32>
    tile.store %f32, %f32_out[%i, %c0, %c0]
      : tensor<16x16xf32>, memref<${COUNT}x16x16xf32>
$end
$if WIDTH != 64
    %f64 = arith.extf %x : !tile to tensor<16x16xf64>
    tile.store %f64, %f64_out[%i, %c0, %c0]
      : tensor<16x16xf64>, memref<${COUNT}x16x16xf64>
$end
    %i8 = arith.fptosi %x : !tile to tensor<16x16xi8>
    tile.store %i8, %i8_out[%i, %c0, %c0]
      : tensor<16x16xi8>, memref<${COUNT}x16x16xi8>
    %i16 = arith.fptosi %x : !tile to tensor<16x16xi16>
    tile.store %i16, %i16_out[%i, %c0, %c0]
      : tensor<16x16xi16>, memref<${COUNT}x16x16xi16>
    %i32 = arith.fptosi %x : !tile to tensor<16x16xi32>
    tile.store %i32, %i32_out[%i, %c0, %c0]
      : tensor<16x16xi32>, memref<${COUNT}x16x16xi32>
    %i64 = arith.fptosi %x : !tile to tensor<16x16xi64>
    tile.store %i64, %i64_out[%i, %c0, %c0]
      : tensor<16x16xi64>, memref<${COUNT}x16x16xi64>
    %u8 = arith.fptoui %x : !tile to tensor<16x16xi8>
    tile.store %u8, %u8_out[%i, %c0, %c0]
      : tensor<16x16xi8>, memref<${COUNT}x16x16xi8>
    %u16 = arith.fptoui %x : !tile to tensor<16x16xi16>
    tile.store %u16, %u16_out[%i, %c0, %c0]
      : tensor<16x16xi16>, memref<${COUNT}x16x16xi16>
    %u32 = arith.fptoui %x : !tile to tensor<16x16xi32>
    tile.store %u32, %u32_out[%i, %c0, %c0]
      : tensor<16x16xi32>, memref<${COUNT}x16x16xi32>
    %u64 = arith.fptoui %x : !tile to tensor<16x16xi64>
    tile.store %u64, %u64_out[%i, %c0, %c0]
      : tensor<16x16xi64>, memref<${COUNT}x16x16xi64>
  }
  return
}
