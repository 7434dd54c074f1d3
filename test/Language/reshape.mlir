// RUN: %{on-all} %s
// DEFINE: %{ptx} = tile-compile %s --arch=sm_80 --entry
// DEFINE: %{is-free} = FileCheck %s --implicit-check-not=st.shared --implicit-check-not=shfl
// RUN: %{ptx}=fold | %{is-free}
// RUN: %{ptx}=rotate_pairs | %{is-free}
// RUN: %{ptx}=swap_halves | %{is-free}
// CHECK: st.global

func.func @order(
    %x: memref<2x3xi32> {fuzz.data = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>},
    %y: memref<3x3xi32> {fuzz.expect = dense<[[2, 1, 2], [4, 3, 4], [6, 5, 6]]> : tensor<3x3xi32>}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<2x3xi32> -> tensor<2x3xi32>
    %w = tile.reshape %v : tensor<2x3xi32> -> tensor<3x2xi32>
    %a, %b = tile.split %w dim 1 : tensor<3x2xi32> -> tensor<3x1xi32>, tensor<3x1xi32>
    %z = tile.join %b, %w dim 1 : tensor<3x1xi32>, tensor<3x2xi32> -> tensor<3x3xi32>
    tile.store %z, %y : tensor<3x3xi32>, memref<3x3xi32>
  }
  return
}

func.func @fold(%x: memref<32x128xf16> {tile.align = 16},
                %y: memref<4x16x64xf16> {tile.align = 16}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<32x128xf16> -> tensor<32x128xf16>
    %w = tile.reshape %v : tensor<32x128xf16> -> tensor<4x16x64xf16>
    tile.store %w, %y : tensor<4x16x64xf16>, memref<4x16x64xf16>
  }
  return
}

// A rotary embedding takes (a, b) to (-b, a).
!flat = tensor<16x64xf32>
!pairs = tensor<16x32x2xf32>
!half = tensor<16x32x1xf32>
func.func @rotate_pairs(%x: memref<16x64xf32> {tile.align = 16}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<16x64xf32> -> !flat
    %pairs = tile.reshape %v : !flat -> !pairs
    %a, %b = tile.split %pairs dim 2 : !pairs -> !half, !half
    %minus_b = arith.negf %b : !half
    %turned = tile.join %minus_b, %a dim 2 : !half, !half -> !pairs
    %w = tile.reshape %turned : !pairs -> !flat
    tile.store %w, %x : !flat, memref<16x64xf32>
  }
  return
}

!top = tensor<32x64xf32>
func.func @swap_halves(%x: memref<64x64xf32> {tile.align = 16}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<64x64xf32> -> tensor<64x64xf32>
    %a, %b = tile.split %v dim 0 : tensor<64x64xf32> -> !top, !top
    %w = tile.join %b, %a dim 0 : !top, !top -> tensor<64x64xf32>
    tile.store %w, %x : tensor<64x64xf32>, memref<64x64xf32>
  }
  return
}

// No digits fit both shapes, and the tile takes two rounds through shared memory.
// RUN: %{ptx}=coprime --explain 2>&1 | FileCheck %s --check-prefix=SHARED
// SHARED: goes through shared memory
func.func @coprime(%x: memref<67x63xf64>, %y: memref<63x67xf64>) {
  tile.grid () to () step () warps 16 {
    %v = tile.load %x : memref<67x63xf64> -> tensor<67x63xf64>
    %w = tile.reshape %v : tensor<67x63xf64> -> tensor<63x67xf64>
    tile.store %w, %y : tensor<63x67xf64>, memref<63x67xf64>
  }
  return
}

!indices = tensor<150xindex>
func.func @across_warps(%y: memref<307xi64>) {
  tile.grid () to () step () {
    %a = tile.iota dim 0 : !indices
    %b = tile.iota dim 0 : tensor<7xindex>
    %all = tile.join %a, %b, %a dim 0 : !indices, tensor<7xindex>, !indices -> tensor<307xindex>
    %w = arith.index_cast %all : tensor<307xindex> to tensor<307xi64>
    tile.store %w, %y : tensor<307xi64>, memref<307xi64>
  }
  return
}
