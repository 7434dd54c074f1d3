// DEFINE: %{check} = cat %S/Inputs/samples.mlir %s | tile-fuzz -
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f8E4M3FN -DWIDTH=8
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f8E5M2 -DWIDTH=8
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f16 -DWIDTH=16
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=bf16 -DWIDTH=16
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f32 -DWIDTH=32
// RUN: %{check} --arch=sm_70,sm_80,sm_90 -DT=f64 -DWIDTH=64

// Each of these has one right result.
func.func @exact(
    %addf_out: !array,
    %subf_out: !array,
    %mulf_out: !array,
    %divf_out: !array,
    %remf_out: !array,
    %maximumf_out: !array,
    %minimumf_out: !array,
    %maxnumf_out: !array,
    %minnumf_out: !array,
    %negf_out: !array,
    %absf_out: !array,
    %sqrt_out: !array,
    %floor_out: !array,
    %ceil_out: !array,
    %round_out: !array,
    %roundeven_out: !array,
    %trunc_out: !array,
    %fma_out: !array,
    %copysign_out: !array,
    %clampf_out: !array,
    %less_out: memref<${COUNT}x16x16xi1>,
    %isnan_out: memref<${COUNT}x16x16xi1>,
    %isinf_out: memref<${COUNT}x16x16xi1>,
    %isfinite_out: memref<${COUNT}x16x16xi1>) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %low = arith.constant dense<-1.0> : !tile
    %high = arith.constant dense<2.0> : !tile
    // The sign of a NaN is unspecified.
    %is_nan = math.isnan %y : !tile
    %number = arith.select %is_nan, %low, %y : tensor<16x16xi1>, !tile
    %addf = arith.addf %x, %y : !tile
    tile.store %addf, %addf_out[%i, %c0, %c0] : !tile, !array
    %subf = arith.subf %x, %y : !tile
    tile.store %subf, %subf_out[%i, %c0, %c0] : !tile, !array
    %mulf = arith.mulf %x, %y : !tile
    tile.store %mulf, %mulf_out[%i, %c0, %c0] : !tile, !array
    %divf = arith.divf %x, %y : !tile
    tile.store %divf, %divf_out[%i, %c0, %c0] : !tile, !array
    %remf = arith.remf %x, %y : !tile
    tile.store %remf, %remf_out[%i, %c0, %c0] : !tile, !array
    %maximumf = arith.maximumf %x, %y : !tile
    tile.store %maximumf, %maximumf_out[%i, %c0, %c0] : !tile, !array
    %minimumf = arith.minimumf %x, %y : !tile
    tile.store %minimumf, %minimumf_out[%i, %c0, %c0] : !tile, !array
    %maxnumf = arith.maxnumf %x, %y : !tile
    tile.store %maxnumf, %maxnumf_out[%i, %c0, %c0] : !tile, !array
    %minnumf = arith.minnumf %x, %y : !tile
    tile.store %minnumf, %minnumf_out[%i, %c0, %c0] : !tile, !array
    %negf = arith.negf %x : !tile
    tile.store %negf, %negf_out[%i, %c0, %c0] : !tile, !array
    %absf = math.absf %x : !tile
    tile.store %absf, %absf_out[%i, %c0, %c0] : !tile, !array
    %sqrt = math.sqrt %x : !tile
    tile.store %sqrt, %sqrt_out[%i, %c0, %c0] : !tile, !array
    %floor = math.floor %x : !tile
    tile.store %floor, %floor_out[%i, %c0, %c0] : !tile, !array
    %ceil = math.ceil %x : !tile
    tile.store %ceil, %ceil_out[%i, %c0, %c0] : !tile, !array
    %round = math.round %x : !tile
    tile.store %round, %round_out[%i, %c0, %c0] : !tile, !array
    %roundeven = math.roundeven %x : !tile
    tile.store %roundeven, %roundeven_out[%i, %c0, %c0] : !tile, !array
    %trunc = math.trunc %x : !tile
    tile.store %trunc, %trunc_out[%i, %c0, %c0] : !tile, !array
    %fma = math.fma %x, %y, %x : !tile
    tile.store %fma, %fma_out[%i, %c0, %c0] : !tile, !array
    %copysign = math.copysign %x, %number : !tile
    tile.store %copysign, %copysign_out[%i, %c0, %c0] : !tile, !array
    %clampf = math.clampf %x to [%low, %high] : !tile
    tile.store %clampf, %clampf_out[%i, %c0, %c0] : !tile, !array
    %less = arith.cmpf ult, %x, %y : !tile
    tile.store %less, %less_out[%i, %c0, %c0]
      : tensor<16x16xi1>, memref<${COUNT}x16x16xi1>
    %isnan = math.isnan %x : !tile
    tile.store %isnan, %isnan_out[%i, %c0, %c0]
      : tensor<16x16xi1>, memref<${COUNT}x16x16xi1>
    %isinf = math.isinf %x : !tile
    tile.store %isinf, %isinf_out[%i, %c0, %c0]
      : tensor<16x16xi1>, memref<${COUNT}x16x16xi1>
    %isfinite = math.isfinite %x : !tile
    tile.store %isfinite, %isfinite_out[%i, %c0, %c0]
      : tensor<16x16xi1>, memref<${COUNT}x16x16xi1>
  }
  return
}
