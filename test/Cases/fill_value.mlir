// RUN: tile-fuzz %s

// An asynchronous copy fills with zero, which would be the maximum.
!chunk = memref<4x32xf32, #tile.shared>
func.func @row_max(%x: memref<4x100xf32> {fuzz.data = -7},
                   %y: memref<4xf32> {fuzz.expect = -7}) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c100 = arith.constant 100 : index
  %lowest = arith.constant 0xFF800000 : f32
  tile.grid () to () step () {
    %s = tile.alloc : !chunk
    %start = tensor.splat %lowest : tensor<4xf32>
    %max = scf.for %j = %c0 to %c100 step %c32 iter_args(%old = %start)
        -> tensor<4xf32> {
      tile.copy %x[%c0, %j] to %s fill %lowest : memref<4x100xf32> to !chunk
      %values = tile.load %s : !chunk -> tensor<4x32xf32>
      %top = tile.reduce <maximumf> %values dim 1
        : tensor<4x32xf32> -> tensor<4xf32>
      %new = arith.maximumf %old, %top : tensor<4xf32>
      scf.yield %new : tensor<4xf32>
    } {tile.stages = 3}
    tile.store %max, %y : tensor<4xf32>, memref<4xf32>
  }
  return
}

// A fill has its memref's type, and e4m3 has no infinity. Its lowest value
// leaves the padding no weight.
!row = tensor<1x128xf32>
func.func @softmax(%x: memref<4x100xf8E4M3FN> {fuzz.data = -2},
                   %y: memref<4x100xf32> {fuzz.expect = 0.01}) {
  %c0 = arith.constant 0 : index
  %lowest = arith.constant -448.0 : f8E4M3FN
  tile.grid (%i) to (4) step (1) {
    %narrow = tile.load %x[%i, %c0] fill %lowest
      : memref<4x100xf8E4M3FN> -> tensor<1x128xf8E4M3FN>
    %values = arith.extf %narrow : tensor<1x128xf8E4M3FN> to !row
    %max = tile.reduce <maximumf> %values dim 1 : !row -> tensor<1xf32>
    %maxes = tile.broadcast %max dim 1 : tensor<1xf32> -> !row
    %centered = arith.subf %values, %maxes : !row
    %weights = math.exp %centered : !row
    %sum = tile.reduce <add> %weights dim 1 : !row -> tensor<1xf32>
    %sums = tile.broadcast %sum dim 1 : tensor<1xf32> -> !row
    %result = arith.divf %weights, %sums : !row
    tile.store %result, %y[%i, %c0] : !row, memref<4x100xf32>
  }
  return
}
