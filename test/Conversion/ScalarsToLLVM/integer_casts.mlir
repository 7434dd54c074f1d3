// DEFINE: %{check} = cat %S/Inputs/samples.mlir %s | tile-fuzz -
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=i8 -DWIDTH=8 -DFLOAT=0
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=i16 -DWIDTH=16 -DFLOAT=0
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=i32 -DWIDTH=32 -DFLOAT=0
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=i64 -DWIDTH=64 -DFLOAT=0

func.func @casts(
    %e4m3_out: memref<${COUNT}x16x16xf8E4M3FN>,
    %e5m2_out: memref<${COUNT}x16x16xf8E5M2>,
    %f16_out: memref<${COUNT}x16x16xf16>,
    %bf16_out: memref<${COUNT}x16x16xbf16>,
    %f32_out: memref<${COUNT}x16x16xf32>,
    %f64_out: memref<${COUNT}x16x16xf64>,
    %unsigned_e4m3_out: memref<${COUNT}x16x16xf8E4M3FN>,
    %unsigned_e5m2_out: memref<${COUNT}x16x16xf8E5M2>,
    %unsigned_f16_out: memref<${COUNT}x16x16xf16>,
    %unsigned_bf16_out: memref<${COUNT}x16x16xbf16>,
    %unsigned_f32_out: memref<${COUNT}x16x16xf32>,
    %unsigned_f64_out: memref<${COUNT}x16x16xf64>) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %e4m3 = arith.sitofp %x : !tile to tensor<16x16xf8E4M3FN>
    tile.store %e4m3, %e4m3_out[%i, %c0, %c0]
      : tensor<16x16xf8E4M3FN>, memref<${COUNT}x16x16xf8E4M3FN>
    %e5m2 = arith.sitofp %x : !tile to tensor<16x16xf8E5M2>
    tile.store %e5m2, %e5m2_out[%i, %c0, %c0]
      : tensor<16x16xf8E5M2>, memref<${COUNT}x16x16xf8E5M2>
    %f16 = arith.sitofp %x : !tile to tensor<16x16xf16>
    tile.store %f16, %f16_out[%i, %c0, %c0]
      : tensor<16x16xf16>, memref<${COUNT}x16x16xf16>
    %bf16 = arith.sitofp %x : !tile to tensor<16x16xbf16>
    tile.store %bf16, %bf16_out[%i, %c0, %c0]
      : tensor<16x16xbf16>, memref<${COUNT}x16x16xbf16>
    %f32 = arith.sitofp %x : !tile to tensor<16x16xf32>
    tile.store %f32, %f32_out[%i, %c0, %c0]
      : tensor<16x16xf32>, memref<${COUNT}x16x16xf32>
    %f64 = arith.sitofp %x : !tile to tensor<16x16xf64>
    tile.store %f64, %f64_out[%i, %c0, %c0]
      : tensor<16x16xf64>, memref<${COUNT}x16x16xf64>
    %unsigned_e4m3 = arith.uitofp %x : !tile to tensor<16x16xf8E4M3FN>
    tile.store %unsigned_e4m3, %unsigned_e4m3_out[%i, %c0, %c0]
      : tensor<16x16xf8E4M3FN>, memref<${COUNT}x16x16xf8E4M3FN>
    %unsigned_e5m2 = arith.uitofp %x : !tile to tensor<16x16xf8E5M2>
    tile.store %unsigned_e5m2, %unsigned_e5m2_out[%i, %c0, %c0]
      : tensor<16x16xf8E5M2>, memref<${COUNT}x16x16xf8E5M2>
    %unsigned_f16 = arith.uitofp %x : !tile to tensor<16x16xf16>
    tile.store %unsigned_f16, %unsigned_f16_out[%i, %c0, %c0]
      : tensor<16x16xf16>, memref<${COUNT}x16x16xf16>
    %unsigned_bf16 = arith.uitofp %x : !tile to tensor<16x16xbf16>
    tile.store %unsigned_bf16, %unsigned_bf16_out[%i, %c0, %c0]
      : tensor<16x16xbf16>, memref<${COUNT}x16x16xbf16>
    %unsigned_f32 = arith.uitofp %x : !tile to tensor<16x16xf32>
    tile.store %unsigned_f32, %unsigned_f32_out[%i, %c0, %c0]
      : tensor<16x16xf32>, memref<${COUNT}x16x16xf32>
    %unsigned_f64 = arith.uitofp %x : !tile to tensor<16x16xf64>
    tile.store %unsigned_f64, %unsigned_f64_out[%i, %c0, %c0]
      : tensor<16x16xf64>, memref<${COUNT}x16x16xf64>
  }
  return
}
