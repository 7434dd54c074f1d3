// RUN: %{on-all} %s
// RUN: tile-compile %s --arch=sm_80 --entry=wide | FileCheck %s

// What only the device knows becomes the nearest allowed value below, or the least.
func.func @false_on_device(
    %x: memref<6xi8> {fuzz.data = dense<[-128, -7, 0, 13, 24, 127]> : tensor<6xi8>},
    %y: memref<3x6xi8> {fuzz.expect = dense<[[-126, -12, 0, 12, 24, 126], [-4, -4, 0, 12, 20, 20],
                                              [1, 1, 1, 13, 24, 127]]> : tensor<3x6xi8>}) {
  $repeat I to 3: %c${I} = arith.constant ${I} : index
  tile.grid (%i) to (6) step (1) {
    %v = memref.load %x[%i] : memref<6xi8>
    %r0 = tile.assume %v multiple_of 6 : i8
    %r1 = tile.assume %v min -5 max 22 multiple_of 4 : i8
    %r2 = tile.assume %v min 1 : i8
    $repeat I to 3: memref.store %r${I}, %y[%c${I}, %i] : memref<3x6xi8>
  }
  return
}

// The load has no guard, and is as wide as can be.
// CHECK: {{^[[:space:]]*}}ld.global.v4
func.func @wide(%table: memref<1xi32> {fuzz.data = 512}, %x: memref<1024xf32> {tile.align = 16},
                %y: memref<512xf32> {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  tile.grid () to () step () {
    %entry = memref.load %table[%c0] : memref<1xi32>
    %start = tile.assume %entry min 0 max 512 multiple_of 4 : i32
    %i = arith.index_cast %start : i32 to index
    %v = tile.load %x[%i] : memref<1024xf32> -> tensor<512xf32>
    tile.store %v, %y : tensor<512xf32>, memref<512xf32>
  }
  return
}
