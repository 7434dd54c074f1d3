// A buffer is one product's accumulator and the next one's A. As f32 it serves
// both in place. As f16 it is packed, and sums pass through a second buffer.
// DEFINE: %{run} = tile-run %s --arch=sm_100 --device=sim --check --explain \
// DEFINE:   --arg integers --arg ones --arg zeros
// RUN: %{run} 2>&1 | FileCheck %s --implicit-check-not=packed
// CHECK: grid uses 32 columns of tensor memory
// RUN: %{run} -DT=f16 2>&1 | FileCheck %s --check-prefix=PACKED
// PACKED: packed operand uses datapath D
// RUN: %{run} -DINTO=first
$param T = f32
$param INTO = second

$let FLAGS = T == "f32" ? "clear, tf32" : "clear"
!a = memref<128x16x${T}, #tile.shared>
!b = memref<16x16x${T}, #tile.shared>
!acc = memref<128x16x${T}, #tile.tmem>

func.func @twice(%a: memref<128x16x${T}>, %b: memref<16x16x${T}>,
                 %c: memref<128x16x${T}>) {
  tile.grid () to () step () {
    %sa = tile.alloc : !a
    %sb = tile.alloc : !b
    %first = tile.alloc : !acc
    %second = tile.alloc : !acc
    tile.copy %a to %sa : memref<128x16x${T}> to !a
    tile.copy %b to %sb : memref<16x16x${T}> to !b
    %one = tile.gemm_async %sa, %sb, %first {${FLAGS}} : !a, !b, !acc
    %two = tile.gemm_async %first, %sb, %${INTO} {${FLAGS}} : !acc, !b, !acc
    tile.wait %two : !tile.token
    tile.copy %${INTO} to %c : !acc to memref<128x16x${T}>
  }
  return
}
