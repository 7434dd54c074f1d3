// RUN: tile-opt %s --convert-linalg-to-tile | FileCheck %s --implicit-check-not=linalg.
// RUN: bash %S/Inputs/compare.sh %s %t sm_90 'bias_relu 2x5x7x16 8x3x2x16 8 2x2x5x8' \
// RUN:   'padded 1x4x4x3 3x3x3x9 1x4x4x9'
// RUN: bash %S/Inputs/compare.sh %s %t sm_80 'channels_first 2x3x5x4 4x3x2x2 4 2x4x4x3' \
// RUN:   'volume 1x3x4x5x2 2x2x2x2x3 1x2x2x3x3' 'bare 6x7 2x3 5x5'

#all = affine_map<(n, h, w, c) -> (n, h, w, c)>

// CHECK-LABEL: @bias_relu
// CHECK: tile.gemm
// CHECK-NOT: tile.grid
// CHECK: arith.maximumf
// CHECK-NOT: tile.grid
func.func @bias_relu(%x: tensor<2x5x7x16xf16>, %w: tensor<8x3x2x16xf16>, %bias: tensor<8xf32>)
    -> tensor<2x2x5x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2x2x5x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x2x5x8xf32>) -> tensor<2x2x5x8xf32>
  %sums = linalg.conv_2d_nhwc_fhwc {strides = dense<[2, 1]> : tensor<2xi64>,
                                    dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %w : tensor<2x5x7x16xf16>, tensor<8x3x2x16xf16>)
      outs(%zeros : tensor<2x2x5x8xf32>) -> tensor<2x2x5x8xf32>
  %y = linalg.generic {indexing_maps = [#all, affine_map<(n, h, w, c) -> (c)>, #all],
                       iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sums, %bias : tensor<2x2x5x8xf32>, tensor<8xf32>) outs(%empty : tensor<2x2x5x8xf32>) {
  ^bb0(%sum: f32, %shift: f32, %old: f32):
    %shifted = arith.addf %sum, %shift : f32
    %positive = arith.maximumf %shifted, %zero : f32
    linalg.yield %positive : f32
  } -> tensor<2x2x5x8xf32>
  return %y : tensor<2x2x5x8xf32>
}

// The filter is rearranged first, and that does not stop the fusion.
// CHECK-LABEL: @padded
// CHECK: tile.gemm
// CHECK-NOT: tile.grid
// CHECK: tile.store
// CHECK-NOT: tile.grid
func.func @padded(%x: tensor<1x4x4x3xf32>, %w: tensor<3x3x3x9xf32>) -> tensor<1x4x4x9xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x4x4x3xf32> to tensor<1x6x6x3xf32>
  %empty = tensor.empty() : tensor<1x4x4x9xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x4x4x9xf32>) -> tensor<1x4x4x9xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<1x6x6x3xf32>, tensor<3x3x3x9xf32>)
      outs(%zeros : tensor<1x4x4x9xf32>) -> tensor<1x4x4x9xf32>
  return %y : tensor<1x4x4x9xf32>
}

// CHECK-LABEL: @channels_first
!images = memref<?x4x?x?xf32>
func.func @channels_first(%x: memref<?x3x?x?xbf16>, %w: memref<4x3x2x2xbf16>, %bias: memref<4xf32>,
                          %y: !images) {
  linalg.broadcast ins(%bias : memref<4xf32>) outs(%y : !images) dimensions = [0, 2, 3]
  linalg.conv_2d_nchw_fchw ins(%x, %w : memref<?x3x?x?xbf16>, memref<4x3x2x2xbf16>) outs(%y : !images)
  return
}

// CHECK-LABEL: @volume
func.func @volume(%x: memref<1x3x4x5x2xi8>, %w: memref<2x2x2x2x3xi8>, %y: memref<1x2x2x3x3xi32>) {
  linalg.conv_3d_ndhwc_dhwcf {strides = dense<[1, 2, 1]> : tensor<3xi64>,
                              dilations = dense<[1, 1, 2]> : tensor<3xi64>}
      ins(%x, %w : memref<1x3x4x5x2xi8>, memref<2x2x2x2x3xi8>) outs(%y : memref<1x2x2x3x3xi32>)
  return
}

// CHECK-LABEL: @bare
func.func @bare(%x: memref<?x?xf32>, %w: memref<?x?xf32>, %y: memref<?x?xf32>) {
  linalg.conv_2d ins(%x, %w : memref<?x?xf32>, memref<?x?xf32>) outs(%y : memref<?x?xf32>)
  linalg.abs ins(%y : memref<?x?xf32>) outs(%y : memref<?x?xf32>)
  return
}
