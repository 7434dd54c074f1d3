// RUN: %{on-all} %s

func.func @edges(%x: memref<4xi32> {fuzz.data = dense<[1, 2, 3, 4]> : tensor<4xi32>},
    %y: memref<4x3xi32> {fuzz.expect = dense<[[0, 0, 1], [1, 2, 3], [3, 4, 0], [0, 0, 0]]> : tensor<4x3xi32>}) {
  $repeat I to 5: %c${I} = arith.constant ${I} : index
  tile.grid () to () step () {
    %v = tile.load %x : memref<4xi32> -> tensor<4xi32>
    %indices = arith.index_cast %v : tensor<4xi32> to tensor<4xindex>
    scf.for %i = %c0 to %c4 step %c1 {
      %twice = arith.muli %i, %c2 : index
      %start = arith.subi %twice, %c2 : index
      %part = tile.dynamic_slice %indices[%start] : tensor<4xindex> -> tensor<3xindex>
      %words = arith.index_cast %part : tensor<3xindex> to tensor<3xi32>
      tile.store %words, %y[%i, %c0] : tensor<3xi32>, memref<4x3xi32>
    }
  }
  return
}

// Only the part of a large tile passes through shared memory.
func.func @large(%x: memref<128x128xf32>, %y: memref<3x16x8xf32>, %i: index {fuzz.value = 120},
                 %least: index {fuzz.value = -9223372036854775808}) attributes {fuzz.general} {
  $repeat I to 3: %c${I} = arith.constant ${I} : index
  tile.grid () to () step () warps 8 {
    %v = tile.load %x : memref<128x128xf32> -> tensor<128x128xf32>
    %r0 = tile.dynamic_slice %v[%i, %c2] : tensor<128x128xf32> -> tensor<16x8xf32>
    %r1 = tile.dynamic_slice %v[%c1, %least] : tensor<128x128xf32> -> tensor<16x8xf32>
    %r2 = tile.dynamic_slice %v[%c1, %c2] : tensor<128x128xf32> -> tensor<16x8xf32>
    $repeat I to 3: tile.store %r${I}, %y[%c${I}, %c0, %c0] : tensor<16x8xf32>, memref<3x16x8xf32>
  }
  return
}
