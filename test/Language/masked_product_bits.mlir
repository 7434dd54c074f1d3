// What a mask hides changes no bit of a result, on any family of instructions.

// RUN: %{on-all} %s
// RUN: %{on-all} %s -DEND=atomic
// RUN: %{on-all} %s -DT=bf16 -DWARPS=8 -DM=128 -DFLIP_B=1
// RUN: %{on-all} %s -DACC=f16
// RUN: %{on-all} %s -DT=f32 -DK=24
// RUN: tile-fuzz --arch=sm_80,sm_90,sm_100 %s -DT=f32 -DK=32 -DTF32=1 -DFLIP_B=1
// RUN: tile-fuzz --arch=sm_80,sm_90 %s -DT=f64 -DACC=f64 -DM=16 -DK=24
// RUN: tile-fuzz --arch=sm_89,sm_90,sm_100 %s -DT=f8E4M3FN -DFLIP_B=1
// RUN: tile-fuzz --arch=sm_89,sm_90 %s -DT=f8E5M2 -DFLIP_B=1 -DK=256
$param END = store
$param T = f16
$param ACC = f32
$param M = 64
$param K = 64
$param WARPS = 4
$param FLIP_B = 0
$param TF32 = 0
$let N = 32
$let BITS = ACC == "f16" ? "i16" : ACC == "f32" ? "i32" : "i64"
$let OPTIONS = (FLIP_B ? "transpose_b" : "") + (TF32 ? ", tf32" : "")
!a = memref<${M}x${2 * K}x${T}>
!b = memref<${FLIP_B ? N + "x" + 2 * K : 2 * K + "x" + N}x${T}>
!c = memref<${M}x${N}x${ACC}>
!a_tile = memref<${M}x${K}x${T}, #tile.shared>
!b_tile = memref<${FLIP_B ? N + "x" + K : K + "x" + N}x${T}, #tile.shared>
!places = tensor<${M}x${K}xi32>
!acc = tensor<${M}x${N}x${ACC}>
!bits = tensor<${M}x${N}x${BITS}>
!truths = tensor<${M}x${N}xi1>
!numbers = tensor<${M}x${N}xi32>

// Row i sees the terms up to i + K - 3.
func.func private @multiply(%a: !a, %b: !b, %c: !c) {
  %c0 = arith.constant 0 : index
  %step = arith.constant ${K} : index
  %end = arith.constant ${2 * K} : index
  %shift = arith.constant ${K - 3} : index
  %zero = arith.constant dense<0.0> : !acc
  tile.grid () to () step () {
    tile.store %zero, %c : !acc, !c
  }
  tile.grid () to () step () warps ${WARPS} {
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %sum = scf.for %p = %c0 to %end step %step iter_args(%acc = %zero) -> !acc {
      tile.copy %a[%c0, %p] to %sa : !a to !a_tile
      tile.copy %b[${FLIP_B ? "%c0, %p" : "%p, %c0"}] to %sb : !b to !b_tile
      %distance = arith.subi %shift, %p : index
      %narrow = arith.index_cast %distance : index to i32
      %distances = tensor.splat %narrow : !places
      %rows = tile.iota dim 0 : !places
      %terms = tile.iota dim 1 : !places
      %limits = arith.addi %rows, %distances : !places
      %seen = arith.cmpi sle, %terms, %limits : !places
      %next = tile.gemm %sa, %sb, %acc mask %seen {${OPTIONS}}
        : !a_tile, !b_tile, !acc, tensor<${M}x${K}xi1>
      scf.yield %next : !acc
    } {tile.stages = 2}
    ${END == "atomic" ? "tile.atomic <add>" : "tile.store"} %sum, %c : !acc, !c
  }
  return
}

// Rows from 13 on see the NaN in column 5. All other elements keep their bits.
func.func @f(%a: !a {fuzz.reals_from = -1}, %b: !b {fuzz.reals_from = -1},
             %changed: memref<i32> {fuzz.expect = ${M - 13}}) {
  %before = memref.alloc() : !c
  %after = memref.alloc() : !c
  func.call @multiply(%a, %b, %before) : (!a, !b, !c) -> ()
  tile.grid () to () step () {
    %wide = arith.constant 0x7FF8000000000000 : f64
    $if T != "f64"
    %nan = arith.truncf %wide : f64 to ${T}
    $end
    %k = arith.constant ${K + 10} : index
    %j = arith.constant 5 : index
    memref.store ${T != "f64" ? "%nan" : "%wide"}, %b[${FLIP_B ? "%j, %k" : "%k, %j"}] : !b
  }
  func.call @multiply(%a, %b, %after) : (!a, !b, !c) -> ()
  tile.grid () to () step () {
    %x = tile.load %before : !c -> !acc
    %y = tile.load %after : !c -> !acc
    %x_bits = arith.bitcast %x : !acc to !bits
    %y_bits = arith.bitcast %y : !acc to !bits
    %differs = arith.cmpi ne, %x_bits, %y_bits : !bits
    %ones = arith.extui %differs : !truths to !numbers
    %of_rows = tile.reduce <add> %ones dim 1 : !numbers -> tensor<${M}xi32>
    %count = tile.reduce <add> %of_rows dim 0 : tensor<${M}xi32> -> tensor<i32>
    tile.store %count, %changed : tensor<i32>, memref<i32>
  }
  return
}
