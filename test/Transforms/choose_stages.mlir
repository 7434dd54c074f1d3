// DEFINE: %{check} = tile-run %s --device=sim --check --explain

// RUN: %{check} --entry=product --arch=sm_90 2>&1 | FileCheck %s --check-prefix=HOPPER
// RUN: %{check} --entry=product --arch=sm_80 2>&1 | FileCheck %s --check-prefix=AMPERE
// RUN: %{check} --entry=product --arch=sm_70 2>&1 | FileCheck %s --check-prefix=VOLTA
// RUN: %{check} --entry=product --arch=sm_75 -DTK=256 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: %{check} --entry=product --arch=sm_90 -DHINT='{tile.stages = 1}' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NONE

// HOPPER: loop has no tile.stages, and asks for 4
// HOPPER: a producer warp loads ahead
// AMPERE: loop is pipelined in 3 stages
// VOLTA: loop is pipelined in 2 stages, through registers
// FULL: loop is not pipelined: shared memory has no room for 2 stages
// NONE-NOT: {{asks for|loads ahead|is pipelined}}
// NONE: check passed

// RUN: %{check} --entry=rows --arch=sm_90 2>&1 | FileCheck %s --check-prefix=REGISTERS
// RUN: %{check} --entry=rows --arch=sm_90 -DHINT='{tile.stages = 3}' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=RING
// RUN: %{check} --entry=rows --arch=sm_90 -DFROM=%%y 2>&1 | FileCheck %s --check-prefix=WRITTEN

// REGISTERS: load starts an iteration early
// RING: load is prefetched through shared memory
// RING: loop is pipelined in 3 stages
// WRITTEN: loop is not pipelined: its source may be written meanwhile

$param TK = 64
$param HINT = ""
$param FROM = "%x"
!x = memref<64x512xf16>
!buffer = memref<64x${TK}xf16, #tile.shared>
!acc = tensor<64x64xf32>

func.func @product(%a: !x, %b: !x, %c: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %step = arith.constant ${TK} : index
  %k = arith.constant 512 : index
  tile.grid () to () step () {
    %sa = tile.alloc : !buffer
    %sb = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %step iter_args(%acc = %zero) -> (!acc) {
      tile.copy %a[%c0, %p] to %sa : !x to !buffer
      tile.copy %b[%c0, %p] to %sb : !x to !buffer
      %next = tile.gemm %sa, %sb, %acc {transpose_b} : !buffer, !buffer, !acc
      scf.yield %next : !acc
    } ${HINT}
    tile.store %sum, %c : !acc, memref<64x64xf32>
  }
  return
}

func.func @rows(%x: memref<7x1000xi32>, %y: memref<8x1000xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  tile.grid () to () step () {
    scf.for %i = %c0 to %c7 step %c1 {
      %row = tile.load ${FROM}[%i, %c0] : memref<${FROM == "%x" ? 7 : 8}x1000xi32> -> tensor<1024xi32>
      %twice = arith.addi %row, %row : tensor<1024xi32>
      %next = arith.addi %i, %c1 : index
      tile.store %twice, %y[%next, %c0] : tensor<1024xi32>, memref<8x1000xi32>
    } ${HINT}
  }
  return
}
