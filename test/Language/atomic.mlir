// RUN: %{on-all} %s
// RUN: %{on-all} %s -DT=f16
// RUN: %{on-all} %s -DT=bf16
// RUN: %{on-all} %s -DT=f64 -DOP=minimumf
// RUN: %{on-all} %s -DT=f16 -DOP=maxnumf
// RUN: %{on-all} %s -DT=i16
// RUN: %{on-all} %s -DT=i32 -DOP=minsi
// RUN: %{on-all} %s -DT=i64 -DOP=maxui

// DEFINE: %{ptx} = tile-compile %s --entry=tiles
// RUN: %{ptx} --arch=sm_80 | grep 'red.relaxed.gpu.global.add.f32'
// RUN: %{ptx} --arch=sm_90 | grep 'red.relaxed.gpu.global.add.v4.f32'
// RUN: %{ptx} --arch=sm_70 -DT=f16 | grep 'red.relaxed.gpu.global.add.noftz.f16x2'
// RUN: %{ptx} --arch=sm_90 -DT=bf16 | grep 'red.relaxed.gpu.global.add.noftz.v4.bf16x2'
// RUN: %{ptx} --arch=sm_80 -DT=bf16 | grep 'atom.relaxed.gpu.global.cas.b32'
// RUN: %{ptx} --arch=sm_70 -DT=i64 -DOP=maxsi | grep 'red.relaxed.gpu.global.max.s64'
$param T = f32
$param OP = add
!tile = tensor<16x64x${T}>
!input = memref<48x64x${T}>

// Three iterations meet in a tile that overhangs.
func.func @tiles(%x: !input, %y: memref<13x56x${T}> {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (48) step (16) {
    %v = tile.load %x[%i, %c0] : !input -> !tile
    tile.atomic <${OP}> %v, %y : !tile, memref<13x56x${T}>
  }
  return
}

// Rows repeat, some are outside, and the odd pitch allows only single elements.
// They meet in shared memory first.
!buffer = memref<4x64x${T}, #tile.shared>
func.func @rows(%x: !input, %picks: memref<48xi32>, %y: memref<5x61x${T}>) {
  %c0 = arith.constant 0 : index
  tile.grid (%i) to (48) step (16) {
    %v = tile.load %x[%i, %c0] : !input -> !tile
    %r = tile.load %picks[%i] : memref<48xi32> -> tensor<16xi32>
    %s = tile.alloc : !buffer
    tile.copy %x[%i, %c0] to %s : !input to !buffer
    tile.atomic <${OP}> %v, %s rows %r : !tile, !buffer, tensor<16xi32>
    %w = tile.load %s : !buffer -> tensor<4x64x${T}>
    %q = tile.slice %r [0] : tensor<16xi32> -> tensor<4xi32>
    tile.atomic <${OP}> %w, %y rows %q : tensor<4x64x${T}>, memref<5x61x${T}>, tensor<4xi32>
  }
  return
}
