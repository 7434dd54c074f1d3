// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt | FileCheck %s

// CHECK-LABEL: @reduce
func.func @reduce(%f: tensor<3x48xf32>, %i: tensor<5xi8>) {
  // CHECK: tile.reduce <add> %{{.*}} dim 1 : tensor<3x48xf32> -> tensor<3xf32>
  %0 = tile.reduce <add> %f dim 1 : tensor<3x48xf32> -> tensor<3xf32>
  // CHECK: tile.reduce <maxnumf> %{{.*}} dim 0 : tensor<3x48xf32> -> tensor<48xf32>
  %1 = tile.reduce <maxnumf> %f dim 0 : tensor<3x48xf32> -> tensor<48xf32>
  // CHECK: tile.reduce <xori> %{{.*}} dim 0 : tensor<5xi8> -> tensor<i8>
  %2 = tile.reduce <xori> %i dim 0 : tensor<5xi8> -> tensor<i8>
  return
}

// CHECK-LABEL: @rearrange
func.func @rearrange(%x: tensor<6x10xf16>) {
  // CHECK: tile.broadcast %{{.*}} dim 2 : tensor<6x10xf16> -> tensor<6x10x3xf16>
  %0 = tile.broadcast %x dim 2 : tensor<6x10xf16> -> tensor<6x10x3xf16>
  // CHECK: tile.transpose %{{.*}} [2, 0, 1] : tensor<6x10x3xf16> -> tensor<3x6x10xf16>
  %1 = tile.transpose %0 [2, 0, 1] : tensor<6x10x3xf16> -> tensor<3x6x10xf16>
  // CHECK: tile.slice %{{.*}} [5, 3] : tensor<6x10xf16> -> tensor<1x7xf16>
  %2 = tile.slice %x [5, 3] : tensor<6x10xf16> -> tensor<1x7xf16>
  // CHECK: tile.convert_layout %{{.*}} : tensor<6x10xf16> -> tensor<6x10xf16>
  %3 = tile.convert_layout %x : tensor<6x10xf16> -> tensor<6x10xf16>
  // CHECK: tile.iota dim 1 : tensor<4x6xindex>
  %4 = tile.iota dim 1 : tensor<4x6xindex>
  return
}
