// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{instructions} --tile-infer-layouts \
// RUN:   --mlir-print-local-scope | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=epilogue
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=conflict
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=recomputed

// Loads take the layouts of the instruction's fragments.
// CHECK-LABEL: func @epilogue
// CHECK-NOT: tile.convert_layout
// CHECK-COUNT-3: tile.load {{.*}} lane = [d1 div 2 mod 4, d0 mod 8]
// CHECK-NOT: tile.convert_layout
!half = tensor<16x16xf16>
!sum = tensor<16x16xf32>
func.func @epilogue(%a: memref<16x16xf16> {tile.align = 16},
                    %c: memref<16x16xf32> {tile.align = 16}) {
  tile.grid () to () step () warps 1 {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %x = tile.load %a : memref<16x16xf16> -> !half
    %y = tile.load %a[%c8, %c0] : memref<16x16xf16> -> !half
    %old = tile.load %c : memref<16x16xf32> -> !sum
    %zero = arith.constant dense<0.0> : !sum
    %z = tile.gemm %x, %y, %zero {transpose_b} : !half, !half, !sum
    %new = arith.addf %z, %old : !sum
    tile.store %new, %c : !sum, memref<16x16xf32>
  }
  return
}

// A tile cannot share a layout with its own transpose.
// CHECK-LABEL: func @conflict
// CHECK-DAG: tile.convert_layout
// CHECK-DAG: tile.transpose
!tile = tensor<24x24xi32>
!matrix = memref<24x24xi32>
func.func @conflict(%x: !matrix, %y: !matrix) {
  tile.grid () to () step () {
    %loaded = tile.load %x : !matrix -> !tile
    %v = tile.scan <add> %loaded dim 1 : !tile -> !tile
    %t = tile.transpose %v [1, 0] : !tile -> !tile
    %w = arith.addi %v, %t : !tile
    tile.store %w, %y : !tile, !matrix
  }
  return
}

// The same conflict costs nothing if the tile is cheap to make again.
// CHECK-LABEL: func @recomputed
// CHECK-COUNT-2: tile.iota
// CHECK-NOT: tile.convert_layout
func.func @recomputed(%y: !matrix) {
  tile.grid () to () step () {
    %v = tile.iota dim 0 : !tile
    %t = tile.transpose %v [1, 0] : !tile -> !tile
    %w = arith.subi %v, %t : !tile
    tile.store %w, %y : !tile, !matrix
  }
  return
}

// A pin reaches a larger tile before that chooses for itself.
// CHECK-LABEL: func @pins_spread_first
// CHECK-NOT: tile.convert_layout
#pairs = #tile.layout<[4, 64], register = [d1 mod 2], lane = [d1 div 2 mod 32],
                      warp = [d0 mod 4]>
!part = tensor<1x4x64xf32>
func.func @pins_spread_first(%x: memref<4x64xf32> {tile.align = 16},
                             %y: memref<2x4x64xf32> {tile.align = 16}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<4x64xf32> -> tensor<4x64xf32, #pairs>
    %part = tile.reshape %v : tensor<4x64xf32, #pairs> -> !part
    %both = tile.join %part, %part dim 0 : !part, !part -> tensor<2x4x64xf32>
    tile.store %both, %y : tensor<2x4x64xf32>, memref<2x4x64xf32>
  }
  return
}
