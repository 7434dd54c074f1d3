// RUN: tile-compile %s --arch=sm_90 --entry=fast | FileCheck %s --check-prefix=FAST --implicit-check-not=fma
// RUN: tile-compile %s --arch=sm_80 --entry=fused | FileCheck %s --check-prefix=FUSED --implicit-check-not=mul.rn --implicit-check-not=add.rn
// RUN: tile-compile %s --arch=sm_90 --entry=exact | FileCheck %s --check-prefix=EXACT --implicit-check-not=div.rn --implicit-check-not=rcp.rn --implicit-check-not=sqrt.rn --implicit-check-not=bra

!array = memref<256xf32>
!tile = tensor<256xf32>

// FAST-DAG: ex2.approx.ftz.f32
// FAST-DAG: lg2.approx.ftz.f32
// FAST-DAG: tanh.approx.f32
// FAST-DAG: sin.approx.ftz.f32
func.func @fast(%x: !array {tile.align = 16}) {
  tile.grid () to () step () {
    %0 = tile.load %x : !array -> !tile
    %1 = math.exp %0 fastmath<afn> : !tile
    %2 = math.log2 %1 fastmath<afn> : !tile
    %3 = math.tanh %2 fastmath<afn> : !tile
    %4 = math.sin %3 fastmath<afn> : !tile
    tile.store %4, %x : !tile, !array
  }
  return
}

// FUSED: fma.rn.f32
// FUSED: cvt.rn.f16x2.f32
func.func @fused(%x: !array {tile.align = 16},
                 %y: memref<256xf16> {tile.align = 16}) {
  tile.grid () to () step () {
    %0 = tile.load %x : !array -> !tile
    %1 = math.fma %0, %0, %0 : !tile
    %2 = arith.truncf %1 : !tile to tensor<256xf16>
    tile.store %2, %y : tensor<256xf16>, memref<256xf16>
  }
  return
}

// ptxas makes a branch and a call of each division or root that rounds exactly.
// EXACT: rcp.approx.ftz.f32
func.func @exact(%x: !array {tile.align = 16}) {
  tile.grid () to () step () {
    %0 = tile.load %x : !array -> !tile
    %1 = math.tanh %0 : !tile
    %2 = math.log1p %1 : !tile
    %3 = math.sinh %2 : !tile
    %4 = math.cosh %3 : !tile
    %5 = math.atan2 %4, %0 : !tile
    %6 = math.asinh %5 : !tile
    %7 = math.acos %6 : !tile
    %8 = math.erfc %7 : !tile
    tile.store %8, %x : !tile, !array
  }
  return
}
