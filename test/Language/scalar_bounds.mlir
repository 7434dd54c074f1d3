// RUN: %{on-all} %s

// Loaded scalars bound a pipelined loop, in which a helper masks the tail.
!chunk = tensor<8xi32>
!buffer = memref<8xi32, #tile.shared>
func.func @ragged_sums(%x: memref<40xi32> {fuzz.data = 2},
    %starts: memref<4xi32> {fuzz.data = dense<[0, 3, 3, 40]> : tensor<4xi32>},
    %y: memref<3xi32> {fuzz.expect = dense<[6, 0, 74]> : tensor<3xi32>}) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : i32
  tile.grid (%i) to (3) step (1) {
    %next = arith.addi %i, %c1 : index
    %start = memref.load %starts[%i] : memref<4xi32>
    %end = memref.load %starts[%next] : memref<4xi32>
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0> : !chunk
    %sums = scf.for %j = %start to %end step %c8 iter_args(%old = %zero) -> !chunk : i32 {
      %at = arith.index_cast %j : i32 to index
      tile.copy %x[%at] to %s : memref<40xi32> to !buffer
      %v = tile.load %s : !buffer -> !chunk
      %left = arith.subi %end, %j : i32
      %kept = func.call @keep_first(%v, %left) : (!chunk, i32) -> !chunk
      %new = arith.addi %old, %kept : !chunk
      scf.yield %new : !chunk
    } {tile.stages = 3}
    %sum = tile.reduce <add> %sums dim 0 : !chunk -> tensor<i32>
    tile.store %sum, %y[%i] : tensor<i32>, memref<3xi32>
  }
  return
}

func.func private @keep_first(%v: !chunk, %count: i32) -> !chunk {
  %places = tile.iota dim 0 : !chunk
  %limit = tensor.splat %count : !chunk
  %keeps = arith.cmpi slt, %places, %limit : !chunk
  %zero = arith.constant dense<0> : !chunk
  %kept = arith.select %keeps, %v, %zero : tensor<8xi1>, !chunk
  return %kept : !chunk
}
