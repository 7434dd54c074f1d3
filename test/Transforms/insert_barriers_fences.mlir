// Only a write to global memory that TMA reads back needs the full fence.

// RUN: tile-compile %s --arch=sm_90 | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_90
// CHECK: st.global
// CHECK: fence.proxy.async;
// CHECK: cp.async.bulk.tensor

// RUN: tile-compile %product --arch=sm_90 -DCOPY=cp_async -DK=200 -DSTAGES=3 \
// RUN:   | FileCheck %s --check-prefix=SHARED --implicit-check-not='fence.proxy.async;'
// SHARED: fence.proxy.async.shared::cta;

!matrix = memref<8x32xi32>
!buffer = memref<8x32xi32, #tile.shared>

func.func @read_back(%x: !matrix, %y: !matrix) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %v = tile.iota dim 1 : tensor<8x32xi32>
    tile.store %v, %x : tensor<8x32xi32>, !matrix
    tile.copy %x to %s via tma : !matrix to !buffer
    tile.copy %s to %y : !buffer to !matrix
  }
  return
}
