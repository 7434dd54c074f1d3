// RUN: tile-opt %s --tile-check-program=arch=sm_80 %{accesses} | FileCheck %s
// RUN: tile-run %s --entry=flat --device=sim --arch=sm_80 --check
// RUN: tile-run %s --entry=short --device=sim --arch=sm_80 --check
// RUN: tile-run %s --entry=cut --device=sim --arch=sm_80 --check
// RUN: tile-run %s --entry=pixels --device=sim --arch=sm_80 --check
// RUN: tile-run %s --entry=scatter --device=sim --arch=sm_80 --check
// RUN: tile-run %s --entry=divided --device=sim --arch=sm_80 --check \
// RUN:   --arg random:16x64 --arg zeros:16x64 --arg 7

#flat = affine_map<(row, c) -> (row floordiv 6, row mod 6, c)>

// Digits that contiguous axes undo leave a plain window.
// CHECK-LABEL: @flat
// CHECK: %[[ROWS:.*]] = memref.collapse_shape %arg0 {{\[}}[0, 1], [2]]
// CHECK: tile.load %[[ROWS]][
// CHECK-NOT: tile_gpu.locate
func.func @flat(%x: memref<5x6x8xf32>, %y: memref<32x8xf32>) {
  %c0 = arith.constant 0 : index
  %v = tile.view %x map #flat : memref<5x6x8xf32> -> memref<30x8xf32, #tile.view>
  tile.grid (%i) to (32) step (16) {
    tile.copy %v[%i, %c0] to %y[%i, %c0] shape [16, 8]
      : memref<30x8xf32, #tile.view> to memref<32x8xf32>
  }
  return
}

// A view that ends before its memref keeps its own edge.
// CHECK-LABEL: @short
// CHECK: tile_gpu.locate
// CHECK-SAME: guards = {{#map[0-9]*}}
// CHECK: tile.load {{.*}}above = [0]
func.func @short(%x: memref<5x6x8xf32>, %y: memref<32x8xf32>) {
  %c0 = arith.constant 0 : index
  %v = tile.view %x map #flat : memref<5x6x8xf32> -> memref<27x8xf32, #tile.view>
  tile.grid (%i) to (32) step (16) {
    tile.copy %v[%i, %c0] to %y[%i, %c0] shape [16, 8]
      : memref<27x8xf32, #tile.view> to memref<32x8xf32>
  }
  return
}

// A vector runs on into the next pixel. Its width is such that the edges of the
// image, 2 and 14 pixels from the view's start, fall between vectors.
// CHECK-LABEL: @pixels
// CHECK: tile.copy {{.*}}via cp_async {{.*}}width = 2,
func.func @pixels(%x: memref<8x12x3xf16> {tile.align = 16}, %y: memref<8x48xf16>) {
  %v = tile.view %x map affine_map<(h, e) -> (h, e floordiv 3 - 2, e mod 3)>
    : memref<8x12x3xf16> -> memref<8x48xf16, #tile.view>
  tile.grid () to () step () {
    %s = tile.alloc : memref<8x48xf16, #tile.shared>
    tile.copy %v to %s : memref<8x48xf16, #tile.view> to memref<8x48xf16, #tile.shared>
    tile.copy %s to %y : memref<8x48xf16, #tile.shared> to memref<8x48xf16>
  }
  return
}

// cp.async reads the three channels that there are, and fills the other five.
// CHECK-LABEL: @cut
// CHECK: tile_gpu.locate {{.*}}cuts = 1
// CHECK: tile.copy {{.*}}via cp_async {{.*}}width = 1, interior_width = 8
!image = memref<20x3xf16, strided<[8, 1]>>
func.func @cut(%x: !image {tile.align = 16}, %y: memref<16x24xf16>) {
  %v = tile.view %x map affine_map<(p, k) -> (p + k floordiv 8, k mod 8)>
    : !image -> memref<16x24xf16, #tile.view>
  tile.grid () to () step () {
    %s = tile.alloc : memref<16x24xf16, #tile.shared>
    tile.copy %v to %s : memref<16x24xf16, #tile.view> to memref<16x24xf16, #tile.shared>
    tile.copy %s to %y : memref<16x24xf16, #tile.shared> to memref<16x24xf16>
  }
  return
}

// Stores outside any step are dropped.
// CHECK-LABEL: @scatter
// CHECK: tile_gpu.locate {{.*}}is_signed = true
// CHECK: tile.store
func.func @scatter(%x: memref<40xi32>, %y: memref<9x7xi32>) {
  %v = tile.view %y map affine_map<(i) -> ((i - 3) floordiv 4, 2 * ((i - 3) mod 4) + 1)>
    : memref<9x7xi32> -> memref<38xi32, #tile.view>
  tile.grid () to () step () {
    %t = tile.load %x : memref<40xi32> -> tensor<40xi32>
    tile.store %t, %v : tensor<40xi32>, memref<38xi32, #tile.view>
  }
  return
}

// The host computes the reciprocal of a size that only the launch gives.
// CHECK-LABEL: @divided
// CHECK: %[[ONES:.*]] = arith.constant -1 : i32
// CHECK: arith.divui %[[ONES]]
// CHECK: tile_gpu.launch
// CHECK: tile_gpu.locate {{.*}}index_bits = 32
func.func @divided(%x: memref<16x64xf32>, %y: memref<16x64xf32>,
                   %n: index {tile.at_most = 1000}) {
  %v = tile.view %x map affine_map<(i, j)[n] -> (j floordiv n + i, j mod n)>[%n]
    : memref<16x64xf32> -> memref<16x64xf32, #tile.view>
  tile.grid () to () step () {
    tile.copy %v to %y : memref<16x64xf32, #tile.view> to memref<16x64xf32>
  }
  return
}
