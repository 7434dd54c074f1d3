// DEFINE: %{options} =
// DEFINE: %{expect} = tile-run %s --device=sim --check --arch=sm_80 %{options} \
// DEFINE:   && tile-opt %s %{options} --tile-check-program=arch=sm_80 %{registers} \
// DEFINE:      --tile-assign-buffer-layouts --tile-predicate-tails | FileCheck %s --check-prefix

// RUN: %{expect}=WHOLE
// WHOLE: via cp_async {access = #tile.access<dim = 1, width = 8>

// REDEFINE: %{options} = -DROWS=30
// RUN: %{expect}=ROWS
// ROWS: via cp_async {access = #tile.access<dim = 1, width = 8, above = [0]>

// REDEFINE: %{options} = -DCOLUMNS=60
// RUN: %{expect}=EIGHT
// EIGHT: via cp_async {access = #tile.access<dim = 1, width = 4, above = [1]>

// REDEFINE: %{options} = -DSHIFT=-2
// RUN: %{expect}=FOUR
// FOUR: via cp_async {access = #tile.access<dim = 1, width = 2, below = [1]>

// REDEFINE: %{options} = -DCOLUMNS=63
// RUN: %{expect}=TWO
// TWO-NOT: cp_async
// TWO: tile.load %arg0{{.*}} {access = #tile.access<dim = 1, width = 1, above = [1]>

// REDEFINE: %{options} = -DROWS=30 -DFILL=1
// RUN: %{expect}=FILL
// FILL-NOT: cp_async
// FILL: tile.load %arg0{{.*}} fill {{.*}} width = 8, above = [0]>

$param ROWS = 32
$param COLUMNS = 64
$param SHIFT = 0
$param FILL = 0
!in = memref<${ROWS}x${COLUMNS}xf16>
!buffer = memref<16x64xf16, #tile.shared>
func.func @pad(%x: !in {tile.align = 16}, %y: memref<32x64xf16>) {
  %c0 = arith.constant 0 : index
  %shift = arith.constant ${SHIFT} : index
  %fill = arith.constant ${FILL}.0 : f16
  tile.grid (%i) to (32) step (16) {
    %s = tile.alloc : !buffer
    tile.copy %x[%i, %shift] to %s fill %fill : !in to !buffer
    tile.copy %s to %y[%i, %c0] : !buffer to memref<32x64xf16>
  }
  return
}
