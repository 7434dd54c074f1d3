// RUN: tile-fuzz %s
// RUN: tile-compile %S/Inputs/large_copy.mlir -o %t.ptx

// Workspace costs only the pages that are touched. Each program writes and
// reads it through different views, whose offsets cannot wrap alike.

// The last row of a 40960x128256 matrix starts at element 5253237504.
!matrix = memref<40960x128256xf16>
!row = memref<128256xf16, strided<[1], offset: 5253237504>>
func.func @last_row(%x: memref<256xf16>, %y: memref<256xf16>) {
  %last = arith.constant 40959 : index
  %end = arith.constant 128000 : index
  %from = memref.alloc() : !matrix
  %to = memref.alloc() : !matrix
  %from_row = memref.subview %from[40959, 0] [1, 128256] [1, 1] : !matrix to !row
  %to_row = memref.subview %to[40959, 0] [1, 128256] [1, 1] : !matrix to !row
  tile.grid () to () step () {
    tile.copy %x to %from_row[%end] : memref<256xf16> to !row
  }
  tile.grid (%j) to (256) step (128) {
    %column = arith.addi %end, %j : index
    tile.copy %from[%last, %column] to %to[%last, %column] shape [8, 128]
      : !matrix to !matrix
  }
  tile.grid () to () step () {
    tile.copy %to_row[%end] to %y : !row to memref<256xf16>
  }
  return
}

!bytes = memref<4800000000xi8>
!sparse = memref<8xi8, strided<[600000000]>>
func.func @long_stride(%y: memref<8xi8> {
    fuzz.expect = dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xi8>}) {
  %stride = arith.constant 600000000 : index
  %bytes = memref.alloc() : !bytes
  %sparse = memref.subview %bytes[0] [8] [600000000] : !bytes to !sparse
  tile.grid (%i) to (8) step (1) {
    %number = arith.index_cast %i : index to i8
    %tile = tensor.splat %number : tensor<1xi8>
    %place = arith.muli %i, %stride : index
    tile.store %tile, %bytes[%place] : tensor<1xi8>, !bytes
  }
  tile.grid () to () step () {
    tile.copy %sparse to %y : !sparse to memref<8xi8>
  }
  return
}
