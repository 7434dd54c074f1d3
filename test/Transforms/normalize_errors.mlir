// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-check-program=arch=sm_80 --tile-normalize

!tile = tensor<8x8xi32>
func.func @f() {
  tile.grid () to () step () {
    %x = tile.iota dim 0 : tensor<8x8xi32>
    %t = tile.gemm_async %x, %x, %x : !tile, !tile, !tile
    // expected-error @below {{yields 'tensor<4xi32>', but the product's accumulator is 'tensor<8x8xi32>'}}
    %r = tile.wait %t : !tile.token -> tensor<4xi32>
  }
  return
}

// -----

!tile = tensor<8x8xi32>
!floats = tensor<8x8xf32>
func.func @f(%c: i1) {
  tile.grid () to () step () {
    %x = tile.iota dim 0 : tensor<8x8xi32>
    %y = arith.sitofp %x : !tile to !floats
    %t = tile.gemm_async %x, %x, %x : !tile, !tile, !tile
    // expected-error @below {{its token is mixed with one for 'tensor<8x8xi32>'}}
    %u = tile.gemm_async %y, %y, %y : !floats, !floats, !floats
    %v = arith.select %c, %t, %u : !tile.token
    %r = tile.wait %v : !tile.token -> !tile
  }
  return
}
