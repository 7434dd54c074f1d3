// RUN: tile-opt %s --convert-linalg-to-tile | FileCheck %s --implicit-check-not=linalg.
// RUN: bash %S/Inputs/compare.sh %s %t sm_80 'permute 3x70x5 5x3x70 1x70' 'mask 3000 3000'

// CHECK-LABEL: @permute
// CHECK: tile.grid
// CHECK-NOT: tile.grid
func.func @permute(%x: memref<3x70x5xf32>, %y: memref<5x3x70xf32>, %row: memref<1x70xf32>) {
  linalg.transpose ins(%x : memref<3x70x5xf32>) outs(%y : memref<5x3x70xf32>) permutation = [2, 0, 1]
  linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (0, i)>, affine_map<(i, j, k) -> (k, j, i)>],
                  iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%row : memref<1x70xf32>) outs(%y : memref<5x3x70xf32>) {
  ^bb0(%shift: f32, %old: f32):
    %k = linalg.index 2 : index
    %whole = arith.index_cast %k : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %shifted = arith.addf %old, %shift : f32
    %new = arith.addf %shifted, %real : f32
    linalg.yield %new : f32
  }
  return
}

// CHECK-LABEL: @mask
func.func @mask(%x: memref<?xi32>, %y: memref<?xi32>) {
  linalg.map ins(%x : memref<?xi32>) outs(%y : memref<?xi32>) (%value: i32, %old: i32) {
    %i = linalg.index 0 : index
    %limit = arith.constant 2500 : index
    %seven = arith.constant 7 : i32
    %keep = arith.cmpi slt, %i, %limit : index
    %new = arith.select %keep, %value, %seven : i32
    linalg.yield %new : i32
  }
  return
}
