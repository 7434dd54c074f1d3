// RUN: tile-compile %s --arch=sm_80 | FileCheck %s --implicit-check-not='{{setp|\.shared}}'
// RUN: tile-run %s --device=sim --check --arch=sm_80

// Tiles that fit move 16 bytes at a time without guards, and a cast between
// them stays in registers.
// CHECK: ld.global{{(.nc)?}}.{{v4.b32|v2.b64}}
// CHECK: st.global.{{v4.b32|v2.b64}}
!in = memref<32x64xf16>
!out = memref<32x64xbf16>
func.func @cast(%x: !in {tile.align = 16}, %y: !out {tile.align = 16}) {
  tile.grid (%i, %j) to (32, 64) step (16, 64) {
    %v = tile.load %x[%i, %j] : !in -> tensor<16x64xf16>
    %w = arith.extf %v : tensor<16x64xf16> to tensor<16x64xf32>
    %z = arith.truncf %w : tensor<16x64xf32> to tensor<16x64xbf16>
    tile.store %z, %y[%i, %j] : tensor<16x64xbf16>, !out
  }
  return
}
