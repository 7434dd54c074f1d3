// RUN: tile-opt %s --convert-linalg-to-tile -o %t.mlir
// RUN: FileCheck %s --input-file=%t.mlir --implicit-check-not=linalg.

// Of 0 and ln 3 the softmax is 1/4 and 3/4.
// DEFINE: %{run} = tile-run %t.mlir --device=sim --print 1
// RUN: %{run} --entry=rows --arg fill=0,1.0986123:1x2x2 --arg zeros:1x2x2 | FileCheck %s --check-prefix=ROWS
// ROWS-COUNT-2: 1 3
// RUN: %{run} --entry=columns --arg fill=0,5,5,1.0986123,5,-inf --arg zeros | FileCheck %s --check-prefix=COLUMNS
// COLUMNS: 0.25 0.5 1
// COLUMNS: 0.75 0.5 0
// RUN: %{run} --entry=vector --arg ones --arg zeros | FileCheck %s --check-prefix=VECTOR
// VECTOR: 0.25 0.25 0.25 0.25
// RUN: tile-run %t.mlir --device=sim --entry=odd_rows --arg zeros --arg zeros:3x8195 --arg zeros:3x8195 \
// RUN:   --arg ones --save 2=%t.counts.npy --save 3=%t.ones.npy
// RUN: cmp %t.counts.npy %t.ones.npy

// CHECK-LABEL: @rows
// CHECK: tile.grid
// CHECK-NOT: tile.grid
func.func @rows(%x: memref<?x?x2xf32>, %y: memref<?x?x2xf32>) {
  linalg.softmax dimension(2) ins(%x : memref<?x?x2xf32>) outs(%y : memref<?x?x2xf32>)
  linalg.map outs(%y : memref<?x?x2xf32>) (%share: f32) {
    %four = arith.constant 4.0 : f32
    %quarters = arith.mulf %share, %four : f32
    %whole = math.roundeven %quarters : f32
    linalg.yield %whole : f32
  }
  return
}

// CHECK-LABEL: @columns
func.func @columns(%x: tensor<2x3xf32>) -> tensor<2x3xf16> {
  %empty = tensor.empty() : tensor<2x3xf32>
  %y = linalg.softmax dimension(0) ins(%x : tensor<2x3xf32>) outs(%empty : tensor<2x3xf32>) -> tensor<2x3xf32>
  %halves = tensor.empty() : tensor<2x3xf16>
  %narrow = linalg.copy ins(%y : tensor<2x3xf32>) outs(%halves : tensor<2x3xf16>) -> tensor<2x3xf16>
  return %narrow : tensor<2x3xf16>
}

// CHECK-LABEL: @vector
func.func @vector(%x: memref<4xf16>, %y: memref<4xf16>) {
  linalg.softmax dimension(0) ins(%x : memref<4xf16>) outs(%y : memref<4xf16>)
  return
}

// The consumer sees the ends of odd rows too.
// RUN: tile-run %t.mlir --device=sim --entry=odd_rows --arg zeros --arg zeros:3x8195 \
// RUN:   --arg zeros:3x8195 --arg ones --print 2 | FileCheck %s --check-prefix=ODD
// ODD: {{^ *}}1 1 1
// ODD-NOT: {{ 0( |$)}}
// CHECK-LABEL: @odd_rows
// CHECK: tile.grid
!odd = memref<3x8195xf16>
!any = memref<?x?xf16>
func.func @odd_rows(%x: !odd, %y: !any, %counts: !any, %ones: !odd) {
  linalg.softmax dimension(1) ins(%x : !odd) outs(%y : !any)
  linalg.map ins(%y : !any) outs(%counts : !any) (%share: f16, %count: f16) {
    %one = math.ceil %share : f16
    %new = arith.addf %count, %one : f16
    linalg.yield %new : f16
  }
  return
}
