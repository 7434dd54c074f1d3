// DEFINE: %{check} = cat %S/Inputs/samples.mlir %s | tile-fuzz -
// RUN: %{check} --arch=sm_70,sm_90 -DT=f32 -DWIDTH=32
// RUN: %{check} --arch=sm_70,sm_90 -DT=f64 -DWIDTH=64
// RUN: %{check} --arch=sm_80 -DT=bf16 -DWIDTH=16

// The bounds leave room for the error of the hardware's ex2 and rsqrt.
func.func @exponentials(
    %exp_out: !array {fuzz.ulps = 4},
    %exp2_out: !array {fuzz.ulps = 2},
    %expm1_out: !array {fuzz.ulps = 6},
    %log_out: !array {fuzz.ulps = 2},
    %log2_out: !array {fuzz.ulps = 3},
    %log10_out: !array {fuzz.ulps = 3},
    %log1p_out: !array {fuzz.ulps = 3},
    %powf_out: !array {fuzz.ulps = 2},
    %rsqrt_out: !array {fuzz.ulps = 2},
    %sinh_out: !array {fuzz.ulps = 8},
    %cosh_out: !array {fuzz.ulps = 8},
    %tanh_out: !array {fuzz.ulps = 4},
    %erf_out: !array {fuzz.ulps = 3}) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %exp = math.exp %x : !tile
    tile.store %exp, %exp_out[%i, %c0, %c0] : !tile, !array
    %exp2 = math.exp2 %x : !tile
    tile.store %exp2, %exp2_out[%i, %c0, %c0] : !tile, !array
    %expm1 = math.expm1 %x : !tile
    tile.store %expm1, %expm1_out[%i, %c0, %c0] : !tile, !array
    %log = math.log %x : !tile
    tile.store %log, %log_out[%i, %c0, %c0] : !tile, !array
    %log2 = math.log2 %x : !tile
    tile.store %log2, %log2_out[%i, %c0, %c0] : !tile, !array
    %log10 = math.log10 %x : !tile
    tile.store %log10, %log10_out[%i, %c0, %c0] : !tile, !array
    %log1p = math.log1p %x : !tile
    tile.store %log1p, %log1p_out[%i, %c0, %c0] : !tile, !array
    %powf = math.powf %x, %y : !tile
    tile.store %powf, %powf_out[%i, %c0, %c0] : !tile, !array
    %rsqrt = math.rsqrt %x : !tile
    tile.store %rsqrt, %rsqrt_out[%i, %c0, %c0] : !tile, !array
    %sinh = math.sinh %x : !tile
    tile.store %sinh, %sinh_out[%i, %c0, %c0] : !tile, !array
    %cosh = math.cosh %x : !tile
    tile.store %cosh, %cosh_out[%i, %c0, %c0] : !tile, !array
    %tanh = math.tanh %x : !tile
    tile.store %tanh, %tanh_out[%i, %c0, %c0] : !tile, !array
    %erf = math.erf %x : !tile
    tile.store %erf, %erf_out[%i, %c0, %c0] : !tile, !array
  }
  return
}

func.func @trigonometry(
    %sin_out: !array {fuzz.ulps = 3},
    %cos_out: !array {fuzz.ulps = 3},
    %tan_out: !array {fuzz.ulps = 5},
    %atan_out: !array {fuzz.ulps = 3},
    %atan2_out: !array {fuzz.ulps = 3}) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %sin = math.sin %x : !tile
    tile.store %sin, %sin_out[%i, %c0, %c0] : !tile, !array
    %cos = math.cos %x : !tile
    tile.store %cos, %cos_out[%i, %c0, %c0] : !tile, !array
    %tan = math.tan %x : !tile
    tile.store %tan, %tan_out[%i, %c0, %c0] : !tile, !array
    %atan = math.atan %x : !tile
    tile.store %atan, %atan_out[%i, %c0, %c0] : !tile, !array
    %atan2 = math.atan2 %x, %y : !tile
    tile.store %atan2, %atan2_out[%i, %c0, %c0] : !tile, !array
  }
  return
}

func.func @inverses(
    %asin_out: !array {fuzz.ulps = 3},
    %acos_out: !array {fuzz.ulps = 3},
    %asinh_out: !array {fuzz.ulps = 4},
    %acosh_out: !array {fuzz.ulps = 4},
    %atanh_out: !array {fuzz.ulps = 4},
    %cbrt_out: !array {fuzz.ulps = 2},
    %erfc_out: !array {fuzz.ulps = 8}) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %asin = math.asin %x : !tile
    tile.store %asin, %asin_out[%i, %c0, %c0] : !tile, !array
    %acos = math.acos %x : !tile
    tile.store %acos, %acos_out[%i, %c0, %c0] : !tile, !array
    %asinh = math.asinh %x : !tile
    tile.store %asinh, %asinh_out[%i, %c0, %c0] : !tile, !array
    %acosh = math.acosh %x : !tile
    tile.store %acosh, %acosh_out[%i, %c0, %c0] : !tile, !array
    %atanh = math.atanh %x : !tile
    tile.store %atanh, %atanh_out[%i, %c0, %c0] : !tile, !array
    %cbrt = math.cbrt %x : !tile
    tile.store %cbrt, %cbrt_out[%i, %c0, %c0] : !tile, !array
    %erfc = math.erfc %x : !tile
    tile.store %erfc, %erfc_out[%i, %c0, %c0] : !tile, !array
  }
  return
}

!counts = tensor<16x16xi32>
func.func @others(
    %sin_out: !array {fuzz.ulps = 3},
    %cos_out: !array {fuzz.ulps = 3},
    %power_out: !array {fuzz.ulps = 2},
    %cube_out: !array {fuzz.ulps = 2},
    %normal_out: memref<${COUNT}x16x16xi1>) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (${COUNT}) step (1) warps 8 {
    %x, %y = func.call @operands(%i) : (index) -> (!tile, !tile)
    %sin, %cos = math.sincos %x : !tile
    tile.store %sin, %sin_out[%i, %c0, %c0] : !tile, !array
    tile.store %cos, %cos_out[%i, %c0, %c0] : !tile, !array
    %n = arith.fptosi %y : !tile to !counts
    %power = math.fpowi %x, %n : !tile, !counts
    tile.store %power, %power_out[%i, %c0, %c0] : !tile, !array
    %three = arith.constant dense<3> : !counts
    %cube = math.fpowi %x, %three : !tile, !counts
    tile.store %cube, %cube_out[%i, %c0, %c0] : !tile, !array
    %normal = math.isnormal %x : !tile
    tile.store %normal, %normal_out[%i, %c0, %c0] : tensor<16x16xi1>, memref<${COUNT}x16x16xi1>
  }
  return
}
