// RUN: %{on-all} %s

func.func @signs(%x: memref<4xi4> {fuzz.data = dense<[-8, -1, 0, 7]> : tensor<4xi32>},
    %signed: memref<5xf16> {fuzz.expect = dense<[-8, -1, 0, 7, -3]> : tensor<5xi32>},
    %unsigned: memref<6xbf16> {fuzz.expect = dense<[8, 15, 0, 7, 13, 13]> : tensor<6xi32>},
    %bytes: memref<4xi8> {fuzz.expect = dense<[8, 15, 0, 7]> : tensor<4xi32>}) {
  %pad = arith.constant -3 : i4
  tile.grid () to () step () {
    tile.copy %x to %signed shape [5] fill %pad : memref<4xi4> to memref<5xf16>
    %v = tile.load %x fill %pad : memref<4xi4> -> tensor<6xi4>
    %u = arith.uitofp %v : tensor<6xi4> to tensor<6xbf16>
    tile.store %u, %unsigned : tensor<6xbf16>, memref<6xbf16>
    %w = arith.extui %v : tensor<6xi4> to tensor<6xi8>
    tile.store %w, %bytes : tensor<6xi8>, memref<4xi8>
  }
  return
}

// Floats saturate, and integers wrap.
func.func @narrowing(%x: memref<4xf32> {fuzz.data = dense<[-100.0, -1.9, 7.5, 9.0]> : tensor<4xf32>},
    %y: memref<4xi4> {fuzz.expect = dense<[-8, -1, 7, 7]> : tensor<4xi32>},
    %z: memref<2x10xi4>) {
  tile.grid () to () step () {
    tile.copy %x to %y : memref<4xf32> to memref<4xi4>
    %count = tile.iota dim 1 : tensor<2x10xi32>
    %v = arith.trunci %count : tensor<2x10xi32> to tensor<2x10xi4>
    tile.store %v, %z : tensor<2x10xi4>, memref<2x10xi4>
  }
  return
}

// A read may start on either nibble, run across the bytes, or take one value.
func.func @any_start(%x: memref<?x?xi4> {fuzz.shape = [9, 22]}, %y: memref<4x9x15xf32>,
                     %columns: memref<4x9xi16>, %single: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  tile.grid (%i) to (4) step (1) {
    %scaled = arith.muli %i, %c9 : index
    %j = arith.subi %scaled, %c9 : index
    tile.copy %x[%c0, %j] to %y[%i, %c0, %c0] shape [9, 15] : memref<?x?xi4> to memref<4x9x15xf32>
    tile.copy %x[%c0, %j] dims [0] to %columns[%i, %c0] shape [9] : memref<?x?xi4> to memref<4x9xi16>
    %one = memref.load %x[%c1, %i] : memref<?x?xi4>
    %wide = arith.extsi %one : i4 to i32
    memref.store %wide, %single[%i] : memref<4xi32>
  }
  return
}

// Bytes go through shared memory by cp.async, and views and sizes count nibbles.
// RUN: tile-compile %s --arch=sm_80 --entry=staged | FileCheck %s --check-prefix=STAGED
// STAGED: cp.async.cg
!buffer = memref<16x64xi4, #tile.shared>
!half = memref<16x32xi4, strided<[64, 1], offset: 32>, #tile.shared>
func.func @staged(%x: memref<?x?xi4> {fuzz.shape = [20, 96]}, %picks: memref<16xi32>,
                  %y: memref<16x64xi4>, %z: memref<16x32xi4>) attributes {fuzz.general} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %n = memref.dim %x, %c1 : memref<?x?xi4>
    %c64 = arith.constant 64 : index
    %j = arith.subi %n, %c64 : index
    tile.copy %x[%c1, %c0] to %s : memref<?x?xi4> to !buffer
    %right = memref.subview %s[0, 32] [16, 32] [1, 1] : !buffer to !half
    tile.copy %right to %z : !half to memref<16x32xi4>
    %r = tile.load %picks : memref<16xi32> -> tensor<16xi32>
    %v = tile.gather %x[%c0, %j] rows %r : memref<?x?xi4>, tensor<16xi32> -> tensor<16x64xi4>
    tile.store %v, %y : tensor<16x64xi4>, memref<16x64xi4>
  }
  return
}

// The bytes run down the columns, and a product takes the nibbles as they are.
!columns = memref<32x16xi4, strided<[1, 32]>>
func.func @product(%a: memref<16x32xi8>, %b: !columns {fuzz.strides = [1, 32]},
                   %c: memref<16x16xi32>) {
  tile.grid () to () step () {
    %p = tile.load %a : memref<16x32xi8> -> tensor<16x32xi8>
    %q = tile.load %b : !columns -> tensor<32x16xi4>
    %zero = arith.constant dense<0> : tensor<16x16xi32>
    %r = tile.gemm %p, %q, %zero : tensor<16x32xi8>, tensor<32x16xi4>, tensor<16x16xi32>
    tile.store %r, %c : tensor<16x16xi32>, memref<16x16xi32>
  }
  return
}
