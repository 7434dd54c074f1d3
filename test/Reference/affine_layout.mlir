// DEFINE: %{run} = tile-run %s --arg iota --arg zeros --print 1
// RUN: %{run} --device=reference | FileCheck %s
// RUN: %{run} --device=sim --check | FileCheck %s

// CHECK: 0 1 2
// CHECK: 3 4 5
!columns = memref<2x3xi32, affine_map<(i, j) -> (j * 2 + i + 3)>>
func.func @strides_as_a_map(%x: !columns, %y: memref<2x3xi32>) {
  tile.grid () to () step () {
    tile.copy %x to %y : !columns to memref<2x3xi32>
  }
  return
}
