// RUN: tile-opt %s --convert-linalg-to-tile=arch=sm_80 -o %t.mlir
// RUN: FileCheck %s --implicit-check-not=linalg. --input-file=%t.mlir
// RUN: bash %S/Inputs/compare.sh %s %t sm_80 'two_layers 5x16 16x12 12 12x7 5x7' \
// RUN:   'keeps_its_inputs 4x6 6x3 4x3 4x3'

// RUN: not tile-run %t.mlir --device=sim --arch=sm_80 --entry=keeps_its_inputs --arg ones:4x6 \
// RUN:   --arg ones:6x3 --arg ones:4x3 --arg ones:5x3 2>&1 | FileCheck %s --check-prefix=SIZE
// SIZE: error: {{.*}}axis 0 of operand 1 has the wrong size

// CHECK-LABEL: @two_layers
// CHECK-SAME: %arg4: memref<5x7xf32>)
// CHECK: memref.alloc() {{.*}} memref<5x12xf32>
// CHECK-NOT: memref.alloc
// CHECK-COUNT-2: tile.grid
// CHECK-NOT: tile.grid
func.func @two_layers(%x: tensor<5x16xf32>, %w1: tensor<16x12xf32>, %bias: tensor<12xf32>,
                      %w2: tensor<12x7xf32>) -> tensor<5x7xf32> {
  %zero = arith.constant 0.0 : f32
  %e1 = tensor.empty() : tensor<5x12xf32>
  %biases = linalg.broadcast ins(%bias : tensor<12xf32>) outs(%e1 : tensor<5x12xf32>) dimensions = [0]
  %sums = linalg.matmul ins(%x, %w1 : tensor<5x16xf32>, tensor<16x12xf32>)
      outs(%biases : tensor<5x12xf32>) -> tensor<5x12xf32>
  %hidden = linalg.abs ins(%sums : tensor<5x12xf32>) outs(%e1 : tensor<5x12xf32>) -> tensor<5x12xf32>
  %e2 = tensor.empty() : tensor<5x7xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%e2 : tensor<5x7xf32>) -> tensor<5x7xf32>
  %y = linalg.matmul ins(%hidden, %w2 : tensor<5x12xf32>, tensor<12x7xf32>)
      outs(%zeros : tensor<5x7xf32>) -> tensor<5x7xf32>
  return %y : tensor<5x7xf32>
}

// CHECK-LABEL: @keeps_its_inputs
// CHECK-NOT: memref.alloc
// CHECK: tile.grid
// CHECK-NOT: tile.grid
!matrix = tensor<?x?xf32>
func.func @keeps_its_inputs(%a: !matrix, %b: !matrix,
                            %c: !matrix {bufferization.writable = false}) -> !matrix {
  %y = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %y : !matrix
}
