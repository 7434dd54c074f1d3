// A product may read a part of a buffer that starts at any row.

// DEFINE: %{check} = tile-run %s --device=sim --check --explain
// RUN: %{check} --arch=sm_90 -DC=16 2>&1 | FileCheck %s --check-prefix=WGMMA
// RUN: %{check} --arch=sm_90 -DC=32 2>&1 | FileCheck %s --check-prefix=WGMMA
// RUN: %{check} --arch=sm_90 -DC=128 2>&1 | FileCheck %s --check-prefix=WGMMA
// RUN: %{check} --arch=sm_90 -DC=64 -DSUMS_ROWS=1 2>&1 | FileCheck %s --check-prefix=WGMMA
// WGMMA: gemm uses wgmma
// WGMMA: copy uses TMA

// RUN: %{check} --arch=sm_100 2>&1 | FileCheck %s --check-prefix=TCGEN05
// TCGEN05: gemm cannot use tcgen05: A does not lie on multiples of 8 rows

// Each tile is loaded once, but multiplied often.
// RUN: %{check} --arch=sm_90 -DC=64 -DWIDTH=63 -DROWS=1280 2>&1 | FileCheck %s --check-prefix=REPACKED
// REPACKED: operand is repacked once

// The loop slides over its neighbour's rows, which must stay in L2.
// RUN: tile-opt %s -DC=64 -DROWS=65536 --tile-lower-to-nvvm=arch=sm_90 -o /dev/null \
// RUN:   --mlir-print-ir-after=tile-specialize-warps 2>&1 | FileCheck %s --check-prefix=KEPT --implicit-check-not=evict_first
// KEPT: tile_gpu.tma_load

$param C = 64
$param WIDTH = 0
$param ROWS = 200
$param SUMS_ROWS = 0
!x = memref<${ROWS}x${WIDTH ? WIDTH : C}xf16>
!y = memref<${ROWS}x64xf32>
!w = memref<64x${C}xf16>
!rows = memref<80x${C}xf16, #tile.shared>
!shifted = memref<64x${C}xf16, strided<[${C}, 1], offset: ?>, #tile.shared>
!weights = memref<64x${C}xf16, #tile.shared>
!acc = tensor<64x64xf32>

func.func @slide(%x: !x {tile.align = 16}, %w: !w, %y: !y) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant dense<0.0> : !acc
  tile.grid (%i) to (${ROWS}) step (64) warps 4 {
    %rows = tile.alloc : !rows
    %weights = tile.alloc : !weights
    tile.copy %w to %weights : !w to !weights
    %sum = scf.for %ahead = %c0 to %c32 step %c16 iter_args(%so_far = %zero) -> (!acc) {
      %first = arith.addi %i, %ahead : index
      tile.copy %x[%first, %c0] to %rows : !x to !rows
      %more = scf.for %shift = %c0 to %c16 step %c3 iter_args(%acc = %so_far) -> (!acc) {
        %shifted = memref.subview %rows[%shift, 0] [64, ${C}] [1, 1] : !rows to !shifted
        %next = tile.gemm %shifted, %weights, %acc {${SUMS_ROWS ? "transpose_a" : "transpose_b"}} : !shifted, !weights, !acc
        scf.yield %next : !acc
      }
      scf.yield %more : !acc
    } {tile.stages = 2}
    tile.store %sum, %y[%i, %c0] : !acc, !y
  }
  return
}
