// A layer of a mixture of experts. Expert e has the entries from starts[e] up to
// starts[e + 1], and each entry r adds gates[r] * X[t] * W[e]^T to Y[t], for the
// token t = tokens[r]. X is [tokens, k], W is [experts, n, k], and Y [tokens, n].
!group = memref<?xi32, strided<[1]>>
!operand = memref<128x32xf16, #tile.shared>
!rows = tensor<128xi32>
!acc = tensor<128x128xf32>

func.func @grouped_matmul(%x: memref<?x?xf16>, %w: memref<?x?x?xf16>,
                          %starts: memref<?xi32>, %tokens: memref<?xi32>,
                          %gates: memref<?xf32>, %y: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %nowhere = arith.constant -1 : i32
  %experts = memref.dim %w, %c0 : memref<?x?x?xf16>
  %n = memref.dim %w, %c1 : memref<?x?x?xf16>
  %k = memref.dim %w, %c2 : memref<?x?x?xf16>
  tile.grid (%e, %j) to (%experts, %n) step (1, 128) {
    %following = arith.addi %e, %c1 : index
    %first = memref.load %starts[%e] : memref<?xi32>
    %last = memref.load %starts[%following] : memref<?xi32>
    %start = arith.index_cast %first : i32 to index
    %end = arith.index_cast %last : i32 to index
    %so_far = memref.subview %tokens[0] [%end] [1] : memref<?xi32> to !group
    %sx = tile.alloc : !operand
    %sw = tile.alloc : !operand
    scf.for %r = %start to %end step %c128 {
      %rows = tile.load %so_far[%r] fill %nowhere : !group -> !rows
      %zero = arith.constant dense<0.0> : !acc
      %sum = scf.for %p = %c0 to %k step %c32 iter_args(%acc = %zero) -> (!acc) {
        tile.gather_copy %x[%c0, %p] rows %rows to %sx : memref<?x?xf16>, !rows to !operand
        tile.copy %w[%e, %j, %p] to %sw : memref<?x?x?xf16> to !operand
        %next = tile.gemm %sx, %sw, %acc {transpose_b} : !operand, !operand, !acc
        scf.yield %next : !acc
      } {tile.stages = 3}
      %gate = tile.load %gates[%r] : memref<?xf32> -> tensor<128xf32>
      %spread = tile.broadcast %gate dim 1 : tensor<128xf32> -> !acc
      %gated = arith.mulf %sum, %spread : !acc
      tile.atomic <add> %gated, %y[%c0, %j] rows %rows : !acc, memref<?x?xf32>, !rows
    }
  }
  return
}
