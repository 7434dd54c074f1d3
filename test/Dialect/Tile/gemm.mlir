// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

!a = memref<3x7xf16, #tile.shared>
!b = tensor<7x5xbf16>
!c = tensor<3x5xf32>

// CHECK-LABEL: @gemm
func.func @gemm(%a: !a, %b: !b, %c: !c, %t: tensor<5x5xf32>) {
  // CHECK: tile.gemm %{{.*}}, %{{.*}}, %{{[^ ]*}} : memref<3x7xf16, #tile.shared>, tensor<7x5xbf16>, tensor<3x5xf32>
  %0 = tile.gemm %a, %b, %c : !a, !b, !c
  // CHECK: tile.gemm {{.*}} via fma : memref
  %1 = tile.gemm %a, %b, %c via fma : !a, !b, !c
  // CHECK: tile.gemm {{.*}} via mma {tf32, transpose_a, transpose_b} : tensor
  %2 = tile.gemm %t, %t, %t {transpose_b, tf32} via mma {transpose_a}
    : tensor<5x5xf32>, tensor<5x5xf32>, tensor<5x5xf32>
  return
}

// CHECK-LABEL: @tokens
func.func @tokens(%a: !a, %b: !b, %c: !c) {
  // CHECK: %[[TOKEN:.*]] = tile.gemm_async {{.*}} via wgmma : memref
  %token = tile.gemm_async %a, %b, %c via wgmma : !a, !b, !c
  // CHECK: tile.wait %[[TOKEN]] : !tile.token -> tensor<3x5xf32>
  %0 = tile.wait %token : !tile.token -> !c
  // CHECK: tile.wait %[[TOKEN]] : !tile.token{{$}}
  tile.wait %token : !tile.token
  return
}
