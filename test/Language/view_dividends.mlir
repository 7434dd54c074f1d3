// Each dividend is never negative, but a part of it is.
// RUN: tile-run %s --device=sim --check --entry=flipped
// RUN: tile-run %s --device=sim --check --entry=composed
// RUN: tile-run %s --device=sim --check --entry=padded --arg random:4x2x4 --arg zeros:4x4

!rows = memref<5x4xf32, #tile.view>
func.func @flipped(%x: memref<3x4xf32>, %y: memref<5x4xf32>) {
  %c3 = arith.constant 3 : index
  %view = tile.view %x sizes () map affine_map<(i, j)[s] -> ((6 - i) mod s, j)>[%c3] : memref<3x4xf32> -> !rows
  tile.grid () to () step () {
    tile.copy %view to %y : !rows to memref<5x4xf32>
  }
  return
}

!shuffled = memref<3x4xf32, #tile.view>
func.func @composed(%x: memref<3x4xf32>, %y: memref<3x4xf32>) {
  %even_first = tile.view %y sizes () map affine_map<(i, j) -> (i floordiv 2 + i mod 2 * 2, j)> : memref<3x4xf32> -> !shuffled
  %reversed = tile.view %even_first sizes () map affine_map<(i, j) -> (2 - i, j)> : !shuffled -> !shuffled
  tile.grid () to () step () {
    tile.copy %x to %reversed : memref<3x4xf32> to !shuffled
  }
  return
}

!flat = memref<8x4xf32, #tile.view>
!strided = memref<4x4xf32, #tile.view>
func.func @padded(%x: memref<?x2x4xf32>, %y: memref<4x4xf32>) {
  %c0 = arith.constant 0 : index
  %flat = tile.view %x sizes () map affine_map<(i, j) -> (i floordiv 2, i mod 2, j)> : memref<?x2x4xf32> -> !flat
  %strided = tile.view %flat sizes () map affine_map<(i, j) -> (2 * i - 1, j + i)> : !flat -> !strided
  tile.grid (%i) to (4) step (2) {
    tile.copy %strided[%i, %c0] to %y[%i, %c0] shape [2, 4] : !strided to memref<4x4xf32>
  }
  return
}
