// RUN: split-file %s %t
// RUN: not tile-compile %t/other_type.mlir 2>&1 | FileCheck %t/other_type.mlir
// RUN: tile-opt %t/converted.mlir --split-input-file --verify-diagnostics --tile-check-program

//--- other_type.mlir
func.func @softmax(%x: memref<4x100xf8E4M3FN>) {
  %lowest = arith.constant 0xFF800000 : f32
  tile.grid () to () step () {
    // CHECK: :[[@LINE+1]]:{{.*}} error: a fill must be a value of the memref's element type, 'f8E4M3FN', which cannot hold an infinity
    %row = tile.load %x fill %lowest
      : memref<4x100xf8E4M3FN> -> tensor<1x128xf8E4M3FN>
  }
  return
}

//--- converted.mlir
func.func @infinity(%x: memref<100xf8E4M3FN>) {
  %lowest = arith.constant 0xFF800000 : f32
  %fill = arith.truncf %lowest : f32 to f8E4M3FN
  tile.grid () to () step () {
    // expected-error @below {{'f8E4M3FN' cannot hold the fill value -INF}}
    %row = tile.load %x fill %fill : memref<100xf8E4M3FN> -> tensor<128xf8E4M3FN>
  }
  return
}

// -----

func.func @by_the_copy(%x: memref<100xf32>, %y: memref<128xf8E4M3FN>) {
  %lowest = arith.constant 0xFF800000 : f32
  tile.grid () to () step () {
    // expected-error @below {{'f8E4M3FN' cannot hold the fill value -INF}}
    tile.copy %x to %y shape [128] fill %lowest : memref<100xf32> to memref<128xf8E4M3FN>
  }
  return
}

// -----

func.func @too_large(%x: memref<100xf16>) {
  %low = arith.constant -1.0e30 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %tenth = arith.constant 0.1 : f32
  %overflows = arith.truncf %low : f32 to f16
  %infinite = arith.truncf %lowest : f32 to f16
  %rounded = arith.truncf %tenth : f32 to f16
  tile.grid () to () step () {
    %0 = tile.load %x fill %infinite : memref<100xf16> -> tensor<128xf16>
    %1 = tile.load %x fill %rounded : memref<100xf16> -> tensor<128xf16>
    // expected-error @below {{'f16' cannot hold the fill value -1.000000e+30}}
    %2 = tile.load %x fill %overflows : memref<100xf16> -> tensor<128xf16>
  }
  return
}

// -----

func.func @integer(%x: memref<100xi8>) {
  %large = arith.constant 300 : i32
  %fill = arith.trunci %large : i32 to i8
  tile.grid () to () step () {
    // expected-error @below {{'i8' cannot hold the fill value 300}}
    %row = tile.load %x fill %fill : memref<100xi8> -> tensor<128xi8>
  }
  return
}
