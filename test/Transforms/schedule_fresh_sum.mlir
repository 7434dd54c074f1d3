// A product sums onto a tile that each iteration loads, while its last result is
// still needed. The two cannot share registers, so the loop copies the result,
// which it must not do while the product runs.

// RUN: tile-fuzz %s --arch=sm_90,sm_100
// RUN: tile-fuzz %s --arch=sm_90 -DBRANCH=1

$param BRANCH = 0
!x = memref<256x64xf16>
!y = memref<256x64xf32>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>

func.func @fresh(%x: !x {tile.align = 16}, %bias: !y {tile.align = 16}, %y: !y {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %last = scf.for %i = %c0 to %c256 step %c64 iter_args(%previous = %zero) -> (!acc) {
      tile.copy %x[%i, %c0] to %s : !x to !buffer
      $if BRANCH
      %is_first = arith.cmpi eq, %i, %c0 : index
      %c = scf.if %is_first -> !acc {
        scf.yield %zero : !acc
      } else {
        %loaded = tile.load %bias[%i, %c0] : !y -> !acc
        scf.yield %loaded : !acc
      }
      $else
      %c = tile.load %bias[%i, %c0] : !y -> !acc
      $end
      %both = arith.addf %previous, %c : !acc
      tile.store %both, %y[%i, %c0] : !acc, !y
      %next = tile.gemm %s, %s, %c : !buffer, !buffer, !acc
      scf.yield %next : !acc
    }
    tile.store %last, %y[%c0, %c0] : !acc, !y
  }
  return
}
