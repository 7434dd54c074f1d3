// RUN: tile-fuzz %s --arch=sm_90
// RUN: tile-compile %s --arch=sm_90 --explain -o %t 2>&1 | grep multicast

// With an odd number of tiles, the idle block of a pair repeats the last one,
// and must neither scatter nor print it again.
!a_tile = memref<64x16xf16, #tile.shared>
!b_tile = memref<16x16xf16, #tile.shared>
!acc = tensor<64x16xf32>
func.func @odd_tile_out(%a: memref<64x24xf16> {tile.align = 16},
                        %b: memref<400x24xf16> {tile.align = 16}, %c: memref<64x400xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c24 = arith.constant 24 : index
  tile.grid (%j) to (400) step (16) {
    %sa = tile.alloc : !a_tile
    %sb = tile.alloc : !b_tile
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %c24 step %c16 iter_args(%acc = %zero) -> !acc {
      tile.copy %a[%c0, %p] to %sa : memref<64x24xf16> to !a_tile
      tile.copy %b[%j, %p] to %sb : memref<400x24xf16> to !b_tile
      %next = tile.gemm %sa, %sb, %acc {transpose_b} : !a_tile, !b_tile, !acc
      scf.yield %next : !acc
    } {tile.stages = 2}
    %rows = tile.iota dim 0 : tensor<64xi32>
    tile.scatter %sum, %c[%c0, %j] rows %rows : !acc, memref<64x400xf32>, tensor<64xi32>
    tile.print "tile", %j : index
  }
  return
}
