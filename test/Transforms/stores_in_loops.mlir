// A loop's stores and sums leave by TMA, unless their order could matter.

// DEFINE: %{check} = tile-fuzz %s --arch=sm_90,sm_100,sm_120
// DEFINE: %{explain} = tile-compile %s --arch=sm_90 --explain -o /dev/null
// RUN: %{check}
// RUN: %{explain} 2>&1 | FileCheck %s --check-prefix=STORE
// STORE: store uses TMA

// RUN: %{check} -DPITCH=32
// RUN: %{explain} -DPITCH=32 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: store cannot use TMA: a loop may write the same elements again

// RUN: %{check} -DADDS=1 -DPITCH=32
// RUN: %{check} -DADDS=1 -DPITCH=0 -DT=f16
// RUN: %{check} -DADDS=1 -DT=bf16
// RUN: %{check} -DADDS=1 -DPITCH=32 -DT=i32
// RUN: %{check} -DADDS=1 -DPITCH=32 -DT=i64
// RUN: %{explain} -DADDS=1 -DPITCH=32 2>&1 | FileCheck %s --check-prefix=SUM
// RUN: %{explain} -DADDS=1 -DT=bf16 2>&1 | FileCheck %s --check-prefix=SUM
// RUN: %{explain} -DADDS=1 -DT=i64 2>&1 | FileCheck %s --check-prefix=SUM
// SUM: atomic uses TMA

// RUN: %{check} -DADDS=1 -DT=f64
// RUN: %{explain} -DADDS=1 -DT=f64 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: atomic cannot use TMA: it only adds f16, bf16, f32, i32 or i64

// Only a plan that sums by TMA needs version 3.
// RUN: tile-compile %s --arch=sm_90 --emit=plan | FileCheck %s --check-prefix=PLAIN
// PLAIN: "version": 1
// RUN: tile-compile %s --arch=sm_90 --emit=plan -DADDS=1 -o %t.json
// RUN: FileCheck %s --check-prefix=TYPED < %t.json
// TYPED: "version": 3
// TYPED: "sum_type": "f32"
// RUN: tile-run --device=sim %t.json --arg ones --arg fill=0.5 --print 1 | FileCheck %s --check-prefix=STORED
// STORED: 1.5 1.5

$param ADDS = 0
$param PITCH = 64
$param T = f32
!x = memref<300x64xf16>
!y = memref<300x64x${T}>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>
!out = tensor<64x64x${T}>

func.func @chunks(%x: !x {tile.align = 16}, %y: !y {tile.align = 16}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c64 = arith.constant 64 : index
  %pitch = arith.constant ${PITCH} : index
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : !acc
    scf.for %i = %c0 to %c5 step %c1 {
      %from = arith.muli %i, %c64 : index
      %to = arith.muli %i, %pitch : index
      tile.copy %x[%from, %c0] to %s : !x to !buffer
      %product = tile.gemm %s, %s, %zero : !buffer, !buffer, !acc
      %is_positive = arith.cmpf ogt, %product, %zero : !acc
      $if T == "i32" || T == "i64"
      %out = arith.extui %is_positive : tensor<64x64xi1> to !out
      $else
      %out = arith.uitofp %is_positive : tensor<64x64xi1> to !out
      $end
      ${ADDS ? "tile.atomic <add>" : "tile.store"} %out, %y[%to, %c0] : !out, !y
    }
  }
  return
}
