// RUN: tile-fuzz %s -DT=i8 -DCOLUMNS=466
// RUN: tile-fuzz %s -DT=i16 -DCOLUMNS=470
// RUN: tile-fuzz %s -DT=i32 -DCOLUMNS=466

// The view ends within a 16-byte word, whose other bytes must stay 7.
$param T = i8
$param COLUMNS = 466
!array = memref<32x512x${T}>
!view = memref<32x${COLUMNS}x${T}, strided<[512, 1]>>
!buffer = memref<32x128x${T}, #tile.shared>
func.func @store_to_view(%x: !array, %y: !array {fuzz.data = 7}) {
  %c0 = arith.constant 0 : index
  %view = memref.subview %y[0, 0] [32, ${COLUMNS}] [1, 1] : !array to !view
  tile.grid (%j) to (512) step (128) {
    %s = tile.alloc : !buffer
    tile.copy %x[%c0, %j] to %s : !array to !buffer
    tile.copy %s to %view[%c0, %j] : !buffer to !view
  }
  return
}
