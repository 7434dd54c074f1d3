// Two stores to one small buffer keep their order, although trips that use
// buffers in turn would save a barrier.

// RUN: tile-fuzz %s

!x = memref<64x32xf32>
!buffer = memref<16x16xf32, #tile.shared>
!tile = tensor<16x16xf32>

func.func @overwrite(%x: !x, %y: !x) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  tile.grid () to () step () {
    scf.for %i = %c0 to %c64 step %c16 {
      %s = tile.alloc : !buffer
      %whole = tile.load %x[%i, %c0] : !x -> !tile
      %corner = tile.load %x[%i, %c16] : !x -> tensor<8x8xf32>
      tile.store %whole, %s : !tile, !buffer
      tile.store %corner, %s[%c8, %c8] : tensor<8x8xf32>, !buffer
      %both = tile.load %s : !buffer -> !tile
      tile.store %both, %y[%i, %c0] : !tile, !x
    }
  }
  return
}
