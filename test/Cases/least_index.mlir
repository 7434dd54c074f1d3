// The least integer is outside, although an upper bound leaves only the lower guard.

// RUN: tile-fuzz %s --arch=sm_70,sm_80,sm_90,sm_100
// RUN: tile-fuzz %s --arch=sm_70,sm_80,sm_90,sm_100 -DT=i8 -DWIDTH=32
$param T = i32
$param WIDTH = 64
!rows = memref<2x8x${T}>
!row = tensor<4x${T}>
!buffer = memref<4x${T}, #tile.shared>

func.func @least(%zero: memref<i${WIDTH}> {fuzz.data = 0}, %x: !rows {fuzz.data = 1, fuzz.expect = 1},
                 %y: memref<2x4x${T}> {fuzz.data = 1, fuzz.expect = 0}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sign = arith.constant ${WIDTH == 64 ? "0x8000000000000000" : "0x80000000"} : i${WIDTH}
  tile.grid () to () step () {
    %loaded = memref.load %zero[] : memref<i${WIDTH}>
    %least = arith.xori %loaded, %sign : i${WIDTH}
    %wide = arith.index_cast %least : i${WIDTH} to index
    %i = arith.minsi %wide, %c1 : index
    %values = tile.load %x[%c1, %i] : !rows -> !row
    tile.store %values, %y[%c0, %c0] : !row, memref<2x4x${T}>
    %buffer = tile.alloc : !buffer
    tile.copy %x[%c1, %i] to %buffer : !rows to !buffer
    tile.copy %buffer to %y[%c1, %c0] : !buffer to memref<2x4x${T}>
    %sevens = arith.constant dense<7> : !row
    tile.store %sevens, %x[%c1, %i] : !row, !rows
  }
  return
}
