// RUN: split-file %s %t
// RUN: %{on-all} %t/sums.mlir
// RUN: tile-opt %t/errors.mlir --split-input-file --verify-diagnostics --tile-check-program

//--- sums.mlir
// Group g adds 1 + i to the elements 3 * g + i, for each even i below its count.
func.func @groups(%counts: memref<4xi32> {fuzz.data = dense<[3, 0, -5, 1]> : tensor<4xi32>},
                  %y: memref<12xi32> {fuzz.data = 0,
                      fuzz.expect = dense<[1, 0, 3, 0, 0, 0, 0, 0, 0, 1, 0, 0]> : tensor<12xi32>}) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  tile.grid (%g) to (4) step (1) warps 1 {
    %loaded = memref.load %counts[%g] : memref<4xi32>
    %count = arith.index_cast %loaded : i32 to index
    %first = arith.muli %g, %c3 : index
    tile.grid (%i) to (%count) step (2) {
      %place = arith.addi %first, %i : index
      %next = arith.addi %i, %c1 : index
      %term = arith.index_cast %next : index to i32
      %terms = tensor.splat %term : tensor<i32>
      tile.atomic <add> %terms, %y[%place] : tensor<i32>, memref<12xi32>
    }
  }
  return
}

//--- errors.mlir
func.func @writes(%y: memref<i32>, %x: i32) {
  tile.grid () to () step () {
    // expected-error @below {{cannot stand before an inner grid, where memory is only read}}
    memref.store %x, %y[] : memref<i32>
    tile.grid () to () step () {}
  }
  return
}

// -----

func.func @warps() {
  tile.grid () to () step () {
    // expected-error @below {{takes its warps, occupancy and cluster from the outermost grid}}
    tile.grid () to () step () warps 2 {}
  }
  return
}
