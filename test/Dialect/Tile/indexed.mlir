// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

// CHECK-LABEL: @indexed
func.func @indexed(%x: memref<9x8xf32>, %s: memref<4x8xf32, #tile.shared>,
                   %r: tensor<4xi32>, %i: index, %pad: f32) {
  // CHECK: tile.gather %{{.*}}[%{{.*}}, %{{.*}}] dims [1, 0] rows %{{.*}} fill %{{.*}} : memref<9x8xf32>, tensor<4xi32> -> tensor<4x8xf32>
  %0 = tile.gather %x[%i, %i] dims [1, 0] rows %r fill %pad : memref<9x8xf32>, tensor<4xi32> -> tensor<4x8xf32>
  // CHECK: tile.gather_copy %{{.*}} rows %{{.*}} to %{{.*}} fill %{{.*}} : memref<9x8xf32>, tensor<4xi32> to memref<4x8xf32, #tile.shared>
  tile.gather_copy %x rows %r to %s fill %pad : memref<9x8xf32>, tensor<4xi32> to memref<4x8xf32, #tile.shared>
  // CHECK: tile.scatter %{{.*}}, %{{.*}}[%{{.*}}, %{{.*}}] rows %{{.*}} : tensor<4x8xf32>, memref<9x8xf32>, tensor<4xi32>
  tile.scatter %0, %x[%i, %i] rows %r : tensor<4x8xf32>, memref<9x8xf32>, tensor<4xi32>
  // CHECK: tile.atomic <add> %{{.*}}, %{{.*}} : tensor<4x8xf32>, memref<9x8xf32>
  tile.atomic <add> %0, %x : tensor<4x8xf32>, memref<9x8xf32>
  // CHECK: tile.atomic <maxnumf> %{{.*}}, %{{.*}}[%{{.*}}, %{{.*}}] rows %{{.*}} : tensor<4x8xf32>, memref<9x8xf32>, tensor<4xi32>
  tile.atomic <maxnumf> %0, %x[%i, %i] rows %r : tensor<4x8xf32>, memref<9x8xf32>, tensor<4xi32>
  return
}
