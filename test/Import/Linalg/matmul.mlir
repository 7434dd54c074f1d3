// RUN: tile-opt %s --convert-linalg-to-tile | FileCheck %s --implicit-check-not=linalg.
// RUN: bash %S/Inputs/compare.sh %s %t sm_90 'accumulates 20x24 24x18 20x18' \
// RUN:   'bias_relu 9x16 24x16 24 9x24' 'batched 2x8x5 2x8x7 2x5x7'
// RUN: bash %S/Inputs/compare.sh %s %t sm_80 'bias_relu 9x16 24x16 24 9x24' \
// RUN:   'strided 12x20 12x20' 'not_fused 8x8 8x8 8x8' 'long_sum 2x2048 3x2048 2x3'

#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
#mk = affine_map<(m, n, k) -> (m, k)>
#nk = affine_map<(m, n, k) -> (n, k)>
#mn = affine_map<(m, n, k) -> (m, n)>

// CHECK-LABEL: @accumulates
// CHECK: tile.gemm
// CHECK: tile.load %arg2
// CHECK: arith.addf
// CHECK: tile.store {{.*}}, %arg2
func.func @accumulates(%a: memref<?x24xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf16>) {
  linalg.matmul ins(%a, %b : memref<?x24xf16>, memref<?x?xf16>) outs(%c : memref<?x?xf16>)
  return
}

// CHECK-LABEL: @bias_relu
// CHECK-NOT: memref.alloc
// CHECK: tile.grid
// CHECK-NOT: tile.grid
// CHECK: tile.load %arg2
// CHECK: arith.maximumf
// CHECK: tile.store {{.*}}, %arg3
// CHECK-NOT: tile.grid
func.func @bias_relu(%a: memref<9x16xbf16>, %b: memref<24x16xbf16>, %bias: memref<24xf32>,
                     %y: memref<9x24xf16>) {
  %zero = arith.constant 0.0 : f32
  %c = memref.alloc() : memref<9x24xf32>
  linalg.fill ins(%zero : f32) outs(%c : memref<9x24xf32>)
  linalg.matmul indexing_maps = [#mk, #nk, #mn]
      ins(%a, %b : memref<9x16xbf16>, memref<24x16xbf16>) outs(%c : memref<9x24xf32>)
  linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%c, %bias : memref<9x24xf32>, memref<24xf32>) outs(%y : memref<9x24xf16>) {
  ^bb0(%sum: f32, %shift: f32, %old: f16):
    %shifted = arith.addf %sum, %shift : f32
    %positive = arith.maximumf %shifted, %zero : f32
    %narrow = arith.truncf %positive : f32 to f16
    linalg.yield %narrow : f16
  }
  memref.dealloc %c : memref<9x24xf32>
  return
}

// CHECK-LABEL: @batched
func.func @batched(%a: memref<2x8x5xi8>, %b: memref<2x8x7xi8>, %c: memref<2x5x7xi32>) {
  linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (b, k, m)>,
                                       affine_map<(b, m, n, k) -> (b, k, n)>,
                                       affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%a, %b : memref<2x8x5xi8>, memref<2x8x7xi8>) outs(%c : memref<2x5x7xi32>)
  return
}

!part = memref<6x6xf32, strided<[20, 1], offset: 23>>
!sparse = memref<6x6xf32, strided<[40, 3]>>
// CHECK-LABEL: @strided
func.func @strided(%x: memref<12x20xf32>, %y: memref<12x20xf32>) {
  %a = memref.subview %x[1, 3] [6, 6] [1, 1] : memref<12x20xf32> to !part
  %b = memref.subview %x[0, 0] [6, 6] [2, 3] : memref<12x20xf32> to !sparse
  %c = memref.subview %y[1, 3] [6, 6] [1, 1] : memref<12x20xf32> to !part
  linalg.contract indexing_maps = [#mk, #nk, affine_map<(m, n, k) -> (n, m)>]
      ins(%a, %b : !part, !sparse) outs(%c : !part)
  return
}

// One consumer overwrites an input of the product, and one reads other elements.
// CHECK-LABEL: @not_fused
// CHECK-COUNT-4: tile.grid
!square = memref<8x8xf32>
func.func @not_fused(%a: !square, %b: !square, %c: !square) {
  linalg.matmul ins(%a, %b : !square, !square) outs(%c : !square)
  linalg.add ins(%c, %a : !square, !square) outs(%a : !square)
  linalg.matmul ins(%a, %a : !square, !square) outs(%c : !square)
  linalg.transpose ins(%c : !square) outs(%b : !square) permutation = [1, 0]
  return
}

// However the sum is split, the old values are added once.
// CHECK-LABEL: @long_sum
func.func @long_sum(%a: memref<2x2048xf16>, %b: memref<3x2048xf16>, %c: memref<2x3xf32>) {
  linalg.matmul indexing_maps = [#mk, #nk, #mn]
      ins(%a, %b : memref<2x2048xf16>, memref<3x2048xf16>) outs(%c : memref<2x3xf32>)
  linalg.abs ins(%c : memref<2x3xf32>) outs(%c : memref<2x3xf32>)
  return
}
