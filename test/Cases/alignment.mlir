// RUN: tile-fuzz %s

// Rows of 200 and 520 bytes, which TMA cannot describe.
// RUN: tile-fuzz %S/Inputs/gemm.mlir -DM=128 -DN=130 -DK=100 -DSTAGES=3 -DDYNAMIC=2

// The base is 4 bytes past a 16-byte boundary.
!vector = memref<1024xi32>
!buffer = memref<1024xi32, #tile.shared>
func.func @odd_base(%x: !vector {fuzz.offset = 1}, %y: !vector,
                    %z: !vector {fuzz.offset = 1}) attributes {fuzz.general} {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %x to %s : !vector to !buffer
    tile.copy %s to %y : !buffer to !vector
    tile.copy %x to %z : !vector to !vector
  }
  return
}
