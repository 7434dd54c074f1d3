// The subviews that passes make of an array must also verify if it is empty.
// RUN: tile-run %s --device=sim --check --arch=sm_90 --entry=repacked \
// RUN:   --arg integers:64x96 --arg zeros --arg zeros --arg 96
// RUN: tile-compile %s --arch=sm_90 --entry=repacked -o /dev/null
// RUN: tile-run %s --device=sim --check --arch=sm_90 --entry=stepped

func.func @repacked(%a: memref<64x?xi8>, %b: memref<0x32x32xi8>,
                    %c: memref<64x32xi32>, %size: index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  tile.grid () to () step () {
    %ones = arith.constant dense<1> : tensor<64x32xi32>
    %sum = scf.for %k = %c0 to %size step %c32 iter_args(%acc = %ones)
        -> tensor<64x32xi32> {
      %x = tile.load %a[%c0, %k] : memref<64x?xi8> -> tensor<64x32xi8>
      %y = tile.load %b[%c0, %c0, %c0] : memref<0x32x32xi8> -> tensor<32x32xi8>
      %next = tile.gemm %x, %y, %acc
        : tensor<64x32xi8>, tensor<32x32xi8>, tensor<64x32xi32>
      scf.yield %next : tensor<64x32xi32>
    }
    tile.store %sum, %c : tensor<64x32xi32>, memref<64x32xi32>
  }
  return
}

func.func @stepped(%x: memref<4x8xf32>, %y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %none = memref.subview %x[1, 0] [1, 0] [1, 2]
    : memref<4x8xf32> to memref<0xf32, strided<[2], offset: 8>>
  tile.grid () to () step () {
    %v = tile.load %none[%c0]
      : memref<0xf32, strided<[2], offset: 8>> -> tensor<4xf32>
    tile.store %v, %y : tensor<4xf32>, memref<4xf32>
  }
  return
}
