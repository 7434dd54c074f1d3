// RUN: tile-opt %s --convert-linalg-to-tile --split-input-file --verify-diagnostics

func.func @others(%x: memref<4x4xf32>, %y: memref<4xf32>, %s: memref<f32>, %far: memref<4xf32, 3>) {
  // expected-error @below {{cannot convert 'linalg.matvec' to tile: it is not elementwise, nor a matmul}}
  linalg.matvec ins(%x, %y : memref<4x4xf32>, memref<4xf32>) outs(%y : memref<4xf32>)
  // expected-error @below {{its operands must be strided memrefs of scalars, in the default memory space}}
  linalg.copy ins(%y : memref<4xf32>) outs(%far : memref<4xf32, 3>)
  // expected-error @below {{its body has 'memref.load', which is not elementwise arith or math}}
  linalg.map outs(%y : memref<4xf32>) (%old: f32) {
    %value = memref.load %s[] : memref<f32>
    linalg.yield %value : f32
  }
  // expected-error @below {{the indexing map of operand 0 does more than permute and broadcast}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : memref<4x4xf32>) outs(%y : memref<4xf32>) {
  ^bb0(%diagonal: f32, %old: f32):
    linalg.yield %diagonal : f32
  }
  tile.grid () to () step () {
    // expected-error @below {{it would be a launch inside a grid}}
    linalg.abs ins(%y : memref<4xf32>) outs(%y : memref<4xf32>)
  }
  return
}

// -----

!i8 = memref<4x4xi8>
!i32 = memref<4x4xi32>
!f16 = memref<4x4xf16>
!f32 = memref<4x4xf32>
func.func @products(%i8: !i8, %i32: !i32, %f16: !f16, %f32: !f32, %row: memref<4xf16>) {
  // expected-error @below {{the library's products take no unsigned inputs}}
  linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%i8, %i8 : !i8, !i8) outs(%i32 : !i32)
  // expected-error @below {{the library has no product of 'f32' and 'f32' into 'f16'}}
  linalg.matmul ins(%f32, %f32 : !f32, !f32) outs(%f16 : !f16)
  // expected-error @below {{not i32}}
  linalg.matmul ins(%i32, %i32 : !i32, !i32) outs(%i32 : !i32)
  // expected-error @below {{does not broadcast them}}
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (k, n)>,
                                 affine_map<(m, n, k) -> (m, n)>]
      ins(%row, %f16 : memref<4xf16>, !f16) outs(%f32 : !f32)
  return
}

// -----

func.func @convolutions(%x: memref<1x4x4x2xf32>, %w: memref<1x1x2xf32>, %y: memref<1x4x4x2xf32>,
                        %image: memref<9x9xf32>, %filter: memref<3x3xf32>, %small: memref<4x4xf32>) {
  // expected-error @below {{grouped and depthwise convolutions are not imported}}
  linalg.depthwise_conv_2d_nhwc_hwc ins(%x, %w : memref<1x4x4x2xf32>, memref<1x1x2xf32>)
      outs(%y : memref<1x4x4x2xf32>)
  // expected-error @below {{along spatial axis 0 the input gives 7 outputs, and not 4}}
  linalg.conv_2d ins(%image, %filter : memref<9x9xf32>, memref<3x3xf32>) outs(%small : memref<4x4xf32>)
  return
}

// -----

func.func @table(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{pass this tensor as an argument}}
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = linalg.abs ins(%table : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
