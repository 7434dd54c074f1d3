// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{waits} --tile-distribute-grids \
// RUN:   --tile-outline-kernels | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_80

// Each kernel takes only what it uses, and has its own constants.
// CHECK-LABEL: func @shift_twice
// CHECK: %[[SPACE:.*]] = memref.alloc
// CHECK: tile_gpu.call_kernel @kernels::@[[FIRST:[a-z_0-9]+]] {{.*}}(%arg0, %[[SPACE]] :
// CHECK: tile_gpu.call_kernel @kernels::@[[SECOND:[a-z_0-9]+]] {{.*}}(%[[SPACE]], %arg1 :
// CHECK: module @kernels
// CHECK: func @[[FIRST]](
// CHECK: arith.constant 3 : index
// CHECK: func @[[SECOND]](
// CHECK: arith.constant 3 : index
!vector = memref<100xi32>
func.func @shift_twice(%x: !vector, %y: !vector) {
  %c3 = arith.constant 3 : index
  %space = memref.alloc() : !vector
  tile.grid () to () step () {
    tile.copy %x[%c3] to %space : !vector to !vector
  }
  tile.grid () to () step () {
    tile.copy %space[%c3] to %y : !vector to !vector
  }
  return
}
