// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program=arch=sm_75 %{schedule} --tile-allocate-shared

!buffer = memref<160x128xf32, #tile.shared>
func.func @f(%x: memref<8x128xf32>) {
  %c0 = arith.constant 0 : index
  // expected-error @below {{this grid needs 81920 bytes of shared memory, but the limit on sm_75 is 65536}}
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %x to %s[%c0, %c0] : memref<8x128xf32> to !buffer
  }
  return
}
