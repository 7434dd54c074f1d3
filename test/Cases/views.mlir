// RUN: tile-fuzz %s --arch=sm_70,sm_90

// Of two axes of size 1, the one that stays has a step.
!whole = memref<4x3x34x54xbf16>
!view = memref<1x?x26xbf16, strided<[11016, 108, 2], offset: ?>>
func.func @stepped_and_reduced(%x: memref<16x26xbf16>, %y: !whole,
                               %rows: index {fuzz.value = 15}) {
  %c1 = arith.constant 1 : index
  %view = memref.subview %y[2, %c1, 1, 2] [1, 1, %rows, 26] [2, 1, 2, 2]
    : !whole to !view
  tile.grid () to () step () {
    tile.copy %x to %view : memref<16x26xbf16> to !view
  }
  return
}
