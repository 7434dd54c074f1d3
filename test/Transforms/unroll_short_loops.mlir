// RUN: tile-opt %s --tile-check-program --tile-normalize --tile-pack-nibbles \
// RUN:   --tile-choose-stages | FileCheck %s
// CHECK-NOT: scf.for
// CHECK-COUNT-4: tile.load

// One branch lets interior tiles run all four loads without guards.
// RUN: tile-opt %s --tile-lower-to-nvvm --mlir-print-ir-after=tile-peel-interior \
// RUN:   -o /dev/null 2>&1 | FileCheck %s --check-prefix=INTERIOR
// INTERIOR: scf.if
// INTERIOR-COUNT-4: tile.load {{.*}}access<dim = 1, width = 4>
// INTERIOR-NOT: scf.if
// INTERIOR: tile.store
// INTERIOR-NEXT: } else {
// INTERIOR-COUNT-4: tile.load {{.*}}above
// RUN: tile-run %s --device=sim --check --arg random:70x128 --arg zeros:70x128

// The choice holds for all variants, and stands with the one that runs first.
// RUN: tile-compile %s --explain -o /dev/null 2>&1 | FileCheck %s --check-prefix=SAYS
// SAYS: variant taps_aligned:
// SAYS-NEXT: loop is short, and is unrolled
// RUN: tile-run %s --device=sim --check --arg random:70x100 --arg zeros:70x100

// RUN: tile-compile %s -DTAPS=9 --explain -o /dev/null 2>&1 | FileCheck %s --check-prefix=LONG
// LONG-NOT: unrolled

$param TAPS = 4
!tile = tensor<16x128xf32>

func.func @taps(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %taps = arith.constant ${TAPS} : index
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  tile.grid (%i) to (%rows) step (16) {
    %zeros = arith.constant dense<0.0> : !tile
    %sum = scf.for %tap = %c0 to %taps step %c1 iter_args(%old = %zeros) -> !tile {
      %row = arith.subi %i, %tap : index
      %term = tile.load %x[%row, %c0] : memref<?x?xf32> -> !tile
      %new = arith.addf %old, %term : !tile
      scf.yield %new : !tile
    }
    tile.store %sum, %y[%i, %c0] : !tile, memref<?x?xf32>
  }
  return
}
