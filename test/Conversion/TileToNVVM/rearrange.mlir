// RUN: tile-opt %s --tile-lower-to-nvvm=arch=sm_80 | FileCheck %s --implicit-check-not=nvvm.barrier
// RUN: tile-run %s --device=sim --check --arch=sm_80

// Within a warp, conversions and reductions are shuffles.
// CHECK: nvvm.shfl.sync idx
// CHECK: nvvm.shfl.sync bfly
#rows = #tile.layout<[4, 8], lane = [d1 mod 8, d0 mod 4]>
#columns = #tile.layout<[4, 8], lane = [d0 mod 4, d1 mod 8]>
!matrix = memref<4x8xi64>
func.func @within_a_warp(%x: !matrix, %y: !matrix, %sums: memref<4xi64>) {
  tile.grid () to () step () warps 1 {
    %v = tile.load %x : !matrix -> tensor<4x8xi64, #rows>
    %w = tile.convert_layout %v : tensor<4x8xi64, #rows> -> tensor<4x8xi64, #columns>
    tile.store %w, %y : tensor<4x8xi64, #columns>, !matrix
    %s = tile.reduce <add> %w dim 1 : tensor<4x8xi64, #columns> -> tensor<4xi64>
    tile.store %s, %sums : tensor<4xi64>, memref<4xi64>
  }
  return
}
