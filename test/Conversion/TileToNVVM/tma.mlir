// Pinned copies that no producer takes are issued where they stand.
// RUN: tile-opt %s --tile-lower-to-nvvm=arch=sm_90 | FileCheck %s
// DEFINE: %{check} = tile-run %s --device=sim --check --resident-blocks=1 --arch
// RUN: %{check}=sm_90
// RUN: %{check}=sm_90 -DT=i8 -DCOLUMNS=16
// RUN: %{check}=sm_90 -DT=f64 -DROWS=264 -DCOLUMNS=4
// RUN: %{check}=sm_100 -DT=f32 -DCOLUMNS=48
// RUN: %{check}=sm_120

// CHECK: tile_gpu.tensor_map %arg0 axes [2, 1, 0] box [64, 16, 1] swizzle 128
// CHECK: nvvm.mbarrier.init
// CHECK: nvvm.mbarrier.arrive.expect_tx
// CHECK: nvvm.cp.async.bulk.tensor.shared.cluster.global
// CHECK: nvvm.mbarrier.try_wait
// CHECK: nvvm.cp.async.bulk.tensor.global.shared.cta
// CHECK: nvvm.cp.async.bulk.wait_group 0

$param T = f16
$param ROWS = 16
$param COLUMNS = 64
!array = memref<2x21x80x${T}>
!buffer = memref<${ROWS}x${COLUMNS}x${T}, #tile.shared>

// The loads start above the array, and loads and stores overhang its ends.
func.func @shift(%x: !array {tile.align = 16}, %y: !array {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c80 = arith.constant 80 : index
  %step = arith.constant ${COLUMNS} : index
  tile.grid (%b, %i) to (2, 21) step (1, ${ROWS}) {
    %s = tile.alloc : !buffer
    %above = arith.subi %i, %c3 : index
    scf.for %j = %c0 to %c80 step %step {
      tile.copy %x[%b, %above, %j] to %s via tma : !array to !buffer
      tile.copy %s to %y[%b, %i, %j] via tma : !buffer to !array
    }
  }
  return
}
