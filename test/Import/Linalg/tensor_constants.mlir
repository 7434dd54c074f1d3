// RUN: tile-opt %s --convert-linalg-to-tile | tile-run - --device=sim --arg iota --arg zeros \
// RUN:   --print 0 --print 1 | FileCheck %s
// CHECK: 0 1
// CHECK: 2 3
// CHECK: 3 4
// CHECK: 7 12

func.func @from_constant(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %ones = arith.constant dense<1.0> : tensor<2x2xf32>
  %y = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>)
      outs(%ones : tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = linalg.abs ins(%y : tensor<2x2xf32>) outs(%a : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}
