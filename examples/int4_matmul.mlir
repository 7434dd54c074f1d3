// Y[m, n] = X[m, k] * W[n, k]^T. The weights have 4 bits, and each run of 128
// along k has a scale: scales[k / 128, n].
!w_tile = memref<128x64xi4, #tile.shared>
!x_tile = memref<128x64xf16, #tile.shared>
// Only the first row is used, but with eight the copy can use TMA.
!s_tile = memref<8x128xf16, #tile.shared>
!weights = tensor<128x64xf16>
!acc = tensor<128x128xf32>

func.func @int4_matmul(%x: memref<?x?xf16>, %w: memref<?x?xi4>,
                       %scales: memref<?x?xf16>, %y: memref<?x?xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %m = memref.dim %x, %c0 : memref<?x?xf16>
  %k = memref.dim %x, %c1 : memref<?x?xf16>
  %n = memref.dim %w, %c0 : memref<?x?xi4>
  tile.grid (%i, %j) to (%m, %n) step (128, 128) warps 8 {
    %sw = tile.alloc : !w_tile
    %sx = tile.alloc : !x_tile
    %ss = tile.alloc : !s_tile
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %c64 iter_args(%acc = %zero) -> (!acc) {
      %run = arith.divui %p, %c128 : index
      tile.copy %w[%j, %p] to %sw : memref<?x?xi4> to !w_tile
      tile.copy %x[%i, %p] to %sx : memref<?x?xf16> to !x_tile
      tile.copy %scales[%run, %j] to %ss : memref<?x?xf16> to !s_tile
      %nibbles = tile.load %sw : !w_tile -> tensor<128x64xi4>
      %whole = arith.sitofp %nibbles : tensor<128x64xi4> to !weights
      %scale = tile.load %ss : !s_tile -> tensor<128xf16>
      %spread = tile.broadcast %scale dim 1 : tensor<128xf16> -> !weights
      %weights = arith.mulf %whole, %spread : !weights
      // Tensor cores take their first operand from registers, so this is Y^T.
      %next = tile.gemm %weights, %sx, %acc {transpose_b} : !weights, !x_tile, !acc
      scf.yield %next : !acc
    } {tile.stages = 3}
    %narrow = arith.truncf %sum : !acc to tensor<128x128xf16>
    tile.store %narrow, %y[%i, %j] dims [1, 0] : tensor<128x128xf16>, memref<?x?xf16>
  }
  return
}
