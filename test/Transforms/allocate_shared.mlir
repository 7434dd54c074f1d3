// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{schedule} --tile-allocate-shared | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=reused
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=kept

!vector = memref<256xi32>
!buffer = memref<256xi32, #tile.shared>

// CHECK-LABEL: func @reused
// CHECK: shared_bytes = 1024
// CHECK-COUNT-2: tile.alloc offset 0
func.func @reused(%x: !vector, %y: !vector) {
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %t = tile.alloc : !buffer
    tile.copy %x to %s : !vector to !buffer
    tile.copy %s[%c1] to %t : !buffer to !buffer
    tile.copy %t[%c1] to %y : !buffer to !vector
  }
  return
}

// The next iteration reads the first buffer again.
// CHECK-LABEL: func @kept
// CHECK: shared_bytes = 2048
// CHECK-DAG: tile.alloc offset 0
// CHECK-DAG: tile.alloc offset 1024
func.func @kept(%x: !vector, %y: !vector) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %x to %s : !vector to !buffer
    scf.for %i = %c1 to %c3 step %c1 {
      %t = tile.alloc : !buffer
      tile.copy %s[%i] to %t : !buffer to !buffer
      tile.copy %t[%i] to %y : !buffer to !vector
    }
  }
  return
}
