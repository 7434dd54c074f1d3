// RUN: %{on-all} %s
// RUN: tile-compile %s --arch=sm_80 --entry=one_warp_a_row | FileCheck %s --implicit-check-not=st.shared

func.func @counts(%x: memref<6xi32> {fuzz.data = dense<[3, 0, 5, 1, 0, 2]> : tensor<6xi32>},
    %ends: memref<6xi32> {fuzz.expect = dense<[3, 3, 8, 9, 9, 11]> : tensor<6xi32>},
    %starts: memref<6xi32> {fuzz.expect = dense<[0, 3, 3, 8, 9, 9]> : tensor<6xi32>}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<6xi32> -> tensor<6xi32>
    %0 = tile.scan <add> %v dim 0 : tensor<6xi32> -> tensor<6xi32>
    %1 = tile.scan <add> %v dim 0 {exclusive} : tensor<6xi32> -> tensor<6xi32>
    tile.store %0, %ends : tensor<6xi32>, memref<6xi32>
    tile.store %1, %starts : tensor<6xi32>, memref<6xi32>
  }
  return
}

// Five shuffles serve a row of 128.
// CHECK-COUNT-5: shfl.sync
// CHECK-NOT: shfl.sync
!rows = tensor<4x128xf32>
func.func @one_warp_a_row(%x: memref<4x128xf32> {tile.align = 16}) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<4x128xf32> -> !rows
    %s = tile.scan <add> %v dim 1 : !rows -> !rows
    tile.store %s, %x : !rows, memref<4x128xf32>
  }
  return
}

// Registers, lanes, warps and registers again count the elements, with padding.
!long = tensor<2996xf32>
func.func @long(%x: memref<2996xf32>) {
  tile.grid () to () step () warps 3 {
    %v = tile.load %x : memref<2996xf32> -> !long
    %s = tile.scan <add> %v dim 0 : !long -> !long
    tile.store %s, %x : !long, memref<2996xf32>
  }
  return
}

// An exclusive scan starts with the identity.
!halves = tensor<37x5xf16>
!bytes = tensor<37x5xi8>
func.func @identities(%x: memref<37x5xf16>, %y: memref<37x5xf16>, %z: memref<37x5xi8>) {
  tile.grid () to () step () {
    %v = tile.load %x : memref<37x5xf16> -> !halves
    %0 = tile.scan <maximumf> %v dim 0 {exclusive} : !halves -> !halves
    %1 = tile.scan <minnumf> %v dim 1 {exclusive} : !halves -> !halves
    tile.store %0, %x : !halves, memref<37x5xf16>
    tile.store %1, %y : !halves, memref<37x5xf16>
    %w = tile.load %z : memref<37x5xi8> -> !bytes
    %2 = tile.scan <minsi> %w dim 0 {exclusive} : !bytes -> !bytes
    tile.store %2, %z : !bytes, memref<37x5xi8>
  }
  return
}
