// Only a release and an acquire let one iteration read what another has written.
// RUN: tile-fuzz %s --device=reference -DORDER=acq_rel
// RUN: not tile-fuzz %s --device=reference -DORDER=relaxed 2>&1 | FileCheck %s
// RUN: not tile-fuzz %s --device=reference -DORDER=acquire 2>&1 | FileCheck %s
// RUN: not tile-fuzz %s --device=reference -DORDER=release 2>&1 | FileCheck %s
// CHECK: races with another iteration

$param ORDER = acq_rel
func.func @f(%parts: memref<2xf32>, %done: memref<i32> {fuzz.data = 0},
             %y: memref<2xf32> {fuzz.expect = 5}) {
  tile.grid (%i) to (2) step (1) {
    %five = arith.constant 5.0 : f32
    memref.store %five, %parts[%i] : memref<2xf32>
    %one = arith.constant dense<1> : tensor<i32>
    %before = tile.atomic_rmw <add> %one, %done order ${ORDER} : tensor<i32>, memref<i32>
    %second = arith.cmpi eq, %before, %one : tensor<i32>
    %is_last = tensor.extract %second[] : tensor<i1>
    scf.if %is_last {
      tile.copy %parts to %y : memref<2xf32> to memref<2xf32>
    }
  }
  return
}
