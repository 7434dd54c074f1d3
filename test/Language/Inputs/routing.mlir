// Experts with 0, 131, 1 and 18 entries, among which 100 tokens go round.
func.func @routing(%starts: memref<5xi32>, %tokens: memref<150xi32>) {
  tile.grid () to () step () {
    %counts = arith.constant dense<[0, 131, 1, 18, 0]> : tensor<5xi32>
    %sums = tile.scan <add> %counts dim 0 {exclusive} : tensor<5xi32> -> tensor<5xi32>
    tile.store %sums, %starts : tensor<5xi32>, memref<5xi32>
    %entry = tile.iota dim 0 : tensor<150xi32>
    %step = arith.constant dense<37> : tensor<150xi32>
    %all = arith.constant dense<100> : tensor<150xi32>
    %far = arith.muli %entry, %step : tensor<150xi32>
    %token = arith.remui %far, %all : tensor<150xi32>
    tile.store %token, %tokens : tensor<150xi32>, memref<150xi32>
  }
  return
}
