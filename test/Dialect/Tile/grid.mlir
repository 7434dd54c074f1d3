// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

// CHECK-LABEL: @bounds
// CHECK-SAME: %[[N:.*]]: index
func.func @bounds(%n: index) {
  // CHECK: tile.grid () to () step () {
  tile.grid () to () step () {
  }
  // CHECK: tile.grid (%{{.*}}, %{{.*}}, %{{.*}}) to (7, %[[N]], -1) step (3, 128, 1) warps 12 {
  // CHECK-NEXT: } {my.note}
  tile.grid (%i, %j, %k) to (7, %n, -1) step (3, 128, 1) warps 12 {
  } {my.note}
  return
}
