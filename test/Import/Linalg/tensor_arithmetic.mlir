// RUN: tile-opt %s --convert-linalg-to-tile -o %t.mlir
// RUN: tile-run %t.mlir --entry=after_product --device=sim --arg iota --arg zeros --print 1 \
// RUN:   | FileCheck %s
// RUN: tile-run %t.mlir --entry=alone --device=sim --arg iota --arg zeros --print 1 \
// RUN:   | FileCheck %s --check-prefix=ALONE

!t = tensor<2x2xf32>
func.func private @unused(!t) -> !t

// CHECK: 2 4
// CHECK: 8 14
func.func @after_product(%a: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %y = linalg.matmul ins(%a, %a : !t, !t) outs(%zeros : !t) -> !t
  %z = arith.addf %y, %a : !t
  return %z : !t
}

// ALONE: 0 1
// ALONE: 4 9
func.func @alone(%a: !t) -> !t {
  %y = arith.mulf %a, %a : !t
  return %y : !t
}
