// A loop that multiplies loaded values compiles as one that copies them.

// DEFINE: %{opt} = tile-opt %s --tile-lower-to-nvvm=arch=sm_90 -o /dev/null \
// DEFINE:   --mlir-print-ir-after=tile-buffer-operands
// DEFINE: %{check} = tile-run %s --device=sim --check --explain

// RUN: %{opt} 2>&1 | FileCheck %s --check-prefix=PLAIN --implicit-check-not=tile.load
// PLAIN: tile.copy %arg0[{{.*}}] to %[[A:[0-9]+]]
// PLAIN: tile.copy %arg1[{{.*}}] to %[[B:[0-9]+]]
// PLAIN: tile.gemm %[[A]], %[[B]], %{{[a-z0-9]+}} :

// RUN: %{check} --arch=sm_90 2>&1 | FileCheck %s --check-prefix=TMA
// RUN: %{check} --arch=sm_100 2>&1 | FileCheck %s --check-prefix=TMA
// RUN: %{check} --arch=sm_90 -DINVARIANT=1 2>&1 | FileCheck %s --check-prefix=TMA
// TMA-COUNT-2: operand is loaded into a shared buffer
// TMA-COUNT-2: copy uses TMA
// TMA: a producer warp loads ahead

// RUN: %{check} --arch=sm_80 2>&1 | FileCheck %s --check-prefix=ASYNC
// ASYNC-COUNT-2: copy uses cp.async, 16 bytes
// ASYNC: loop is pipelined in 3 stages

// Transposes become flags, except of an A that Volta could not read so.
// RUN: %{opt} -DFLIP=1 2>&1 | FileCheck %s --check-prefix=FLIPPED --implicit-check-not=tile.transpose
// FLIPPED: tile.gemm {{.*}} {transpose_a, transpose_b} : memref<{{.*}}>, memref<
// RUN: %{check} --arch=sm_90 -DFLIP=1 2>&1 | FileCheck %s --check-prefix=TMA
// RUN: %{check} --arch=sm_70 -DFLIP=1 2>&1 | FileCheck %s --check-prefix=VOLTA
// VOLTA: gemm uses mma.sync.m8n8k4

// Products of f16 are exact in f32. Tensor cores would lose bits of a sum of fp8.
// RUN: %{opt} -DWIDE=f32 -DFLIP=1 2>&1 | FileCheck %s --check-prefix=FLIPPED --implicit-check-not=arith.extf
// RUN: %{check} --arch=sm_90 -DWIDE=f32 2>&1 | FileCheck %s --check-prefix=TMA
// RUN: %{opt} -DT=f8E4M3FN -DWIDE=f16 2>&1 | FileCheck %s --check-prefix=CONVERTED
// RUN: %{check} --arch=sm_90 -DT=f8E4M3FN -DWIDE=f16 2>&1 | FileCheck %s --check-prefix=TMA
// CONVERTED-COUNT-2: tile.copy {{.*}} to memref<64x64xf8E4M3FN, #tile.shared>
// CONVERTED: tile.gemm {{.*}} : tensor<64x64xf16>, tensor<64x64xf16>

// Another user loads the value back, as late as it can.
// RUN: %{opt} -DSTORE=1 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: %{check} --arch=sm_90 -DSTORE=1 2>&1 | FileCheck %s --check-prefix=TMA
// SHARED: tile.gemm %[[A:[0-9]+]],
// SHARED-NEXT: %[[VALUE:.*]] = tile.load %[[A]]
// SHARED-NEXT: tile.store %[[VALUE]]

// RUN: %{check} --arch=sm_75 -DBK=256 2>&1 | FileCheck %s --check-prefix=FULL
// FULL: operand stays in registers: a buffer for it may not fit in shared memory

$param T = "f16"
$param WIDE = "none"
$param BK = 64
$param FLIP = 0
$param INVARIANT = 0
$param STORE = 0
!x = memref<208x208x${T}>
!acc = tensor<64x64xf32>
$let A = "tensor<64x" + BK + "x"
$let B = "tensor<" + BK + "x64x"
$let USED = WIDE == "none" ? T : WIDE

func.func @product(%a: !x, %b: !x, %c: memref<208x208xf32>, %seen: memref<4x208x208x${T}>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %bk = arith.constant ${BK} : index
  %k = arith.constant 208 : index
  tile.grid (%i, %j) to (128, 128) step (64, 64) {
    %zero = arith.constant dense<0.0> : !acc
    %column = arith.divui %j, %c64 : index
    $if INVARIANT
    %x = tile.load %a[%i, %c0] : !x -> ${A}${T}>
    $end
    %sum = scf.for %p = %c0 to %k step %bk iter_args(%acc = %zero) -> (!acc) {
      $if FLIP
      %xt = tile.load %a[%p, %i] : !x -> ${B}${T}>
      %yt = tile.load %b[%j, %p] : !x -> ${A}${T}>
      %x = tile.transpose %xt [1, 0] : ${B}${T}> -> ${A}${T}>
      %y = tile.transpose %yt [1, 0] : ${A}${T}> -> ${B}${T}>
      $else
      $if !INVARIANT
      %x = tile.load %a[%i, %p] : !x -> ${A}${T}>
      $end
      %y = tile.load %b[%p, %j] : !x -> ${B}${T}>
      $end
      $if USED == T
      %next = tile.gemm %x, %y, %acc : ${A}${T}>, ${B}${T}>, !acc
      $else
      %u = arith.extf %x : ${A}${T}> to ${A}${USED}>
      %v = arith.extf %y : ${B}${T}> to ${B}${USED}>
      %next = tile.gemm %u, %v, %acc : ${A}${USED}>, ${B}${USED}>, !acc
      $end
      $if STORE
      tile.store %x, %seen[%column, %i, %p] : ${A}${T}>, memref<4x208x208x${T}>
      $end
      scf.yield %next : !acc
    } {tile.stages = 3, tile.split = 1}
    tile.store %sum, %c[%i, %j] : !acc, memref<208x208xf32>
  }
  return
}
