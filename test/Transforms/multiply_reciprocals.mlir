// RUN: tile-opt %s --tile-check-program %{waits} --tile-multiply-reciprocals | FileCheck %s
// RUN: tile-compile %s | FileCheck %s --check-prefix=PTX
// RUN: tile-run %s --device=sim --check --arg zeros:40x2 --arg 1
// RUN: tile-run %s --device=sim --check --arg zeros:40x2 --arg 7
// RUN: tile-run %s --device=sim --check --arg zeros:40x2 --arg 2147483647
// RUN: tile-run %s --device=sim --check --arg zeros:40x2 --arg=-5

// CHECK: %[[RECIPROCAL:.*]] = arith.divui
// CHECK: tile_gpu.launch
// CHECK-COUNT-2: arith.mului_extended %{{.*}}, %[[RECIPROCAL]]
// CHECK-NOT: arith.divui
// CHECK-NOT: arith.remui

// ptxas would regroup a high half that is taken out of a whole product.
// PTX-NOT: {{div|rem}}.u32
// PTX: mul.hi.u32
// PTX-NOT: {{div|rem}}.u32
// PTX-NOT: mov.b64 {_,
func.func @digits(%y: memref<40x2xi32>, %by: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %spread = arith.constant -123456789 : i32
  tile.grid () to () step () {
    scf.for %i = %c0 to %c40 step %c1 {
      %small = arith.index_cast %i : index to i32
      %number = arith.muli %small, %spread : i32
      %quotient = arith.divui %number, %by : i32
      %rest = arith.remui %number, %by : i32
      memref.store %quotient, %y[%i, %c0] : memref<40x2xi32>
      memref.store %rest, %y[%i, %c1] : memref<40x2xi32>
    }
  }
  return
}
