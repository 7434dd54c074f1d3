// The result of one product is the A of the next.
// DEFINE: %{run} = tile-run %s --arch=sm_100 --device=sim --check --explain \
// DEFINE:   --arg integers --arg integers --arg zeros
// DEFINE: %{stays} = FileCheck %s --implicit-check-not='layout conversion'

// A narrowed accumulator goes back without leaving its thread.
// RUN: %{run} 2>&1 | %{stays}
// RUN: %{run} -DM=64 2>&1 | %{stays}
// RUN: %{run} -DWARPS=8 2>&1 | %{stays}
// RUN: %{run} -DM=64 -DWARPS=8 2>&1 | %{stays}
// CHECK-DAG: A goes through tensor memory
// CHECK-DAG: packed operand uses datapath

// RUN: %{run} -DM=64 -DFLAGS=transpose_a 2>&1 | FileCheck %s --check-prefix=SHARED
// SHARED: A cannot go through tensor memory: it is transposed
$param M = 128
$param WARPS = 4
$param FLAGS = transpose_b

!a = memref<${M}x16xf16, #tile.shared>
!b = memref<64x16xf16, #tile.shared>
!v = memref<64x64xf16, #tile.shared>
!acc = tensor<${M}x64xf32>
!narrow = tensor<${M}x64xf16>

func.func @chain(%a: memref<${M}x16xf16>, %b: memref<128x64xf16>,
                 %c: memref<${M}x64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  tile.grid () to () step () warps ${WARPS} {
    %sa = tile.alloc : !a
    %sb = tile.alloc : !b
    %sv = tile.alloc : !v
    tile.copy %a to %sa : memref<${M}x16xf16> to !a
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %c128 step %c64 iter_args(%acc = %zero) -> !acc {
      tile.copy %b[%p, %c0] to %sb : memref<128x64xf16> to !b
      tile.copy %b[%p, %c0] to %sv : memref<128x64xf16> to !v
      %scores = tile.gemm %sa, %sb, %zero {transpose_b} : !a, !b, !acc
      %narrow = arith.truncf %scores : !acc to !narrow
      %next = tile.gemm %narrow, %sv, %acc {${FLAGS}} : !narrow, !v, !acc
      scf.yield %next : !acc
    } {tile.stages = 2}
    tile.store %sum, %c : !acc, memref<${M}x64xf32>
  }
  return
}
