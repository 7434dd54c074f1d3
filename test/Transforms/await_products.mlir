// DEFINE: %{overlap} = --tile-check-program=arch=sm_90 %{barriers}
// RUN: tile-opt %s %{overlap} | FileCheck %s
// RUN: tile-run %s --device=sim --check --arch=sm_90 --entry=beside
// RUN: tile-run %s --device=sim --check --arch=sm_90 --entry=overwritten
// RUN: tile-run %s --device=sim --check --arch=sm_80 --entry=overwritten

// One product stays in flight across the loop's end.
// RUN: tile-opt %product -DSTAGES=3 %{overlap} | FileCheck %s --check-prefix=LOOP
// LOOP: tile.gemm {{.*}}in_flight
// LOOP-NEXT: tile_gpu.await_gemms pending 1
// LOOP: tile_gpu.release %{{.*}} if
// LOOP: scf.yield
// LOOP: tile_gpu.await_gemms pending 0
// LOOP: tile_gpu.release %{{.*}} if

!in = memref<64x64xf16>
!out = memref<64x64xf32>
!buffer = memref<64x64xf16, #tile.shared>
!acc = tensor<64x64xf32>

// CHECK-LABEL: func @beside
// CHECK: tile.gemm {{.*}}in_flight
// CHECK-NOT: tile_gpu.await_gemms
// CHECK: math.exp
// CHECK: tile_gpu.await_gemms pending 0
// CHECK-NEXT: arith.addf
func.func @beside(%a: !in, %x: !out {tile.align = 16}, %y: !out) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %a to %s : !in to !buffer
    %zero = arith.constant dense<0.0> : !acc
    %token = tile.gemm_async %s, %s, %zero : !buffer, !buffer, !acc
    %v = tile.load %x : !out -> !acc
    %e = math.exp %v : !acc
    %product = tile.wait %token : !tile.token -> !acc
    %sum = arith.addf %product, %e : !acc
    tile.store %sum, %y : !acc, !out
  }
  return
}

// CHECK-LABEL: func @overwritten
// CHECK: tile.gemm {{.*}}in_flight
// CHECK: tile_gpu.await_gemms pending 0
// CHECK-NEXT: tile_gpu.barrier
// CHECK-NEXT: tile.store {{.*}}#tile.shared
func.func @overwritten(%a: !in, %b: !in, %y: !out) {
  tile.grid () to () step () {
    %s = tile.alloc : !buffer
    tile.copy %a to %s : !in to !buffer
    %zero = arith.constant dense<0.0> : !acc
    %token = tile.gemm_async %s, %s, %zero : !buffer, !buffer, !acc
    tile.copy %b to %s via registers : !in to !buffer
    %first = tile.wait %token : !tile.token -> !acc
    %sum = tile.gemm %s, %s, %first : !buffer, !buffer, !acc
    tile.store %sum, %y : !acc, !out
  }
  return
}
