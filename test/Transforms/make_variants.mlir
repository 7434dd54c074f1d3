// RUN: tile-opt %s --tile-check-program=arch=sm_80 --tile-normalize --tile-pack-nibbles \
// RUN:   --tile-make-variants | FileCheck %s

// Each launch takes another variant.
// DEFINE: %{check} = tile-run %s --device=sim --check --arch=sm_80 --general
// RUN: %{check} --entry=dynamic --arg random:9x40 --arg zeros:9x40
// RUN: %{check} --entry=dynamic --arg random:9x40 --arg zeros:9x37
// RUN: %{check} --entry=dynamic --arg random:9x37 --arg zeros:9x40
// RUN: %{check} --entry=dynamic --arg random:9x37@offset=1 --arg zeros:9x37
// RUN: %{check} --entry=pinned --arg random:9x38 --arg zeros:16x64
// RUN: not %{check} --entry=pinned --arg random:9x37 --arg zeros:16x64 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BROKEN

// CHECK: func @dynamic_aligned(
// CHECK-SAME: %arg0: memref<?x?xf16> {tile.align = 16 : i64, tile.at_most = {{[0-9]+}} : i64, tile.multiple_of = [1, 8]}
// CHECK-SAME: %arg1: memref<?x?xf16> {tile.align = 16
// CHECK: func @dynamic_odd_inputs(%arg0: memref<?x?xf16> {tile.at_most
// CHECK-SAME: %arg1: memref<?x?xf16> {tile.align = 16
// CHECK: func @dynamic_odd_outputs(%arg0: memref<?x?xf16> {tile.align = 16
// CHECK-SAME: %arg1: memref<?x?xf16> {tile.at_most
// CHECK: func @dynamic(%arg0: memref<?x?xf16>, %arg1: memref<?x?xf16>)
!matrix = memref<?x?xf16>
func.func @dynamic(%x: !matrix, %y: !matrix) {
  tile.grid (%i, %j) to (16, 64) step (16, 64) {
    tile.copy %x[%i, %j] to %y[%i, %j] shape [16, 64] : !matrix to !matrix
  }
  return
}

// What a pin needs is required even in the last variant.
// CHECK: func @pinned(%arg0: memref<?x?xf16> {tile.align = 4 : i64, tile.multiple_of = [1, 2]}
// BROKEN: error: {{.*}}multiple of 2
!buffer = memref<16x64xf16, #tile.shared>
func.func @pinned(%x: !matrix, %y: memref<16x64xf16>) {
  tile.grid (%i, %j) to (16, 64) step (16, 64) {
    %s = tile.alloc : !buffer
    tile.copy %x[%i, %j] to %s via cp_async : !matrix to !buffer
    tile.copy %s to %y : !buffer to memref<16x64xf16>
  }
  return
}

// CHECK-NOT: func @stated_
// CHECK: func @stated(
func.func @stated(%x: memref<64xf32> {tile.align = 16}) {
  return
}
