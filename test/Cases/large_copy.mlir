// A copy of more than registers hold is a loop over pieces, so its code is no
// larger than that of a small one.
// RUN: tile-compile %s --arch=sm_90 -DM=2048 -DN=2048 | wc -l | awk '{ exit $1 > 20000 }'
// RUN: tile-compile %s --arch=sm_90 -DM=1 -DN=4194304 | wc -l | awk '{ exit $1 > 20000 }'
// RUN: tile-fuzz %s --arch=sm_70,sm_90 -DM=301 -DN=100
// RUN: tile-fuzz %s --arch=sm_80 -DM=3 -DN=20011

$param M = 1
$param N = 1

func.func @between_arguments(%x: memref<?x?xf32> {fuzz.shape = [${M + 5}, ${N - 1}]},
                             %y: memref<?x?xf16> {fuzz.shape = [${M + 9}, ${N + 1}]}) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %fill = arith.constant 7.0 : f32
  tile.grid () to () step () warps 1 {
    tile.copy %x[%c3, %c0] to %y[%c0, %c0] shape [${M}, ${N}] fill %fill
      : memref<?x?xf32> to memref<?x?xf16>
  }
  return
}

// All but a corner of the tile lies outside the buffer.
!buffer = memref<1x64xf64, #tile.shared>
func.func @into_a_small_buffer(%x: memref<1x64xf64>, %y: memref<1x64xf64>) {
  %c0 = arith.constant 0 : index
  tile.grid () to () step () warps 1 {
    %s = tile.alloc : !buffer
    tile.copy %x[%c0, %c0] to %s[%c0, %c0] shape [${M}, ${N}] : memref<1x64xf64> to !buffer
    tile.copy %s to %y : !buffer to memref<1x64xf64>
  }
  return
}
