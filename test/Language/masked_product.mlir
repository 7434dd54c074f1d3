// Hidden terms contribute nothing, even if a factor is infinite or NaN.

// RUN: %{on-all} %s
// RUN: %{on-all} %s -DT=bf16 -DWARPS=8 -DM=128 -DFLIP_B=1
// RUN: %{on-all} %s -DT=f32 -DK=16 -DFLIP_A=1
// RUN: %{on-all} %s -DT=f64 -DACC=f64 -DM=16 -DN=24 -DK=12 -DWARPS=3
// RUN: %{on-all} %s -DT=f8E4M3FN -DFLIP_B=1
// RUN: %{on-all} %s -DT=f8E5M2 -DACC=f16 -DFLIP_B=1

// A block that adds to its output cannot start again, nor can one whose sum may
// lose a NaN on its way. Both look at B first.
// RUN: %{on-all} %s -DEND=atomic
// RUN: %{on-all} %s -DEND=clamp -DWARPS=8 -DM=128
// DEFINE: %{steps} = tile-opt --tile-lower-to-nvvm=arch=sm_90 -o /dev/null \
// DEFINE:   --mlir-print-ir-after=tile-retry-blocks 2>&1
// RUN: tile-compile %s --emit=tile | %{steps} | FileCheck %s --check-prefix=RETRY
// RUN: tile-compile %s --emit=tile -DEND=atomic | %{steps} \
// RUN:   | FileCheck %s --implicit-check-not=must_retry
// RUN: tile-compile %s --emit=tile -DEND=clamp | %{steps} \
// RUN:   | FileCheck %s --implicit-check-not=must_retry
// RETRY-NOT: tile_gpu.all_finite
// RETRY:     tile.gemm {{.*}} via wgmma
// RETRY:     tile_gpu.expect_finite
// RETRY:     tile_gpu.must_retry
// RETRY:     tile_gpu.all_finite
// CHECK:     tile_gpu.all_finite
// CHECK:     tile.gemm {{.*}} via wgmma
$param END = store
$param T = f16
$param ACC = f32
$param M = 64
$param N = 32
$param K = 64
$param WARPS = 4
$param FLIP_A = 0
$param FLIP_B = 0
$let A = FLIP_A ? K + "x" + M : M + "x" + K
$let FLIPS = (FLIP_A ? "transpose_a" : "") + (FLIP_B ? "transpose_b" : "")
!a = memref<${FLIP_A ? 3 * K + "x" + M : M + "x" + 3 * K}x${T}>
!b = memref<${FLIP_B ? N + "x" + 3 * K : 3 * K + "x" + N}x${T}>
!a_tile = memref<${A}x${T}, #tile.shared>
!b_tile = memref<${FLIP_B ? N + "x" + K : K + "x" + N}x${T}, #tile.shared>
!places = tensor<${A}xi32>
!mask = tensor<${A}xi1>
!acc = tensor<${M}x${N}x${ACC}>

func.func private @spoil(%b: !b, %k: index, %j: index, %value: f32) {
  $if T == "f32"
  memref.store %value, %b[${FLIP_B ? "%j, %k" : "%k, %j"}] : !b
  $else
  %converted = arith.${T == "f64" ? "extf" : "truncf"} %value : f32 to ${T}
  memref.store %converted, %b[${FLIP_B ? "%j, %k" : "%k, %j"}] : !b
  $end
  return
}

// Row i sees the terms up to i + shift. The first step hides nothing, the second
// hides only finite values, and the third an infinity of each sign and a NaN.
func.func @causal(%a: !a, %b: !b, %c: memref<${M}x${N}x${ACC}>,
                  %shift: index {fuzz.value = ${2 * K - 5}}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant ${N - 1} : index
  %step = arith.constant ${K} : index
  %end = arith.constant ${3 * K} : index
  tile.grid () to () step () {
    %early = arith.constant ${2 * K + 1} : index
    %late = arith.constant ${2 * K + 6} : index
    %infinity = arith.constant 0x7F800000 : f32
    %negative = arith.constant 0xFF800000 : f32
    %nan = arith.constant 0x7FC00000 : f32
    func.call @spoil(%b, %early, %c0, %infinity) : (!b, index, index, f32) -> ()
    func.call @spoil(%b, %late, %c0, %negative) : (!b, index, index, f32) -> ()
    func.call @spoil(%b, %late, %last, %nan) : (!b, index, index, f32) -> ()
  }
  tile.grid () to () step () warps ${WARPS} {
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %end step %step iter_args(%acc = %zero) -> !acc {
      tile.copy %a[${FLIP_A ? "%p, %c0" : "%c0, %p"}] to %sa : !a to !a_tile
      tile.copy %b[${FLIP_B ? "%c0, %p" : "%p, %c0"}] to %sb : !b to !b_tile
      %distance = arith.subi %shift, %p : index
      %narrow = arith.index_cast %distance : index to i32
      %distances = tensor.splat %narrow : !places
      %rows = tile.iota dim ${FLIP_A} : !places
      %terms = tile.iota dim ${1 - FLIP_A} : !places
      %limits = arith.addi %rows, %distances : !places
      %seen = arith.cmpi sle, %terms, %limits : !places
      %next = tile.gemm %sa, %sb, %acc mask %seen {${FLIPS}} : !a_tile, !b_tile, !acc, !mask
      $if END == "clamp"
      %most = arith.constant dense<1.0e6> : !acc
      %clamped = arith.minnumf %next, %most : !acc
      $end
      scf.yield ${END == "clamp" ? "%clamped" : "%next"} : !acc
    } {tile.stages = 2}
    ${END == "atomic" ? "tile.atomic <add>" : "tile.store"} %sum, %c : !acc, memref<${M}x${N}x${ACC}>
  }
  return
}
