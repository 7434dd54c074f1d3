// DEFINE: %{plan} = tile-opt %s --tile-check-program=arch=sm_80 %{accesses}
// DEFINE: %{check} = tile-run %s --device=sim --check --arch=sm_80 --explain

// Each warp has two rows of five pieces, which take six instructions each.
// RUN: %{plan} | FileCheck %s
// RUN: tile-compile %s --arch=sm_80 -DSHIFT=0 -DROWS=8 -DCOLUMNS=161 -DONCE=1 | FileCheck %s --check-prefix=PTX
// CHECK: tile.store {{.*}}width = 1, realigned = true
// PTX-COUNT-12: st.global
// PTX-NOT: st.global

// Tiles overhang both ends of the rows.
// RUN: %{check} 2>&1 | FileCheck %s --check-prefix=REALIGNED
// RUN: %{check} -DT=i8 2>&1 | FileCheck %s --check-prefix=REALIGNED
// RUN: %{check} -DT=f32 2>&1 | FileCheck %s --check-prefix=REALIGNED
// RUN: %{check} -DT=f64 2>&1 | FileCheck %s --check-prefix=REALIGNED
// RUN: %{check} -DTILE=131 2>&1 | FileCheck %s --check-prefix=REALIGNED
// RUN: %{check} -DTILE=320 -DCOLUMNS=1002 -DSHIFT=38 2>&1 | FileCheck %s --check-prefix=REALIGNED
// RUN: %{check} -DVIEW=1 2>&1 | FileCheck %s --check-prefix=REALIGNED
// REALIGNED: store moves {{.*}}, in aligned pieces of its rows

// Short rows, aligned ones, and those that a view takes apart stay as they are.
// RUN: %{plan} -DTILE=96 | FileCheck %s --check-prefix=PLAIN
// RUN: %{plan} -DCOLUMNS=504 -DSHIFT=8 | FileCheck %s --check-prefix=PLAIN
// RUN: %{check} -DVIEW=2 2>&1 | FileCheck %s --check-prefix=PLAIN
// PLAIN: store
// PLAIN-NOT: {{realigned =|aligned pieces}}

$param T = f16
$param ROWS = 21
$param COLUMNS = 501
$param TILE = 160
$param SHIFT = 37
$param VIEW = 0
$param ONCE = 0  // If set, only one tile is moved.

!matrix = memref<${ROWS}x${COLUMNS}x${T}>
!target = ${VIEW ? "memref<" + ROWS + "x" + COLUMNS + "x" + T + ", #tile.view>" : "!matrix"}
!tile = tensor<8x${TILE}x${T}>

func.func @move(%x: !matrix {tile.align = 16}, %y: !matrix {tile.align = 16}) {
  $if VIEW == 1
  %view = tile.view %y sizes () map affine_map<(i, j) -> (i floordiv 3 + i mod 3 * 7, j)> : !matrix -> !target
  $end
  $if VIEW == 2
  %view = tile.view %y sizes () map affine_map<(i, j) -> (i, j floordiv 3 + j mod 3 * 167)> : !matrix -> !target
  $end
  %shift = arith.constant ${SHIFT} : index
  tile.grid (%i, %shifted) to (${ROWS}, ${ONCE ? 1 : COLUMNS + SHIFT}) step (8, ${TILE}) warps 4 {
    %j = arith.subi %shifted, %shift : index
    %tile = tile.load %x[%i, %j] : !matrix -> !tile
    tile.store %tile, ${VIEW ? "%view" : "%y"}[%i, %j] : !tile, !target
  }
  return
}
