// Copies 10 GB, and gives the most elements of any 16 rows that then differ. Only
// a GPU is fast enough: tile-run large_copy.mlir --arg fill=-1 --print 0
!matrix = memref<40960x128256xf16>
!bits = tensor<16x256xi16>
!tile = tensor<16x256xf16>
!counts = memref<2560xi32>

func.func private @pattern(%i: index, %j: index) -> !bits {
  %prime = arith.constant 40503 : index
  %scaled = arith.muli %i, %prime : index
  %sum = arith.addi %scaled, %j : index
  %modulus = arith.constant 65521 : index
  %seed = arith.remui %sum, %modulus : index
  %narrow = arith.index_cast %seed : index to i16
  %base = tensor.splat %narrow : !bits
  %columns = tile.iota dim 1 : !bits
  %bits = arith.addi %base, %columns : !bits
  return %bits : !bits
}

func.func @large_copy(%wrong: memref<1xi32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c256 = arith.constant 256 : index
  %width = arith.constant 128256 : index
  %from = memref.alloc() : !matrix
  %to = memref.alloc() : !matrix
  %counts = memref.alloc() : !counts
  tile.grid (%i, %j) to (40960, 128256) step (16, 256) {
    %bits = func.call @pattern(%i, %j) : (index, index) -> !bits
    %values = arith.bitcast %bits : !bits to !tile
    tile.store %values, %from[%i, %j] : !tile, !matrix
  }
  tile.grid (%i, %j) to (40960, 128256) step (16, 256) {
    tile.copy %from[%i, %j] to %to[%i, %j] shape [16, 256] : !matrix to !matrix
  }
  tile.grid (%i) to (40960) step (16) {
    %none = arith.constant dense<0> : tensor<16x256xi32>
    %all = scf.for %j = %c0 to %width step %c256
        iter_args(%count = %none) -> tensor<16x256xi32> {
      %values = tile.load %to[%i, %j] : !matrix -> !tile
      %found = arith.bitcast %values : !tile to !bits
      %expected = func.call @pattern(%i, %j) : (index, index) -> !bits
      %differs = arith.cmpi ne, %found, %expected : !bits
      %ones = arith.extui %differs : tensor<16x256xi1> to tensor<16x256xi32>
      %next = arith.addi %count, %ones : tensor<16x256xi32>
      scf.yield %next : tensor<16x256xi32>
    }
    %rows = tile.reduce <add> %all dim 1 : tensor<16x256xi32> -> tensor<16xi32>
    %total = tile.reduce <add> %rows dim 0 : tensor<16xi32> -> tensor<i32>
    %band = arith.divui %i, %c16 : index
    tile.store %total, %counts[%band] : tensor<i32>, !counts
  }
  tile.grid () to () step () {
    %bands = tile.load %counts : !counts -> tensor<2560xi32>
    %most = tile.reduce <maxui> %bands dim 0 : tensor<2560xi32> -> tensor<i32>
    tile.store %most, %wrong[%c0] : tensor<i32>, memref<1xi32>
  }
  return
}
