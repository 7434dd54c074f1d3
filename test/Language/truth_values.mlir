// A converted truth value is 1, so that a mask can be counted.
// RUN: tile-run %s --device=sim --check --arg zeros:4 --arg zeros:4 --print=0 --print=1 | FileCheck %s
// CHECK-COUNT-2: {{^ *}}1 1 1 1

func.func @count(%integers: memref<4xi32>, %reals: memref<4xf32>) {
  tile.grid () to () step () {
    %mask = arith.constant dense<true> : tensor<4xi1>
    tile.atomic <add> %mask, %integers : tensor<4xi1>, memref<4xi32>
    tile.atomic <add> %mask, %reals : tensor<4xi1>, memref<4xf32>
  }
  return
}
