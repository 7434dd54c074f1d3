// RUN: %{on-all} %s

// Rows outside read as the fill, and are not written.
func.func @values(
    %x: memref<3x2xi32> {fuzz.data = dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>},
    %read: memref<4x2xi32> {fuzz.expect = dense<[[6, 9], [9, 9], [2, 9], [9, 9]]> : tensor<4x2xi32>},
    %written: memref<3x2xi32> {fuzz.data = 0,
        fuzz.expect = dense<[[2, 9], [0, 0], [6, 9]]> : tensor<3x2xi32>}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9 : i32
  tile.grid () to () step () {
    %r = arith.constant dense<[2, -1, 0, 4294967296]> : tensor<4xi64>
    %v = tile.gather %x[%c0, %c1] rows %r fill %nine
      : memref<3x2xi32>, tensor<4xi64> -> tensor<4x2xi32>
    tile.store %v, %read : tensor<4x2xi32>, memref<4x2xi32>
    tile.scatter %v, %written rows %r : tensor<4x2xi32>, memref<3x2xi32>, tensor<4xi64>
  }
  return
}

// RUN: tile-compile %s --arch=sm_80 --entry=wide | FileCheck %s --check-prefix=WIDE
// WIDE: ld.global.v4.b32
// WIDE: st.global.v4.b32
func.func @wide(%x: memref<5x64xf16> {tile.align = 16}, %picks: memref<32xi32>,
                %y: memref<32x64xf16> {tile.align = 16}) {
  tile.grid () to () step () {
    %r = tile.load %picks : memref<32xi32> -> tensor<32xi32>
    %v = tile.gather %x rows %r : memref<5x64xf16>, tensor<32xi32> -> tensor<32x64xf16>
    %up = tile.iota dim 0 : tensor<32xi32>
    %last = arith.constant dense<31> : tensor<32xi32>
    %down = arith.subi %last, %up : tensor<32xi32>
    tile.scatter %v, %y rows %down : tensor<32x64xf16>, memref<32x64xf16>, tensor<32xi32>
  }
  return
}

// A single row may still be any row, and these are not all aligned.
func.func @odd_pitch(%x: memref<5x515xf16>, %y: memref<1x512xf16>) {
  tile.grid () to () step () warps 1 {
    %r = arith.constant dense<3> : tensor<1xi32>
    %v = tile.gather %x rows %r : memref<5x515xf16>, tensor<1xi32> -> tensor<1x512xf16>
    tile.store %v, %y : tensor<1x512xf16>, memref<1x512xf16>
  }
  return
}

// Each element looks up a table in shared memory.
!table = memref<4xf32, #tile.shared>
func.func @look_up(%x: memref<4xf32>, %codes: memref<9x20xi8>, %y: memref<9x20xf32>) {
  tile.grid () to () step () {
    %s = tile.alloc : !table
    tile.copy %x to %s : memref<4xf32> to !table
    %r = tile.load %codes : memref<9x20xi8> -> tensor<9x20xi8>
    %v = tile.gather %s rows %r : !table, tensor<9x20xi8> -> tensor<9x20xf32>
    tile.store %v, %y : tensor<9x20xf32>, memref<9x20xf32>
  }
  return
}

// RUN: tile-compile %s --arch=sm_80 --entry=pipelined --explain -o %t 2>&1 | FileCheck %s --check-prefix=ASYNC
// RUN: tile-compile %s --arch=sm_70 --entry=pipelined --explain -o %t 2>&1 | FileCheck %s --check-prefix=HELD
// ASYNC-DAG: gather uses cp.async
// ASYNC-DAG: loop is pipelined in 3 stages
// HELD-DAG: gather goes through registers: cp.async needs sm_80
// HELD-DAG: loop is pipelined in 2 stages, through registers
!chunk = memref<16x32xf32, #tile.shared>
!sum = tensor<16x32xf32>
func.func @pipelined(%x: memref<4x152xf32> {tile.align = 16}, %picks: memref<16xi32>,
                     %y: memref<16x32xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c152 = arith.constant 152 : index
  tile.grid () to () step () {
    %s = tile.alloc : !chunk
    %r = tile.load %picks : memref<16xi32> -> tensor<16xi32>
    %zero = arith.constant dense<0.0> : !sum
    %sum = scf.for %j = %c0 to %c152 step %c32 iter_args(%old = %zero) -> !sum {
      tile.gather_copy %x[%c0, %j] rows %r to %s : memref<4x152xf32>, tensor<16xi32> to !chunk
      %v = tile.load %s : !chunk -> !sum
      %new = arith.addf %old, %v : !sum
      scf.yield %new : !sum
    } {tile.stages = 3}
    tile.store %sum, %y : !sum, memref<16x32xf32>
  }
  return
}
