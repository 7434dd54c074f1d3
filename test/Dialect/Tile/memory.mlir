// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

!buffer = memref<6x10xf16, #tile.shared>
!cube = memref<?x?x?xf16, strided<[?, ?, 1], offset: ?>>

// CHECK-LABEL: @alloc
func.func @alloc() {
  // CHECK: tile.alloc : memref<6x10xf16, #tile.shared>
  %0 = tile.alloc : !buffer
  // CHECK: tile.alloc slots 3 offset 1024 : memref<6x10xf16, #tile.shared>
  %1 = tile.alloc slots 3 offset 1024 : !buffer
  return
}

// CHECK-LABEL: @copy
// CHECK-SAME: %[[X:[^:]*]]: {{[^%]*}} %[[S:[^:]*]]: {{[^%]*}} %[[I:[^:]*]]: index, %[[PAD:[^:]*]]: f16
func.func @copy(%x: !cube, %s: !buffer, %i: index, %pad: f16) {
  // CHECK: tile.copy %[[S]] to %[[S]] : memref
  tile.copy %s to %s : !buffer to !buffer
  // CHECK: tile.copy %[[X]][%[[I]], %[[I]], %[[I]]] dims [2, 0] to %[[S]] fill %[[PAD]] via cp_async : memref
  tile.copy %x[%i, %i, %i] dims [2, 0] to %s fill %pad via cp_async
    : !cube to !buffer
  // CHECK: tile.copy %[[S]][%[[I]], %[[I]]] to %[[X]][%[[I]], %[[I]], %[[I]]] dims [0, 1] shape [3, 5] via tma {my.note} : memref
  tile.copy %s[%i, %i] to %x[%i, %i, %i] dims [0, 1] shape [3, 5] {my.note} via tma
    : !buffer to !cube
  // CHECK: tile.copy %[[X]] to %[[S]] via registers {my.note} : memref
  tile.copy %x to %s via registers {my.note} : !cube to !buffer
  return
}

// CHECK-LABEL: @load_and_store
// CHECK-SAME: %[[X:[^:]*]]: {{[^%]*}} %[[I:[^:]*]]: index, %[[PAD:[^:]*]]: f16
func.func @load_and_store(%x: !cube, %i: index, %pad: f16) {
  // CHECK: %[[A:.*]] = tile.load %[[X]] : memref<{{.*}}> -> tensor<f16>
  %a = tile.load %x : !cube -> tensor<f16>
  // CHECK: %[[B:.*]] = tile.load %[[X]][%[[I]], %[[I]], %[[I]]] dims [1] fill %[[PAD]] : memref<{{.*}}> -> tensor<7xf16>
  %b = tile.load %x[%i, %i, %i] dims [1] fill %pad : !cube -> tensor<7xf16>
  // CHECK: tile.store %[[A]], %[[X]] : tensor<f16>, memref
  tile.store %a, %x : tensor<f16>, !cube
  // CHECK: tile.store %[[B]], %[[X]][%[[I]], %[[I]], %[[I]]] dims [0] : tensor<7xf16>, memref
  tile.store %b, %x[%i, %i, %i] dims [0] : tensor<7xf16>, !cube
  return
}
