// DEFINE: %{run} = tile-run %s --arg iota:4x8
// RUN: not %{run} --arg zeros:4x8@strides=0x1 2>&1 | FileCheck %s
// RUN: not %{run} --arg zeros:4x8@strides=7x1 --general 2>&1 | FileCheck %s
// RUN: not %{run} --arg zeros:4x8@strides=3x2 --device=reference 2>&1 | FileCheck %s
// CHECK: error: argument 1 of 'f' is written, but some of its elements share memory: its shape is 4x8

// Rows may interleave, and a stride that no element depends on may be anything.
// RUN: %{run} --arg zeros:4x8@strides=3x4 --check
// RUN: tile-run %s --arg iota:1x8 --arg zeros:1x8@strides=0x1 --check
// RUN: tile-run %s --arg iota:0x8 --arg zeros:0x8@strides=0x0 --check

!s = memref<?x?xf32, strided<[?, ?], offset: ?>>
func.func @f(%x: memref<?x?xf32>, %y: !s) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?x?xf32>
  tile.grid (%i) to (%n) step (1) {
    tile.copy %x[%i, %c0] to %y[%i, %c0] shape [1, 8] : memref<?x?xf32> to !s
  }
  return
}
