// RUN: tile-fuzz %s

// The hardware's conversion saturates infinity too.
#inf = 0x7F800000 : f32
func.func @infinity_to_e5m2(%x: memref<2048xf32> {fuzz.data = #inf},
                            %one: memref<f8E5M2> {fuzz.expect = #inf},
                            %many: memref<2048xf8E5M2> {fuzz.expect = #inf},
                            %copied: memref<2048xf8E5M2> {fuzz.expect = #inf}) {
  tile.grid () to () step () {
    %0 = tile.load %x : memref<2048xf32> -> tensor<f32>
    %1 = arith.truncf %0 : tensor<f32> to tensor<f8E5M2>
    tile.store %1, %one : tensor<f8E5M2>, memref<f8E5M2>
    %2 = tile.load %x : memref<2048xf32> -> tensor<2048xf32>
    %3 = arith.truncf %2 : tensor<2048xf32> to tensor<2048xf8E5M2>
    tile.store %3, %many : tensor<2048xf8E5M2>, memref<2048xf8E5M2>
    tile.copy %x to %copied : memref<2048xf32> to memref<2048xf8E5M2>
  }
  return
}

// 2^24 + 2^16 + 1 lies just above a tie, and on it once rounded to f32. So a
// program that does round twice has the other result.
func.func @integer_to_bf16(%x: memref<i32> {fuzz.data = 16842753},
                           %once: memref<bf16> {fuzz.expect = 16908288},
                           %twice: memref<bf16> {fuzz.expect = 16777216}) {
  tile.grid () to () step () {
    %0 = tile.load %x : memref<i32> -> tensor<i32>
    %1 = arith.sitofp %0 : tensor<i32> to tensor<bf16>
    tile.store %1, %once : tensor<bf16>, memref<bf16>
    %2 = arith.sitofp %0 : tensor<i32> to tensor<f32>
    %3 = arith.truncf %2 : tensor<f32> to tensor<bf16>
    tile.store %3, %twice : tensor<bf16>, memref<bf16>
  }
  return
}
